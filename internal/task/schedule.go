package task

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// candidate is a task in the backlog.
type candidate struct {
	store.Candidate
	// enqueued is when this replica stored it, and zero if a poll found it.
	enqueued time.Time
}

func (c candidate) demand() demand {
	return demand{id: c.ID, account: c.Account, size: c.Size, suspect: c.Crashes >= maxCrashes-1, cancelled: c.CancelledBy != ""}
}

// addCandidate needs q.mu.
func (q *Queue) addCandidate(c candidate) {
	tasks := q.backlog[c.Account]
	at, found := slices.BinarySearchFunc(tasks, c.ID, func(other candidate, id string) int { return strings.Compare(other.ID, id) })
	if !found {
		q.backlog[c.Account] = slices.Insert(tasks, at, c)
	}
}

// poll replaces the backlog with what the store has, and ends the tasks that
// will never run.
func (q *Queue) poll(ctx context.Context) {
	began := time.Now()
	err := q.Store.SyncClock(ctx)
	var found []store.Candidate
	if err == nil {
		found, err = q.Store.Candidates(ctx)
	}
	if err != nil {
		q.warn(ctx, "cannot look for tasks", err)
		return
	}
	slices.SortFunc(found, func(a, b store.Candidate) int { return strings.Compare(a.ID, b.ID) })
	byAccount := map[string][]store.Candidate{}
	for _, c := range found {
		byAccount[c.Account] = append(byAccount[c.Account], c)
	}
	q.Metrics.QueueDepth.Reset()
	q.Metrics.QueueAge.Reset()
	now := q.Store.Now()
	backlog := map[string][]candidate{}
	toAbandon := map[store.Candidate]error{}
	for account, tasks := range byAccount {
		q.Metrics.QueueDepth.WithLabelValues(account).Set(float64(len(tasks)))
		q.Metrics.QueueAge.WithLabelValues(account).Set(now.Sub(store.Time(tasks[0].CreatedAt)).Seconds())
		known := q.Knows(account)
		for _, c := range tasks {
			if reason := q.whyAbandon(c, known, now); reason != nil {
				toAbandon[c] = reason
			} else if known {
				backlog[account] = append(backlog[account], candidate{Candidate: c})
			}
		}
	}
	q.replaceBacklog(backlog, began)
	for c, reason := range toAbandon {
		q.warn(ctx, "cannot end a task", q.abandon(ctx, c, reason))
	}
}

// replaceBacklog keeps the tasks that were enqueued too late for the poll to see.
func (q *Queue) replaceBacklog(backlog map[string][]candidate, polled time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	previous := q.backlog
	q.backlog = backlog
	for _, tasks := range previous {
		for _, c := range tasks {
			if c.enqueued.After(polled) {
				q.addCandidate(c)
			}
		}
	}
	q.schedule()
}

// schedule gives out what the budgets have free: first to tasks whose wait is
// over, then to the backlog. It needs q.mu, and returns what is left.
func (q *Queue) schedule() *budget {
	b := &budget{
		maxWorkers: q.Tasks.Workers, maxPerAccount: q.Tasks.WorkersPerAccount, maxBytes: q.Limits.RunningBytes,
		accounts: map[string]share{},
	}
	var waking []*attempt
	for _, a := range q.local {
		if a.admitted {
			b.add(a.demand)
		}
		if a.hasWorker {
			b.addWorker(a.account, a.idle() >= q.stallAfter)
		}
		if a.wantsWorker != nil {
			waking = append(waking, a)
		}
	}
	slices.SortFunc(waking, func(a, b *attempt) int { return strings.Compare(a.id, b.id) })
	for _, a := range waking {
		if b.hasWorker(a.account) {
			b.addWorker(a.account, false)
			a.takeWorker()
		}
	}
	for more := !q.stopped; more; {
		more = q.claimRound(b)
	}
	return b
}

// claimRound starts at most one task of each account, the least busy first.
func (q *Queue) claimRound(b *budget) (startedAny bool) {
	b.nextLarge = demand{}
	for _, tasks := range q.backlog {
		at := slices.IndexFunc(tasks, func(c candidate) bool { return c.demand().large() && b.mayRun(c.demand()) })
		if at >= 0 && (b.nextLarge.id == "" || tasks[at].ID < b.nextLarge.id) {
			b.nextLarge = tasks[at].demand()
		}
	}
	accounts := slices.SortedFunc(maps.Keys(q.backlog), func(x, y string) int {
		return cmp.Or(b.accounts[x].workers-b.accounts[y].workers, strings.Compare(q.backlog[x][0].ID, q.backlog[y][0].ID))
	})
	for _, account := range accounts {
		tasks := q.backlog[account]
		at := slices.IndexFunc(tasks, func(c candidate) bool { return b.admits(c.demand()) })
		if at < 0 {
			continue
		}
		c := tasks[at]
		q.backlog[account] = slices.Delete(tasks, at, at+1)
		if len(tasks) == 1 {
			delete(q.backlog, account)
		}
		startedAny = true
		if q.local[c.ID] != nil {
			continue
		}
		a := q.register(c.demand(), true)
		b.add(a.demand)
		b.addWorker(account, false)
		q.start(a, func() error { return a.claim(c.Candidate) })
	}
	return startedAny
}

// start runs an admitted attempt. Work returns an error only if the task has not ended.
func (q *Queue) start(a *attempt, work func() error) {
	safe.Go(func() {
		defer q.leave(a)
		if err := work(); err != nil {
			a.giveUp(err)
		}
	})
}

// leave frees all that an attempt holds, and wakes whoever waits for it.
func (q *Queue) leave(a *attempt) {
	a.stop(nil)
	q.mu.Lock()
	defer q.mu.Unlock()
	if a.expiry != nil {
		a.expiry.Stop()
	}
	delete(q.local, a.id)
	close(a.done)
	if a.queued != nil {
		q.addCandidate(candidate{Candidate: *a.queued, enqueued: time.Now()})
	}
	q.schedule()
	if a.admitted {
		q.running.Done()
	}
}

// claim takes a task from the backlog and runs it.
func (a *attempt) claim(c store.Candidate) error {
	q, asked := a.q, time.Now()
	// A claim that stopping cut short would hold its lease to no purpose.
	lease, err := q.Store.Claim(context.WithoutCancel(a.ctx), c, q.Owner, q.lease)
	if err != nil {
		if !errors.Is(err, store.ErrLeaseLost) {
			q.Log.Warn("cannot claim a task", "task", c.ID, "account", c.Account, "error", err)
		}
		return nil
	}
	a.lease = lease
	a.settle(true, asked)
	if c.State == apiv1.TaskRunning {
		q.Metrics.Takeovers.Inc()
		q.Log.Warn("taking over a task whose lease ran out", "task", c.ID, "account", c.Account, "attempt", lease.Attempt)
	}
	w, err := q.Store.Load(a.ctx, lease)
	if err != nil {
		return err
	}
	a.adopt(w)
	if err := safe.Call(a.restore); err != nil {
		return a.end(a.newRun(ownPhase), nil, err)
	}
	a.advance()
	return a.runOperations()
}

// attemptAt returns this replica's attempt at a task, or nil.
func (q *Queue) attemptAt(id string) *attempt {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.local[id]
}

// expect brings the next poll forward if a queued task is unknown to this replica.
func (q *Queue) expect(account, id string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.local[id] != nil || slices.ContainsFunc(q.backlog[account], func(c candidate) bool { return c.ID == id }) {
		return
	}
	select {
	case q.pollNow <- struct{}{}:
	default:
	}
}
