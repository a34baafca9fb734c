package observe

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/internal/store"
)

// observer follows one cluster, for the accounts that see the same of it.
type observer struct {
	*Observers
	claims []claim
	// settings is any of the accounts.
	settings *account.Account
	depth    store.Depth
	stop     context.CancelFunc
	ended    chan struct{}
	wake     chan struct{}
	watches  safe.Group
	// deployed says that a task has ended in one of the accounts.
	deployed atomic.Bool
	// restored says that the cluster has gone back in time, so that no source can be believed.
	restored atomic.Bool
	// auditDue asks for the rows to be counted. AuditedAt belongs to Observers.Run.
	auditDue  atomic.Bool
	auditedAt time.Time

	// These belong to run.
	client *kube.Client
	scope
	// failure says why the cluster did not answer at all, and retry is when it is asked again.
	failure error
	retry   retry
	// greeted is when the cluster last accepted the login.
	greeted time.Time
	// written has one for each claim.
	written []writtenRows
	// readsWhole says that some workload names config outside its namespace.
	readsWhole bool

	// mu guards these, and what the sources' watches write.
	mu      sync.Mutex
	sources map[sourceKey]*source
	// pending holds the objects that have changed since the last write, and nil for those that have gone.
	pending map[manifest.Ref]*summary.Object
	// sweep says that the index may hold objects that no source has.
	sweep bool
}

func newObserver(all *Observers, claims []claim) *observer {
	o := &observer{
		Observers: all, claims: claims, settings: claims[0].Account, depth: claims[0].depth,
		ended: make(chan struct{}), wake: make(chan struct{}, 1), sources: map[sourceKey]*source{}, auditedAt: time.Now(),
	}
	for _, c := range claims {
		o.written = append(o.written, writtenRows{lease: c.lease, state: c.state})
	}
	o.deployed.Store(true)
	return o
}

func (o *observer) hasEnded() bool {
	select {
	case <-o.ended:
		return true
	default:
		return false
	}
}

// retry spaces out the attempts at something that keeps failing.
type retry struct {
	pauses poll.Backoff
	at     time.Time
}

// later doubles the pause, within limits.
func (r *retry) later(shortest, longest time.Duration) {
	r.pauses.First, r.pauses.Longest = shortest, longest
	r.at = time.Now().Add(r.pauses.Next())
}

// A failing cluster is left alone for between these two.
const shortestPause, longestPause = 150 * time.Millisecond, 10 * time.Second

// writePacer has a busy cluster's changes written together, so that they take a tenth of the
// time at most. A quiet cluster has saved some up, and its changes do not wait.
type writePacer struct{ usedUntil time.Time }

// spend returns how long to rest after a write.
func (a *writePacer) spend(took time.Duration, now time.Time) time.Duration {
	const shortest, longest, saved = 50 * time.Millisecond, 5 * time.Second, 20 * time.Second
	rest := min(max(a.usedUntil.Sub(now), -saved)+10*took, longest)
	a.usedUntil = now.Add(rest)
	return max(rest, shortest)
}

// run returns when ctx ends, when one of its accounts has another observer, or when it must start afresh.
func (o *observer) run(ctx context.Context) {
	// The first step reports credentials that cannot be had.
	o.client, _ = o.settings.Client()
	if o.persist(ctx, o.takeOver) != nil {
		return
	}
	for writing := (writePacer{}); ; {
		began := time.Now()
		if err := o.step(ctx); err != nil {
			return
		}
		var rest time.Duration
		if !o.asked {
			rest = writing.spend(time.Since(began), time.Now())
		}
		o.asked = false
		if poll.Sleep(ctx, rest) != nil {
			return
		}
		if !o.await(ctx) {
			return
		}
	}
}

func (o *observer) await(ctx context.Context) bool {
	select {
	case <-o.wake:
	case <-time.After(time.Until(o.nextDue())):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// step asks the cluster for whatever is due, and writes what has changed.
func (o *observer) step(ctx context.Context) error {
	o.reviewDeploys(ctx)
	o.reshape(ctx)
	if err := o.audit(ctx); err != nil {
		return err
	}
	if time.Now().Before(o.nextDue()) {
		return o.writeAll(ctx)
	}
	// The cluster may be slow to answer, and readers must know meanwhile that a watch has ended.
	if o.hasJustFallenBehind() {
		if err := o.writeAll(ctx); err != nil {
			return err
		}
	}
	o.asked = true
	o.failure = o.greet(ctx)
	if o.failure != nil {
		o.retry.later(shortestPause, longestPause)
		o.giveUpResuming()
		return o.writeAll(ctx)
	}
	o.retry, o.greeted = retry{}, time.Now()
	queued := time.Now()
	if err := o.unwritten.Acquire(ctx, 1); err != nil {
		return err
	}
	defer o.unwritten.Release(1)
	turn, err := o.lists.Enter(ctx)
	if err != nil {
		return err
	}
	defer turn.Leave()
	o.catchUp(ctx, queued)
	if o.restored.Load() {
		return kube.ErrRestored
	}
	turn.Keep()
	return o.writeAll(ctx)
}

func (o *observer) greet(ctx context.Context) error {
	turn, err := o.greetings.Enter(ctx)
	if err != nil {
		return err
	}
	defer turn.Leave()
	if o.client == nil {
		if o.client, err = o.settings.Client(); err != nil {
			return err
		}
	}
	return o.client.Greet(ctx)
}

// catchUp goes in rounds, since one list's answer may call for others. Queued is when it began to wait for its turn.
func (o *observer) catchUp(ctx context.Context, queued time.Time) {
	const listsAtOnce = 16
	var listed atomic.Bool
	began := time.Now()
	for tried := map[*source]bool{}; ctx.Err() == nil && !o.restored.Load(); {
		if o.discoveryDue(began) {
			o.discover(ctx)
		}
		o.reshape(ctx)
		var due []*source
		for _, s := range o.dueSources(began) {
			if !tried[s] {
				tried[s] = true
				due = append(due, s)
			}
		}
		if len(due) == 0 {
			break
		}
		_ = safe.Each(due, listsAtOnce, func(_ int, s *source) error {
			if o.prepare(ctx, s) {
				listed.Store(true)
			}
			return nil
		})
	}
	if listed.Load() && o.depth == store.DepthAll && !o.isWatching() {
		o.client.Reconnect(ctx)
	}
	// An account that may list but not watch polls, and no faster than this replica can afford.
	o.startWatches(ctx, max(longestPause, 10*time.Since(queued)))
}

// nextDue returns when the cluster must next be asked for something.
func (o *observer) nextDue() time.Time {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.failure != nil || o.client == nil {
		return o.retry.at
	}
	// An open watch outlives a revoked token, so only a new call shows that.
	const greetEvery = 5 * time.Minute
	next := o.greeted.Add(greetEvery)
	if discovery := o.nextDiscovery(); discovery.Before(next) {
		next = discovery
	}
	for _, s := range o.sources {
		if s.watch == nil && s.retry.at.Before(next) {
			next = s.retry.at
		}
	}
	return next
}

// writeAll tries until the database has it all. It fails only if the observer must stop.
func (o *observer) writeAll(ctx context.Context) error {
	changes := o.take(ctx)
	return o.persist(ctx, func(ctx context.Context, l *writtenRows) error { return o.write(ctx, l, changes) })
}
