package task

import (
	"context"
	"slices"
	"time"

	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// stallAfter is how long a task may fail to advance before later ones go ahead.
const stallAfter = 2 * time.Second

// Advance says that the task has got further, so that later ones go on waiting.
func (r *Run) Advance() { r.attempt.advance() }

func (a *attempt) advance() {
	a.advanced.Store(int64(time.Since(a.began)))
	a.advanceUnsaved.Store(true)
}

// idle is how long ago the attempt last advanced.
func (a *attempt) idle() time.Duration {
	if a.queueing.Load() > 0 {
		return 0
	}
	return time.Since(a.began) - time.Duration(a.advanced.Load())
}

// rival is an earlier, unfinished task of the account that writes an object
// which this one does.
type rival struct {
	writes keySet
	idle   time.Duration
}

// localRivals includes the tasks that the store does not have yet.
func (a *attempt) localRivals() map[string]rival {
	rivals := map[string]rival{}
	a.q.mu.Lock()
	defer a.q.mu.Unlock()
	for id, other := range a.q.local {
		if other.account == a.account && id < a.id && other.writes.intersects(a.writes) {
			rivals[id] = rival{other.writes, other.idle()}
		}
	}
	return rivals
}

// AwaitTurn returns once every earlier task of the account that shares a key of
// Writes has finished or stalled. It holds no worker while it waits. Overlapped
// says that such a task may have written since this operation began, so what has
// been read meanwhile is out of date.
func (r *Run) AwaitTurn(ctx context.Context) (overlapped bool, err error) {
	if len(r.attempt.writes) == 0 {
		return false, nil
	}
	t := &turn{Run: r, began: time.Now(), overlapped: r.hadRivals}
	ahead, err := t.look(ctx)
	if ahead == "" {
		return t.overlapped, err
	}
	r.attempt.queueing.Add(1)
	defer r.attempt.queueing.Add(-1)
	err = r.withoutWorker(ctx, func(ctx context.Context) (err error) {
		for told := ""; ahead != "" && err == nil; {
			if ahead != told {
				r.Log("Waiting for task %s, which was accepted earlier and writes the same object", ahead)
				told = ahead
			}
			if err = t.await(ctx, ahead); err == nil {
				ahead, err = t.look(ctx)
			}
		}
		return err
	})
	return true, err
}

// turn is one call of AwaitTurn.
type turn struct {
	*Run
	began      time.Time
	overlapped bool
}

// look returns the latest rival that has not stalled, which itself waits for the
// others. If there is none, it notes those that have.
func (t *turn) look(ctx context.Context) (ahead string, err error) {
	a := t.attempt
	// In this order, a task that is stored meanwhile is seen at least once.
	rivals := a.localRivals()
	peers, err := t.store.Earlier(ctx, a.account, a.id, t.since)
	if err != nil {
		return "", err
	}
	t.overlapped = t.overlapped || len(rivals) > 0
	var elsewhere []store.Peer
	for _, p := range peers {
		if !a.writes.intersects(p.Writes) {
			continue
		}
		if p.Account != a.account {
			elsewhere = append(elsewhere, p)
			continue
		}
		t.overlapped = true
		if p.State.Finished() {
			delete(rivals, p.ID)
			continue
		}
		rivals[p.ID] = rival{p.Writes, t.idleOf(p)}
		if p.State == apiv1.TaskQueued {
			a.q.expect(a.account, p.ID)
		}
	}
	var stalled []keySet
	for id, other := range rivals {
		if other.idle < a.q.stallAfter {
			ahead = max(ahead, id)
		} else {
			stalled = append(stalled, other.writes)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.overtaken, t.elsewhere = stalled, elsewhere
	return ahead, nil
}

func (t *turn) idleOf(p store.Peer) time.Duration {
	idle := time.Duration(p.IdleMillis) * time.Millisecond
	// This replica has room for a later task, so a queued one is about to start.
	if p.State == apiv1.TaskQueued {
		idle = min(idle, time.Since(t.began))
	}
	if local := t.attempt.q.attemptAt(p.ID); local != nil {
		idle = min(idle, local.idle())
	}
	return idle
}

// await returns when a task may have finished or stalled.
func (t *turn) await(ctx context.Context, id string) error {
	q := t.attempt.q
	pauses := poll.Backoff{First: 5 * time.Millisecond, Longest: 250 * time.Millisecond}
	for {
		if local := q.attemptAt(id); local != nil && local.idle() < q.stallAfter {
			select {
			case <-local.done:
				return nil
			case <-time.After(q.stallAfter - local.idle()):
				continue
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		if err := poll.Sleep(ctx, pauses.Next()); err != nil {
			return err
		}
		found, err := t.store.Peer(ctx, id)
		if err != nil || len(found) == 0 || found[0].State.Finished() || t.idleOf(found[0]) >= q.stallAfter {
			return err
		}
	}
}

// Overtakes reports whether AwaitTurn went past a stalled task that has that key.
func (r *Run) Overtakes(key string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.overtaken, func(writes keySet) bool { return writes.has(key) })
}

// EarlierElsewhere returns the other accounts in which AwaitTurn saw an earlier,
// unfinished task with that key. It waits for none, since most lead to other clusters.
func (r *Run) EarlierElsewhere(key string) (accounts []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.elsewhere {
		if keySet(p.Writes).has(key) {
			accounts = append(accounts, p.Account)
		}
	}
	return accounts
}

// BeginWrites must be called before the first write to a cluster. It lets any
// task that this one overtakes find that out.
func (r *Run) BeginWrites(ctx context.Context) error {
	r.mu.Lock()
	overtakes := len(r.overtaken) > 0
	r.mu.Unlock()
	if !overtakes || r.attempt.overtook.Load() {
		return nil
	}
	if err := r.Stored(ctx); err != nil {
		return err
	}
	if err := r.store.Overtake(ctx, r.Lease); err != nil {
		return err
	}
	r.attempt.overtook.Store(true)
	return nil
}

// OvertakenBy returns a later task of the account that has that key and has
// begun to write ahead of a stalled one, or "".
func (r *Run) OvertakenBy(ctx context.Context, key string) (taskID string, err error) {
	// The margin is for the error in this replica's reading of the clock.
	if r.store.Now().Sub(r.Accepted) < stallAfter*3/4 {
		return "", nil
	}
	later, err := r.store.Overtakers(ctx, r.attempt.account, r.TaskID)
	for _, p := range later {
		if keySet(p.Writes).has(key) {
			return p.ID, nil
		}
	}
	return "", err
}
