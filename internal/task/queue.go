// Package task runs accepted requests to their end, on whichever replica lives.
//
// A task is committed before its caller is answered, and has at most one lease
// holder at a time. It may be attempted more than once: that it has one effect
// is up to the operation, which stores a plan before it writes and follows that
// plan on a later attempt. Tasks run side by side within the process's budgets,
// and those of one account that write the same object take turns.
package task

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/metrics"
	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/safe"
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
	// Knows reports whether this replica has an account.
	Knows func(account string) bool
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
	lease, stallAfter time.Duration
	// working ends when running tasks must be handed over.
	working  context.Context
	handOver context.CancelCauseFunc
	running  sync.WaitGroup
	// stopping closes when the queue takes no more work.
	stopping chan struct{}
	// pollNow brings the next look for tasks forward.
	pollNow chan struct{}
	// held bounds the callers that wait for a task to end.
	held chan struct{}

	mu      sync.Mutex
	stopped bool
	// local holds, by id, the tasks that this replica is storing, claiming or running.
	local map[string]*attempt
	// backlog holds each known account's claimable tasks, oldest first.
	backlog map[string][]candidate
	// survived holds the lost leases that the store has yet to be told were no crash.
	survived []store.Lease
}

// New returns a queue. It needs a call of Run to keep its leases.
func New(opts Options) *Queue {
	q := &Queue{
		Options: opts, lease: time.Duration(opts.Tasks.Lease), stallAfter: stallAfter,
		stopping: make(chan struct{}), pollNow: make(chan struct{}, 1), held: make(chan struct{}, opts.Limits.HeldPolls),
		local: map[string]*attempt{}, backlog: map[string][]candidate{},
	}
	q.working, q.handOver = context.WithCancelCause(context.Background())
	return q
}

var errHandedOver = errors.New("this replica is stopping")

// Run keeps leases, takes up queued and abandoned tasks, and purges old ones,
// until ctx ends. It then lets running tasks finish for a while, and hands the
// rest over.
func (q *Queue) Run(ctx context.Context) {
	var loops safe.Group
	repeat := func(ctx context.Context, period time.Duration, early <-chan struct{}, do func(context.Context)) {
		loops.Go(func() error {
			poll.Every(ctx, period, early, func() { safe.Run(func() { do(ctx) }) })
			return nil
		})
	}
	untilDrained, drained := context.WithCancel(context.WithoutCancel(ctx))
	pollEvery := min(q.lease/5, time.Second)
	repeat(untilDrained, q.beat(), nil, q.keepLeases)
	repeat(untilDrained, flushEvery/2, nil, q.flushReports)
	repeat(untilDrained, pollEvery, nil, q.reportSurvivals)
	repeat(ctx, pollEvery, q.pollNow, q.poll)
	repeat(ctx, min(time.Duration(q.Tasks.Retention), 10*time.Minute), nil, q.purge)
	<-ctx.Done()

	q.mu.Lock()
	q.stopped = true
	q.mu.Unlock()
	close(q.stopping)
	deadline := safe.After(time.Duration(q.Tasks.Drain), func() { q.handOver(errHandedOver) })
	defer deadline.Stop()
	q.running.Wait()
	drained()
	_ = loops.Wait()
}

// Stopping reports whether the queue has stopped taking up tasks.
func (q *Queue) Stopping() bool {
	select {
	case <-q.stopping:
		return true
	default:
		return false
	}
}

// warn logs a failure of background work, unless stopping caused it.
func (q *Queue) warn(ctx context.Context, message string, err error) {
	if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		q.Log.Warn(message, "error", err)
	}
}

func (q *Queue) purge(ctx context.Context) {
	now := q.Store.Now()
	// A removal matters only to tasks that saw its object, and those time out.
	removedBefore := now.Add(-time.Duration(q.Tasks.Timeout) - time.Hour)
	purged, err := q.Store.Purge(ctx, now.Add(-time.Duration(q.Tasks.Retention)), removedBefore)
	q.warn(ctx, "cannot purge old tasks", err)
	if purged > 0 {
		q.Log.Info("purged old tasks", "tasks", purged)
	}
}
