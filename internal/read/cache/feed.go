package cache

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/internal/safe"
)

var errLoading = errors.New("its cluster has not sent a first list yet")

// watchBytes is about what an open watch takes, with its share of a connection.
const watchBytes = 40 << 10

// feed is the copy of one collection. When its watch ends, the next read starts another.
type feed struct {
	key    feedKey
	caches *Caches
	client *kube.Client
	ctx    context.Context
	stop   context.CancelFunc

	// These are guarded by the lock of the caches.
	reader        *account.Account
	used, retryAt time.Time
	following     bool
	listing       *listing

	mu sync.RWMutex
	index
	err error
	// counted says that its bytes are among those that the caches hold.
	counted bool
}

// listing is a list that is under way. Readers wait for it only until its deadline,
// so a silent cluster costs them one wait in all.
type listing struct {
	done     chan struct{}
	deadline time.Time
}

func (f *feed) newListing() *listing {
	wait := time.Duration(0)
	switch err := f.failure(); {
	case errors.Is(err, errLoading):
		wait = 10 * time.Second
	case err == nil:
		wait = time.Second
	}
	return &listing{make(chan struct{}), time.Now().Add(wait)}
}

func (l *listing) await(ctx context.Context) {
	if l == nil {
		return
	}
	select {
	case <-l.done:
	case <-ctx.Done():
	case <-time.After(time.Until(l.deadline)):
	}
}

func (f *feed) failure() error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.err
}

func (f *feed) bytes() int64 {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return watchBytes + f.size
}

// account adds the feed's bytes to those that the caches hold, or takes them out.
func (f *feed) account(counted bool) { f.change(func() { f.counted = counted }) }

// change edits the feed, and keeps the count of bytes right.
func (f *feed) change(edit func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	counted := func() int64 {
		if f.counted {
			return watchBytes + f.size
		}
		return 0
	}
	before := counted()
	edit()
	f.caches.held.Add(counted() - before)
}

// refused says that the kind is not served, or is not the account's to see.
func refused(err error) bool {
	return kube.Denied(err) || fault.Is(err, fault.NotFound) || kube.Status(err) == http.StatusNotFound
}

// follow fills the feed, and keeps it current for as long as one watch lasts.
func (f *feed) follow() {
	c := f.caches
	var stream kube.Stream
	var version string
	filled, err := safe.Value(func() (filled index, err error) {
		if stream, err = f.stream(); err == nil {
			version, err = f.list(stream, &filled)
		}
		return filled, err
	})
	f.change(func() {
		f.err = err
		// Any other failure leaves the last known state.
		if err == nil || refused(err) {
			f.index = filled
		}
	})
	watches := err == nil && c.admit(f)
	pause := time.Second
	if refused(err) {
		pause = 30 * time.Second
	}
	c.mu.Lock()
	close(f.listing.done)
	f.listing = nil
	f.following = watches
	f.retryAt = time.Now().Add(pause)
	c.mu.Unlock()
	if !watches {
		return
	}
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		f.following = false
	}()
	f.client.NewWatch(f.ctx, &stream, version, f.apply).Run()
}

func (f *feed) stream() (kube.Stream, error) {
	kind := f.key.Kind
	resource, err := f.client.ResolveKind(kube.WithPatience(f.ctx, 0), kind)
	needsContent := summary.MayRun(kind) || kind == manifest.Service || kind == manifest.NetworkPolicy
	return kube.Stream{Resource: resource, Namespace: f.key.Namespace, MetadataOnly: !needsContent}, err
}

func (f *feed) list(stream kube.Stream, into *index) (version string, err error) {
	turn, err := f.caches.lists.Enter(f.ctx)
	if err != nil {
		return "", err
	}
	defer turn.Leave()
	return f.client.Scan(f.ctx, stream, func(obj *manifest.Lazy) { into.put(f.caches.reduce(obj)) })
}

func (f *feed) apply(obj *manifest.Lazy, gone bool) {
	if gone {
		f.change(func() { f.remove(obj.GetNamespace(), obj.GetName()) })
		return
	}
	reduced := f.caches.reduce(obj)
	f.change(func() { f.put(reduced) })
}
