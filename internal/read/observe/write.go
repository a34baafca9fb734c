package observe

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/internal/store"
)

// batch is what has happened since the last write.
type batch struct {
	objects map[manifest.Ref]*summary.Object
	sweep   bool
	kinds   []manifest.Kind
	failure error
	// lagging says that some source is not following the cluster. Since is then the time of the
	// oldest such, or zero if one has never been listed.
	lagging bool
	since   time.Time
	// listed says that some source has an answer.
	listed bool
}

func needsPods(o *summary.Object) bool {
	return o != nil && o.Runner != nil && o.Runner.PodSelector != ""
}

// take empties what is pending into a batch.
func (o *observer) take(ctx context.Context) batch {
	o.mu.Lock()
	b := batch{objects: o.pending, sweep: o.sweep}
	o.pending, o.sweep = nil, false
	o.mu.Unlock()
	o.readPods(ctx, b.objects)

	o.mu.Lock()
	defer o.mu.Unlock()
	b.failure, b.since = cmp.Or(o.failure, o.discoveryErr), time.Now()
	for _, key := range slices.SortedFunc(maps.Keys(o.sources), func(a, b sourceKey) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.namespace, b.namespace))
	}) {
		s := o.sources[key]
		b.kinds = append(b.kinds, key.kind)
		b.failure = cmp.Or(b.failure, s.failure)
		b.listed = b.listed || s.seen != nil || s.denied
		if s.following() || s.denied {
			continue
		}
		b.lagging = true
		if s.asOf.Before(b.since) {
			b.since = s.asOf
		}
	}
	b.kinds = slices.Compact(b.kinds)
	return b
}

// readPods lists the pods of those workloads whose status does not say what each one runs.
func (o *observer) readPods(ctx context.Context, objects map[manifest.Ref]*summary.Object) {
	unsure := slices.DeleteFunc(slices.Collect(maps.Values(objects)), func(obj *summary.Object) bool { return !needsPods(obj) })
	if o.settings.Omits(manifest.Pod) || o.failure != nil {
		return
	}
	_ = safe.Each(unsure, kube.Parallelism, func(_ int, obj *summary.Object) error {
		pods := kube.Stream{
			Resource: kube.Builtin(manifest.Pod), Namespace: obj.Namespace, Selector: kube.Selector{Labels: obj.Runner.PodSelector},
		}
		obj.Runner.Mixed = []summary.Revision{}
		_, err := o.client.Scan(ctx, pods, func(pod *manifest.Lazy) { o.Reducer.AddPod(obj, pod) })
		obj.Runner.Unsure = err != nil
		if err != nil {
			obj.Runner.Mixed = nil
		}
		if err != nil && !kube.Denied(err) {
			// A new list brings the workload back here.
			o.mu.Lock()
			defer o.mu.Unlock()
			if s := o.covering(obj.Ref); s != nil {
				s.stop()
			}
		}
		return nil
	})
}

// write brings the rows of one claim up to date. It may be repeated.
func (o *observer) write(ctx context.Context, l *writtenRows, b batch) error {
	// Credentials that could not be had at first may lead to another cluster.
	if err := o.leaveOtherCluster(ctx, l); err != nil {
		return err
	}
	if len(b.objects) > 0 || b.sweep {
		if err := o.rewrite(ctx, l, b); err != nil {
			return err
		}
	}
	return o.save(ctx, l, o.stateAfter(l.state, b))
}

// rewrite works out afresh the rows of each namespace in which something has changed.
func (o *observer) rewrite(ctx context.Context, l *writtenRows, b batch) error {
	if err := o.writers.Acquire(ctx, 1); err != nil {
		return err
	}
	defer o.writers.Release(1)
	part := store.IndexPart{Account: l.lease.Account}
	namespaces := map[string]bool{}
	for ref, obj := range b.objects {
		namespaces[ref.Namespace] = true
		o.readsWhole = o.readsWhole || obj != nil && obj.LooksOutside()
	}
	if !b.sweep && !o.readsWhole && o.discoveryErr == nil && l.counts != nil {
		part.Namespaces, part.Kinds = slices.Collect(maps.Keys(namespaces)), b.kinds
	}
	stored, err := o.read(ctx, part)
	if err != nil {
		return err
	}
	if part.Namespaces == nil {
		if err := l.compare(countsOf(stored)); err != nil {
			return err
		}
	}

	objects := make(map[manifest.Ref]*summary.Object, max(len(stored[store.IndexObjects]), len(b.objects)))
	for _, row := range stored[store.IndexObjects] {
		if _, changed := b.objects[row.Ref()]; changed {
			continue
		}
		// A row that cannot be read is deleted, and comes back with the next list.
		if obj, err := summary.ObjectOf(row); err == nil {
			objects[obj.Ref] = obj
		}
	}
	maps.Copy(objects, b.objects)
	maps.DeleteFunc(objects, func(ref manifest.Ref, obj *summary.Object) bool { return obj == nil || b.sweep && !o.mayExist(ref) })
	scene := summary.Scene{Objects: objects, Sees: o.sees, OnlyManaged: o.settings.OnlySpinnakerManaged}
	changes := scene.Changes(stored)
	if err := o.Index.ChangeIndex(ctx, l.lease, changes); err != nil {
		// Some of them may have been made.
		l.counts = nil
		return err
	}
	l.count(changes)
	return nil
}

func (all *Observers) read(ctx context.Context, part store.IndexPart) (stored summary.Rows, err error) {
	stored = summary.Rows{}
	for _, table := range summary.Tables {
		if stored[table], err = all.Index.IndexRows(ctx, table, part); err != nil {
			return nil, err
		}
	}
	return stored, nil
}

// empty deletes an account's rows, and ends its history.
func (all *Observers) empty(ctx context.Context, lease store.IndexLease) error {
	stored, err := all.read(ctx, store.IndexPart{Account: lease.Account})
	if err != nil {
		return err
	}
	return all.Index.ChangeIndex(ctx, lease, summary.Scene{}.Changes(stored))
}

func ignoreLost(err error) error {
	if errors.Is(err, store.ErrLeaseLost) {
		return nil
	}
	return err
}
