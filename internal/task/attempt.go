package task

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// maxAttempts stops a task that kills each replica that takes it up.
const maxAttempts = 25

// attempt is one lease holder's work on a task.
type attempt struct {
	q          *Queue
	work       *store.Work
	lease      store.Lease
	operations []Operation
	log        *slog.Logger
	watch      *watch
	// safeUntil is when the worker must assume that its lease is over.
	safeUntil atomic.Pointer[time.Time]
	report    report
	results   []spinnaker.Result
}

// begin registers an attempt whose lease was asked for at that time.
func (q *Queue) begin(w *store.Work, leased time.Time) *attempt {
	a := &attempt{
		q: q, work: w, lease: store.Lease{TaskID: w.ID, Attempt: w.Attempt}, watch: q.startWatch(w.ID),
		log: q.Log.With("task", w.ID, "operation", w.Operation, "account", w.Account, "application", w.Application, "user", w.User, "attempt", w.Attempt),
	}
	a.extend(leased)
	if w.TakenOver {
		q.Metrics.Takeovers.Inc()
		a.log.Warn("taking over a task whose lease ran out")
	}
	return a
}

// extend leaves a fifth of the lease for the last write to arrive in.
func (a *attempt) extend(leased time.Time) { a.safeUntil.Store(new(leased.Add(a.q.lease * 4 / 5))) }

// guard is asked before each write to a cluster. It reads the clock, because a
// process that wakes from a freeze may write before its timers fire.
func (a *attempt) guard() error {
	if time.Now().After(*a.safeUntil.Load()) {
		return store.ErrLeaseLost
	}
	return nil
}

// keepLease renews the lease until ctx ends, or until it cannot.
func (a *attempt) keepLease(ctx context.Context) error {
	// Storing or claiming the task has used some of the lease already.
	for pause := time.Until(*a.safeUntil.Load()) - a.q.lease/2; kube.Sleep(ctx, pause) == nil; {
		asked := time.Now()
		renewing, cancel := context.WithDeadline(ctx, *a.safeUntil.Load())
		err := a.q.Store.Renew(renewing, a.lease, a.q.lease)
		cancel()
		switch {
		case err == nil:
			a.extend(asked)
			pause = a.q.lease / 4
		case errors.Is(err, store.ErrLeaseLost) || a.guard() != nil:
			return store.ErrLeaseLost
		default:
			pause = a.q.lease / 20
		}
	}
	return nil
}

func (a *attempt) run() {
	defer a.q.endWatch(a.work.ID, a.watch)
	ctx, stop := context.WithCancelCause(a.q.working)
	kept := make(chan struct{})
	go func() {
		defer close(kept)
		stop(a.keepLease(ctx))
	}()
	err := a.runOperations(ctx)
	stop(nil)
	<-kept
	if err == nil {
		return
	}

	a.log.Warn("leaving the task for another attempt", "reason", err)
	// A write may still be on its way to the cluster. Only a stopping replica
	// gives up its lease early; otherwise the next attempt waits it out.
	if errors.Is(err, errHandedOver) {
		releasing, cancel := context.WithTimeout(context.Background(), a.q.lease/5)
		defer cancel()
		if err := a.q.Store.Release(releasing, a.lease); err != nil {
			a.log.Warn("cannot hand the task over, so its lease must run out", "error", err)
		}
	}
}

// runOperations returns an error only if the task has not ended.
func (a *attempt) runOperations(ctx context.Context) error {
	if err := a.resume(); err != nil {
		return a.end(ctx, a.newRun("ORCHESTRATION"), err, true)
	}
	timeout := time.Duration(a.q.Tasks.Timeout)
	timed, cancel := context.WithDeadlineCause(ctx, store.Time(a.work.CreatedAt).Add(timeout),
		fault.New(fault.Unavailable, "the task for account %s did not end within %s (clouddriver.tasks.timeout)", a.work.Account, timeout))
	defer cancel()

	for ; ; a.work.Step++ {
		op := a.operations[a.work.Step]
		run := a.newRun(op.Phase)
		result, err := a.do(kube.WithWarnings(kube.WithGuard(timed, a.guard), func(text string) { run.Warn("%s", text) }), op, run)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if Interrupted(err) {
			return err
		}
		if result != nil {
			a.results = append(a.results, *result)
		}
		last := err != nil || a.work.Step == len(a.operations)-1
		err = a.end(ctx, run, err, last)
		if err != nil && ctx.Err() == nil && !Interrupted(err) {
			// Another attempt would do the work again, only to be refused again.
			a.report = report{}
			return a.end(ctx, a.newRun(op.Phase), fmt.Errorf("the operation has run, but its outcome cannot be stored: %w", err), true)
		}
		if err != nil || last {
			return err
		}
		a.work.Plan, a.work.Progress = nil, nil
	}
}

// Interrupted reports whether err ends the attempt without a verdict on the
// task, which a later attempt takes up.
func Interrupted(err error) bool {
	return errors.Is(err, store.ErrLeaseLost) || errors.Is(err, store.ErrUnavailable)
}

// resume restores what a claimed task needs from its row.
func (a *attempt) resume() (err error) {
	w := a.work
	switch {
	case a.operations != nil:
		return nil
	case w.Unreadable != nil:
		return w.Unreadable
	case w.Attempt > maxAttempts:
		return fmt.Errorf("the task was started %d times and never ended", maxAttempts)
	case w.Step > 0:
		if err := errors.Join(json.Unmarshal(w.Report, &a.report), decodeResults(w.Results, &a.results)); err != nil {
			return err
		}
	}
	a.operations, err = a.q.Prepare(w.Request)
	return err
}

func (a *attempt) do(ctx context.Context, op Operation, run *Run) (result *spinnaker.Result, err error) {
	defer func() {
		if p := recover(); p != nil {
			a.log.Error("an operation panicked", "panic", p, "stack", string(debug.Stack()))
			result, err = nil, errors.New("internal error; the service's log has the details")
		}
	}()
	return op.Do(ctx, run)
}

// end commits one operation's outcome and, if it is the last, the task's.
func (a *attempt) end(ctx context.Context, run *Run, failure error, last bool) error {
	ending := store.Ending{State: apiv1.TaskRunning, At: time.Now(), Versions: run.versions, Deployments: run.deployments}
	switch {
	case failure != nil:
		ending.State, a.report.Error = apiv1.TaskFailed, failure.Error()
		a.report.History = append(a.report.History, spinnaker.HistoryEntry{Phase: run.phase, Status: "Failed: " + a.report.Error})
		// Orca would take a partial result for the outcome of a restarted stage.
		a.results = []spinnaker.Result{{Type: "EXCEPTION", Message: a.report.Error}}
	case last:
		ending.State = apiv1.TaskSucceeded
	}
	var reportErr, resultsErr error
	ending.Report, reportErr = json.Marshal(a.report)
	ending.Results, resultsErr = json.Marshal(a.results)
	if err := errors.Join(reportErr, resultsErr); err != nil {
		return err
	}
	if err := a.q.Store.End(ctx, a.lease, ending); err != nil || !last {
		return err
	}

	t := a.work.Task
	t.State, t.FinishedAt = ending.State, ending.At.UnixMilli()
	a.watch.ended = &Record{task: t, report: a.report, results: a.results}
	took := ending.At.Sub(store.Time(t.CreatedAt))
	a.q.Metrics.Tasks.WithLabelValues(t.Operation, string(t.State)).Observe(took.Seconds())
	if failure != nil {
		a.log.Warn("task failed", "error", a.report.Error, "took", took)
		return nil
	}
	for _, binding := range a.report.Bindings {
		a.q.Metrics.Bindings.WithLabelValues(string(binding.Rule)).Inc()
	}
	a.log.Info("task succeeded", "took", took)
	return nil
}
