package observe

import (
	"context"
	"errors"
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/internal/safe"
)

// sourceKey has an empty namespace for all.
type sourceKey struct {
	kind      manifest.Kind
	namespace string
}

// source is one list, and the watch that follows it. The observer's lock guards it.
type source struct {
	kube.Stream
	// watch is nil while there is none.
	watch *kube.Watch
	// version is where a watch may begin, or "". Ready says that the cluster has just confirmed it.
	version string
	ready   bool
	// seen has a hash of each object's content, by a hash of its name. It is nil until the first list.
	seen map[uint64]uint64
	// names holds the objects' names too, if they are namespaces.
	names map[string]bool
	// denied says that the API server itself has refused the list.
	denied  bool
	failure error
	// opened says that the cluster has accepted the watch, and polled that it did not accept the last one.
	opened, polled bool
	// asOf is when it was last in step with the cluster, unless it is following. It is zero until the first list.
	asOf    time.Time
	triedAt time.Time
	retry   retry
}

// following gives a watch that is being opened the benefit of the doubt, unless the last one failed.
func (s *source) following() bool { return s.watch != nil && !s.polled }

// deniedPause is the most that a source waits to ask again after a refusal.
const deniedPause = 5 * time.Minute

var seed = maphash.MakeSeed()

func nameHash(ref manifest.Ref) uint64 { return maphash.Comparable(seed, ref) }

func contentHash(o *summary.Object) uint64 { return maphash.Bytes(seed, summary.Encode(o)) }

func (o *observer) dueSources(by time.Time) (due []*source) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range o.sources {
		if s.watch == nil && !s.retry.at.After(by) {
			due = append(due, s)
		}
	}
	return due
}

// giveUpResuming is for a cluster that has been away, and may come back restored.
func (o *observer) giveUpResuming() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range o.sources {
		s.version = ""
	}
}

func (o *observer) isWatching() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range o.sources {
		if s.watch != nil {
			return true
		}
	}
	return false
}

// prepare readies a source to be watched. It reports whether it has listed it for that, other than as a poll.
func (o *observer) prepare(ctx context.Context, s *source) (listed bool) {
	o.mu.Lock()
	version := s.version
	s.triedAt = time.Now()
	o.mu.Unlock()
	var err error
	if version != "" {
		err = o.client.CheckResume(ctx, s.Stream, version)
	}
	if errors.Is(err, kube.ErrRestored) {
		o.restored.Store(true)
		return false
	}
	listed = version == "" || err != nil
	if listed {
		version, err = safe.Value(func() (string, error) { return o.list(ctx, s) })
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	s.version = version
	s.failure = err
	s.ready = err == nil
	switch {
	case kube.Denied(err):
		o.sweep = o.sweep || !s.denied
		s.denied = true
		s.failure = nil
		s.seen = nil
		s.names = nil
		s.retry.later(longestPause, deniedPause)
	case err != nil:
		s.retry.later(shortestPause, longestPause)
	}
	return listed && err == nil && !s.polled
}

// list returns the version to watch from.
func (o *observer) list(ctx context.Context, s *source) (string, error) {
	found, seen := map[manifest.Ref]*summary.Object{}, map[uint64]uint64{}
	version, err := o.client.Scan(ctx, s.Stream, func(obj *manifest.Lazy) {
		if reduced := o.reduce(obj); reduced != nil {
			found[reduced.Ref], seen[nameHash(reduced.Ref)] = reduced, contentHash(reduced)
		}
	})
	if err != nil {
		return "", err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	before := s.seen
	s.seen = seen
	s.denied = false
	s.asOf = s.triedAt
	// A kind that is polled is listed all the time, and is mostly as it was.
	if s.polled && before != nil && maps.Equal(before, seen) && !slices.ContainsFunc(slices.Collect(maps.Values(found)), needsPods) {
		return version, nil
	}
	o.sweep = true
	if s.Resource.Wire() == manifest.Namespace {
		s.names = map[string]bool{}
		for ref := range found {
			s.names[ref.Name] = true
		}
	}
	if o.pending == nil {
		o.pending = found
	} else {
		maps.Copy(o.pending, found)
	}
	return version, nil
}

// reduce returns nil for what the index does not hold.
func (o *observer) reduce(obj *manifest.Lazy) *summary.Object {
	namespace := obj.GetNamespace()
	if manifest.RefOf(obj.Object).Kind == manifest.Namespace {
		namespace = obj.GetName()
	}
	if o.settings.CheckNamespace(namespace) != nil {
		return nil
	}
	return o.Reducer.Reduce(obj)
}

// startWatches follows the sources that are ready. Longest bounds the pause after a watch that ends at once.
func (o *observer) startWatches(ctx context.Context, longest time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range o.sources {
		if s.ready {
			o.startWatch(ctx, s, longest)
		}
	}
}

func (o *observer) startWatch(ctx context.Context, s *source, longest time.Duration) {
	var w *kube.Watch
	w = o.client.NewWatch(ctx, &s.Stream, s.version, func(obj *manifest.Lazy, gone bool) { o.apply(s, w, obj, gone) })
	w.Opened = func() { o.watchOpened(s, w) }
	s.watch = w
	s.version = ""
	s.ready = false
	s.opened = false
	o.watches.Start(func() {
		// After a panic a change is missing, so the source must be listed.
		resumeFrom := ""
		defer func() { o.watchEnded(s, w, resumeFrom, longest) }()
		resumeFrom = w.Run()
	})
}

func (o *observer) watchOpened(s *source, w *kube.Watch) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if s.watch != w {
		return
	}
	if s.polled {
		signal(o.wake)
	}
	s.opened, s.polled = true, false
}

func (o *observer) watchEnded(s *source, w *kube.Watch, resumeFrom string, longest time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if s.watch != w {
		return
	}
	s.watch = nil
	s.version = resumeFrom
	s.polled = !s.opened
	lasted := time.Since(s.triedAt) > longestPause
	// One that expires at once has told nothing.
	if s.opened && (lasted || resumeFrom != "") {
		s.asOf = time.Now()
	}
	if lasted && s.opened {
		s.retry = retry{}
	}
	s.retry.later(shortestPause, longest)
	signal(o.wake)
}

// stop ends the watch, after which the source needs a list. It is called with the lock held.
func (s *source) stop() {
	if s.following() {
		s.asOf = time.Now()
	}
	if s.watch != nil {
		s.watch.Stop()
		s.watch = nil
		s.retry.later(shortestPause, longestPause)
	}
}

// apply notes one change, unless it is to nothing that the index holds.
func (o *observer) apply(s *source, w *kube.Watch, obj *manifest.Lazy, gone bool) {
	ref := manifest.RefOf(obj.Object)
	var reduced *summary.Object
	var content uint64
	if !gone {
		reduced = o.reduce(obj)
	}
	if reduced != nil {
		content = contentHash(reduced)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	before, was := s.seen[nameHash(ref)]
	switch {
	case s.watch != w, o.covering(ref) != s, reduced == nil && !was:
		return
	case reduced == nil:
		delete(s.seen, nameHash(ref))
		delete(s.names, ref.Name)
	case before == content && !needsPods(reduced):
		return
	default:
		s.seen[nameHash(ref)] = content
		if s.names != nil {
			s.names[ref.Name] = true
		}
	}
	if o.pending == nil {
		o.pending = map[manifest.Ref]*summary.Object{}
	}
	o.pending[ref] = reduced
	signal(o.wake)
}

// covering returns the source that would have an object, or nil. It is called with the lock held.
func (o *observer) covering(ref manifest.Ref) *source {
	whole := o.sources[sourceKey{kind: ref.Kind}]
	if own := o.sources[sourceKey{ref.Kind, ref.Namespace}]; own != nil && (whole == nil || whole.seen == nil) {
		return own
	}
	return whole
}

// sees reports whether an object would be in the index if it existed.
func (o *observer) sees(ref manifest.Ref) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	s := o.covering(ref)
	return s != nil && s.seen != nil && o.settings.CheckNamespace(ref.Namespace) == nil
}

// mayExist reports whether an object stays in a sweep. What could not be asked about does.
func (o *observer) mayExist(ref manifest.Ref) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	s := o.covering(ref)
	_, builtin := ref.Kind.API()
	switch {
	case s == nil:
		return !builtin && o.discoveryErr != nil
	case s.seen == nil:
		return !s.denied
	}
	_, seen := s.seen[nameHash(ref)]
	return seen
}
