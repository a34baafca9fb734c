// Package task runs accepted requests to their end, on whichever replica lives.
//
// A task is committed before its caller is answered, and has at most one lease
// holder at a time. It may be attempted more than once: that it has one effect
// is up to the operation, which stores a plan before it writes and follows that
// plan on a later attempt. Tasks of one account start in the order in which they
// were accepted, but run side by side.
package task

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/metrics"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// Operation is one entry of a request, ready to run.
type Operation struct {
	// Phase heads its lines in the task's history.
	Phase string
	// Do returns Orca's result object, or nil if the operation has none.
	Do func(context.Context, *Run) (*spinnaker.Result, error)
}

// Options are what a Queue needs. Every field is required.
type Options struct {
	Store *store.Store
	// Prepare turns a stored request back into its operations.
	Prepare func(request []byte) ([]Operation, error)
	// Owner names this replica.
	Owner   string
	Tasks   config.Tasks
	Limits  config.Limits
	Metrics *metrics.Metrics
	Log     *slog.Logger
}

// Queue accepts tasks and works on them.
type Queue struct {
	Options
	lease time.Duration
	// working ends when running tasks must be handed over.
	working  context.Context
	handOver context.CancelCauseFunc
	workers  sync.WaitGroup
	// stopping closes when the queue takes no more work.
	stopping chan struct{}
	// held bounds the callers that wait for a task to end.
	held chan struct{}

	mu      sync.Mutex
	stopped bool
	lanes   map[string]*lane
	local   map[string]*watch
}

// lane is one account's share of the workers.
type lane struct {
	busy int
	// waiting counts up whenever the account is known to have a task to claim,
	// and is reset by a worker that found none.
	waiting int
}

// New returns a queue that runs what is submitted to it. Call Run for it to
// take up other tasks as well.
func New(opts Options) *Queue {
	q := &Queue{
		Options: opts, lease: time.Duration(opts.Tasks.Lease),
		stopping: make(chan struct{}), held: make(chan struct{}, opts.Limits.HeldPolls),
		lanes: map[string]*lane{}, local: map[string]*watch{},
	}
	q.working, q.handOver = context.WithCancelCause(context.Background())
	return q
}

// Submission is a valid request.
type Submission struct {
	// RequestID, if set, makes a repeat of the request return the same task.
	RequestID                             string
	Operation, Account, Application, User string
	// Request is what Prepare turns into Operations.
	Request    []byte
	Operations []Operation
}

// Submit commits a task and returns its id. If the account has a free worker
// here, the task starts at once.
func (q *Queue) Submit(ctx context.Context, sub Submission) (string, error) {
	id := uuid.Must(uuid.NewV7()).String()
	t := store.Task{
		ID: id, RequestID: cmp.Or(sub.RequestID, id), Operation: sub.Operation,
		Account: sub.Account, Application: sub.Application, User: sub.User, CreatedAt: time.Now().UnixMilli(),
	}
	// A caller who hangs up must not leave it unknown whether the task exists.
	ctx = context.WithoutCancel(ctx)
	if !q.takeWorker(sub.Account, true) {
		return q.enqueue(ctx, &t, sub.Request)
	}

	t.Owner = q.Owner
	leased := time.Now()
	id, err := q.Store.AddTask(ctx, &t, sub.Request, q.lease)
	if err != nil || id != t.ID {
		go q.work(sub.Account, nil)
		return id, err
	}
	first := q.begin(&store.Work{Task: t}, leased)
	first.operations = sub.Operations
	go q.work(sub.Account, first)
	return id, nil
}

func (q *Queue) enqueue(ctx context.Context, t *store.Task, request []byte) (string, error) {
	waiting, err := q.Store.Waiting(ctx, t.Account)
	if err != nil {
		return "", err
	}
	if waiting >= q.Limits.WaitingTasks {
		id, err := q.Store.TaskIDOfRequest(ctx, t.RequestID)
		if fault.Is(err, fault.NotFound) {
			err = fault.New(fault.Unavailable, "account %s has %d tasks waiting, which is the limit (clouddriver.limits.waitingTasks)", t.Account, waiting)
		}
		return id, err
	}
	id, err := q.Store.AddTask(ctx, t, request, 0)
	if err == nil {
		q.wake(t.Account, 1)
	}
	return id, err
}

// takeWorker reserves one of the account's workers for a call of work. A new
// task gets none while older ones wait.
func (q *Queue) takeWorker(account string, forNewTask bool) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	l := q.lanes[account]
	if l == nil {
		l = &lane{}
		q.lanes[account] = l
	}
	if !forNewTask {
		l.waiting++
	}
	if q.stopped || l.busy >= q.Tasks.WorkersPerAccount || forNewTask && l.waiting > 0 {
		return false
	}
	l.busy++
	q.workers.Add(1)
	return true
}

// wake starts workers for that many claimable tasks, as far as there is room.
func (q *Queue) wake(account string, tasks int) {
	for ; tasks > 0 && q.takeWorker(account, false); tasks-- {
		go q.work(account, nil)
	}
}

// work runs first, if it is given, and then the account's backlog.
func (q *Queue) work(account string, first *attempt) {
	defer q.workers.Done()
	if first != nil {
		first.run()
	}
	for emptyAt := -1; ; {
		q.mu.Lock()
		l := q.lanes[account]
		if l.waiting == emptyAt {
			l.waiting = 0
		}
		waiting := l.waiting
		if waiting == 0 || q.stopped {
			if l.busy--; l.busy == 0 {
				delete(q.lanes, account)
			}
			q.mu.Unlock()
			return
		}
		q.mu.Unlock()

		leased := time.Now()
		w, err := q.Store.Claim(q.working, account, q.Owner, q.lease)
		if err != nil {
			q.Log.Warn("cannot claim a task", "account", account, "error", err)
		}
		if emptyAt = waiting; w != nil {
			emptyAt = -1
			q.begin(w, leased).run()
		}
	}
}

var errHandedOver = errors.New("this replica is stopping")

// Run takes up queued and abandoned tasks, and purges old ones, until ctx ends.
// It then lets running tasks finish for a while, and hands the rest over.
func (q *Queue) Run(ctx context.Context) {
	var purging sync.WaitGroup
	purging.Go(func() { every(ctx, min(time.Duration(q.Tasks.Retention), 10*time.Minute), q.purge) })
	every(ctx, min(q.lease/5, time.Second), q.poll)
	purging.Wait()

	q.mu.Lock()
	q.stopped = true
	q.mu.Unlock()
	close(q.stopping)
	deadline := time.AfterFunc(time.Duration(q.Tasks.Drain), func() { q.handOver(errHandedOver) })
	defer deadline.Stop()
	q.workers.Wait()
}

func every(ctx context.Context, period time.Duration, do func(context.Context)) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for ctx.Err() == nil {
		do(ctx)
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

func (q *Queue) poll(ctx context.Context) {
	backlogs, err := q.Store.Backlogs(ctx)
	if err != nil {
		if ctx.Err() == nil {
			q.Log.Warn("cannot look for tasks", "error", err)
		}
		return
	}
	q.Metrics.QueueDepth.Reset()
	q.Metrics.QueueAge.Reset()
	for _, b := range backlogs {
		q.Metrics.QueueDepth.WithLabelValues(b.Account).Set(float64(b.Tasks))
		q.Metrics.QueueAge.WithLabelValues(b.Account).Set(time.Since(store.Time(b.Oldest)).Seconds())
		q.wake(b.Account, b.Tasks)
	}
}

func (q *Queue) purge(ctx context.Context) {
	now := time.Now()
	// A removal matters only to tasks that saw its object, and those time out.
	removedBefore := now.Add(-time.Duration(q.Tasks.Timeout) - time.Hour)
	purged, err := q.Store.Purge(ctx, now.Add(-time.Duration(q.Tasks.Retention)), removedBefore)
	if err != nil && ctx.Err() == nil {
		q.Log.Warn("cannot purge old tasks", "error", err)
	} else if purged > 0 {
		q.Log.Info("purged old tasks", "tasks", purged)
	}
}
