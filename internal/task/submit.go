package task

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Submission is a valid request.
type Submission struct {
	// RequestID, if set, makes a repeat of the request return the same task.
	RequestID                             string
	Operation, Account, Application, User string
	Proof                                 apiv1.Proof
	// Execution is the id of the pipeline execution, if Orca sent the request.
	Execution string
	// Request is what Prepare turns into Operations.
	Request    []byte
	Operations []Operation
	// Size estimates the memory that Operations hold, if that is more than Request's length.
	Size int64
	// Writes are opaque keys of the objects that the request may write.
	Writes []string
	// Hidden are the accounts that the request names and its sender may not read, and
	// the applications that it would reach and they may not write.
	Hidden []string
	// Stale are the ids under which Orca keeps results of the stage's earlier attempts.
	Stale []string
}

var errNotStored = fmt.Errorf("the task was not stored: %w", store.ErrLeaseLost)

// Submit commits a task and returns its id. If the budgets have room, its first
// operation starts at once, beside the commit.
func (q *Queue) Submit(ctx context.Context, sub Submission) (string, error) {
	// A caller who hangs up must not leave it unknown whether the task exists.
	ctx = context.WithoutCancel(ctx)
	t := store.Task{
		Operation: sub.Operation, Account: sub.Account, Application: sub.Application, User: sub.User, Proof: store.Proof(sub.Proof),
		Writes: hashKeys(sub.Writes), Size: max(sub.Size, int64(len(sub.Request))),
		Hidden: encodeTexts(sub.Hidden), Stale: encodeTexts(sub.Stale), Execution: sub.Execution,
	}
	a, admitted := q.accept(&t)
	t.RequestID = cmp.Or(sub.RequestID, t.ID)
	if !admitted {
		defer q.leave(a)
		return q.enqueue(ctx, a, &t, sub.Request)
	}

	t.Owner, t.State, t.Attempt = q.Owner, apiv1.TaskRunning, 1
	a.lease = store.Lease{TaskID: t.ID, Attempt: 1}
	a.adopt(&store.Work{Task: t})
	a.operations = slices.Clone(sub.Operations)
	asked := time.Now()
	stored := false
	defer func() { a.settle(stored, asked) }()
	q.start(a, a.runOperations)
	id, err := q.Store.AddTask(ctx, &t, sub.Request, q.lease)
	stored = err == nil && id == t.ID
	if Interrupted(err) {
		// The row may be there all the same.
		q.survive(a.lease)
	}
	return id, err
}

// accept gives a task its id, and makes it known to later ones under the same lock.
func (q *Queue) accept(t *store.Task) (a *attempt, admitted bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := q.Store.Now()
	t.ID, t.CreatedAt = newID(now), now.UnixMilli()
	d := demand{id: t.ID, account: t.Account, size: t.Size}
	admitted = q.schedule().admits(d) && !q.stopped
	a = q.register(d, admitted)
	a.writes = t.Writes
	return a, admitted
}

func (q *Queue) enqueue(ctx context.Context, a *attempt, t *store.Task, request []byte) (string, error) {
	waiting, err := q.Store.Waiting(ctx, t.Account)
	if err != nil {
		return "", err
	}
	if waiting >= q.Limits.WaitingTasks {
		id, err := q.Store.Repeated(ctx, t.RequestID, request)
		if fault.Is(err, fault.NotFound) {
			err = fault.New(fault.Unavailable,
				"account %s has %d tasks waiting, which is the limit (clouddriver.limits.waitingTasks)", t.Account, waiting)
		}
		return id, err
	}
	id, err := q.Store.AddTask(ctx, t, request, 0)
	if err == nil && id == t.ID {
		a.queued = &store.Candidate{ID: id, Account: t.Account, State: apiv1.TaskQueued, CreatedAt: t.CreatedAt, Size: a.size}
	}
	return id, err
}
