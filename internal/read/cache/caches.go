// Package cache keeps compact copies of the namespaces that Deck's screens are open on.
// They may be a moment old, and nothing that changes a cluster may rely on them.
//
// A kind is watched in a namespace from the first read that asks for it, until no read
// has for a while or its room is needed. What finds no room is listed for each read. A
// read never fails outright: it gives the last known state, and says what is missing.
package cache

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/safe"
)

// Options are what the caches are built from. Every field is needed.
type Options struct {
	Accounts *account.Registry
	Table    *refs.Table
	// IdleAfter stops a watch that no read has used for this long.
	IdleAfter time.Duration
	// Budget bounds the bytes of all watches and their objects.
	Budget int64
}

// Caches is safe for concurrent use. Making one contacts nothing.
type Caches struct {
	opts  Options
	ctx   context.Context
	stop  context.CancelFunc
	lists *kube.Gate
	held  atomic.Int64

	// mu also orders the start of a goroutine against the wait for them all.
	mu      sync.Mutex
	running safe.Group
	feeds   map[feedKey]*feed
	// searched is when room was last looked for in vain.
	searched time.Time
}

// Collection is the objects of one kind in one namespace or, if that is empty, in all.
type Collection struct {
	Kind      manifest.Kind
	Namespace string
}

// feedKey lets accounts with the same server and credentials share.
type feedKey struct {
	viewpoint any
	Collection
}

// New returns empty caches. Run must be called, to stop what reads start.
func New(opts Options) *Caches {
	c := &Caches{opts: opts, lists: kube.NewGate(32, time.Second), feeds: map[feedKey]*feed{}}
	c.ctx, c.stop = context.WithCancel(context.Background())
	return c
}

// Bytes returns how much of the budget is in use.
func (c *Caches) Bytes() int { return int(c.held.Load()) }

// Run drops the feeds that are no longer worth their room until ctx ends, and then stops them all.
func (c *Caches) Run(ctx context.Context) {
	for poll.Sleep(ctx, min(max(c.opts.IdleAfter/2, 50*time.Millisecond), 5*time.Second)) == nil {
		safe.Run(c.sweep)
	}
	c.mu.Lock()
	c.stop()
	c.mu.Unlock()
	// A panic has been logged.
	_ = c.running.Wait()
}

func (c *Caches) sweep() {
	current := map[*account.Account]bool{}
	for _, acct := range c.opts.Accounts.All() {
		current[acct] = true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.feeds {
		if f.listing == nil && (!current[f.reader] || time.Since(f.used) > c.opts.IdleAfter) {
			c.drop(f)
		}
	}
	// Namespaces grow while they are watched.
	c.evict(0, time.Now())
}

// drop is called with the lock held. Those who are reading the feed still can.
func (c *Caches) drop(f *feed) {
	delete(c.feeds, f.key)
	f.stop()
	f.account(false)
}

// evict drops feeds that were last used before a time, the oldest first, until there
// is room for some bytes. It reports whether there is, and is called with the lock held.
func (c *Caches) evict(bytes int64, usedBefore time.Time) bool {
	fits := func() bool { return c.held.Load()+bytes <= c.opts.Budget }
	if fits() {
		return true
	}
	for _, f := range slices.SortedFunc(maps.Values(c.feeds), func(a, b *feed) int { return a.used.Compare(b.used) }) {
		if fits() || !f.used.Before(usedBefore) {
			break
		}
		if f.listing == nil {
			c.drop(f)
		}
	}
	return fits()
}

// admit makes room for a feed that has just been filled, or else drops it. A feed that
// a screen is polling keeps its room, or a large screen would evict its own beginning.
func (c *Caches) admit(f *feed) bool {
	const polledWithin, searchEvery = time.Minute, time.Second
	c.mu.Lock()
	defer c.mu.Unlock()
	f.account(false)
	size := f.bytes()
	fits := c.held.Load()+size <= c.opts.Budget
	if !fits && size <= c.opts.Budget && time.Since(c.searched) > searchEvery {
		if fits = c.evict(size, time.Now().Add(-polledWithin)); !fits {
			c.searched = time.Now()
		}
	}
	if fits {
		f.account(true)
	} else {
		c.drop(f)
	}
	return fits
}

// open returns a collection's feed, and the list to wait for if one is under way.
func (c *Caches) open(acct *account.Account, client *kube.Client, collection Collection) (*feed, *listing) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := feedKey{client.Viewpoint(), collection}
	f := c.feeds[key]
	if f == nil {
		f = &feed{key: key, caches: c, client: client, err: errLoading}
		f.ctx, f.stop = context.WithCancel(c.ctx)
		c.feeds[key] = f
	}
	f.reader, f.used = acct, time.Now()
	if !f.following && f.used.After(f.retryAt) && c.ctx.Err() == nil {
		f.following, f.listing = true, f.newListing()
		c.running.Start(f.follow)
	}
	return f, f.listing
}
