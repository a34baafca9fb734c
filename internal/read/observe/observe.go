// Package observe keeps the fleet index in step with the clusters.
//
// An account is observed from the first read that needs it, by one replica, under a
// lease. The replica lists and watches the account's objects, and writes only what has
// changed. It remembers two hashes of each object: the rest is read back from the index
// when something beside it changes.
package observe

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/internal/store"
)

// Options are what observers are built from. Every field is needed.
type Options struct {
	Accounts *account.Registry
	// Store has the deploys. Index has the index, and is the same unless the service is read-only.
	Store, Index *store.Store
	Reducer      summary.Reducer
	// Lease is how long a replica that has died keeps its accounts.
	Lease time.Duration
	// Retention is how long history is kept.
	Retention time.Duration
	Log       *slog.Logger
}

// Observers is one replica's part in observing the fleet. Making it contacts nothing.
type Observers struct {
	Options
	id   string
	wake chan struct{}
	// Clusters are greeted, and then listed, a few at a time.
	greetings, lists *kube.Gate
	// unwritten bounds the clusters that are being listed or wait to be written, and so the memory of
	// a cold start. The gate cannot: on a starved replica every list is late, and stops counting.
	unwritten, writers *semaphore.Weighted
	// trustedFrom is when others can be expected to have renewed their leases, in epoch milliseconds.
	trustedFrom atomic.Int64
	// count is of this replica's accounts, and fleetSize of all replicas'.
	count, fleetSize atomic.Int64
	// damaged says that an observer has found rows missing.
	damaged atomic.Bool
	// warned holds when each message was last logged.
	warned sync.Map

	// The rest belongs to Run.
	running map[*observer]bool
	group   safe.Group
	// freeSince holds when each account was first seen with no observer.
	freeSince        map[string]time.Time
	lookedAt, purged time.Time
}

// New returns observers that do nothing until Run.
func New(opts Options) *Observers {
	return &Observers{
		Options: opts, id: uuid.Must(uuid.NewV7()).String(), wake: make(chan struct{}, 1), running: map[*observer]bool{},
		greetings: kube.NewGate(16, time.Second), lists: kube.NewGate(8, 5*time.Second),
		unwritten: semaphore.NewWeighted(32), writers: semaphore.NewWeighted(int64(opts.Index.IndexWriters())),
	}
}

// Wake has this replica look at once for accounts that have just been asked for.
func (all *Observers) Wake() { signal(all.wake) }

func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// Count returns how many accounts this replica observes.
func (all *Observers) Count() int { return int(all.count.Load()) }

// Run observes until ctx ends, and then gives its accounts up.
func (all *Observers) Run(ctx context.Context) {
	renewing, stop := context.WithCancel(ctx)
	defer stop()
	all.renew(ctx)
	all.group.Start(func() {
		for poll.Sleep(renewing, all.Lease/3) == nil {
			all.renew(renewing)
		}
	})
	for ctx.Err() == nil {
		began := time.Now()
		accounts, err := all.look(ctx)
		all.warn(ctx, "cannot share out the accounts of the fleet index", err)
		// A look reads every account's row, so a large fleet gets fewer.
		const perAccount = 3 * time.Millisecond
		select {
		case <-time.After(time.Until(began.Add(max(time.Second, time.Duration(accounts)*perAccount)))):
		case <-all.wake:
		case <-ctx.Done():
		}
	}
	// A panic has been logged.
	_ = all.group.Wait()
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = all.Index.KeepObserving(leaving, all.id, 0)
}

// renew keeps all of this replica's leases. If the database has been away, every replica's
// have lapsed, so the others are given time to renew theirs.
func (all *Observers) renew(ctx context.Context) {
	began := time.Now()
	err := all.Index.KeepObserving(ctx, all.id, all.Lease)
	if err != nil || time.Since(began) > all.Lease/3 {
		all.trustedFrom.Store(time.Now().Add(all.Lease).UnixMilli())
	}
	all.warn(ctx, "cannot renew the leases of the fleet index", err)
}

// warn gives each message once a minute. It leaves an absent database to the task queue, which already warns of it.
func (all *Observers) warn(ctx context.Context, message string, err error) {
	if err == nil || ctx.Err() != nil || fault.Is(err, fault.Unavailable) {
		return
	}
	if last, ok := all.warned.Load(message); !ok || time.Since(last.(time.Time)) > time.Minute {
		all.warned.Store(message, time.Now())
		all.Log.Warn(message, "error", err)
	}
}

// look takes this replica's share of the accounts, and observes those that it has.
// It returns how many are observed by anyone.
func (all *Observers) look(ctx context.Context) (int, error) {
	rows, err := all.Index.IndexAccounts(ctx)
	if err != nil {
		return 0, err
	}
	known := map[string]*account.Account{}
	for _, acct := range all.Accounts.All() {
		known[acct.Name] = acct
	}
	if rows, err = all.share(ctx, rows, known); err != nil {
		return len(rows), err
	}
	var held []claim
	for _, row := range rows {
		if acct := known[row.Account]; row.Observer == all.id && acct != nil {
			held = append(held, claim{acct, row.IndexLease, row.Wanted, row.IndexState})
		}
	}
	all.count.Store(int64(len(held)))
	all.fleetSize.Store(int64(len(rows)))
	all.observe(ctx, held)
	all.askForAudits()
	if time.Since(all.purged) > time.Hour {
		all.purged = time.Now()
		all.group.Start(func() {
			all.warn(ctx, "cannot purge the fleet index", all.Index.PurgeIndex(ctx, all.Index.Now().Add(-all.Retention)))
		})
	}
	return len(rows), all.tellOfDeploys(ctx)
}

// tellOfDeploys has observers look for the new kinds and namespaces that a deploy may have brought.
func (all *Observers) tellOfDeploys(ctx context.Context) error {
	// A task's end is committed a little after the time that it bears.
	const commitTakes = 2 * time.Second
	now := all.Store.Now()
	if len(all.running) == 0 {
		all.lookedAt = now
		return nil
	}
	since := all.lookedAt
	if since.IsZero() {
		since = now
	}
	names, err := all.Store.AccountsChangedSince(ctx, since.Add(-commitTakes))
	if err != nil {
		return err
	}
	all.lookedAt = now
	changed := map[string]bool{}
	for _, name := range names {
		changed[name] = true
	}
	for o := range all.running {
		for _, c := range o.claims {
			if changed[c.Name] {
				o.deployed.Store(true)
				signal(o.wake)
			}
		}
	}
	return nil
}
