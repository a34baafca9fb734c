package task

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// maxCrashes stops a task that ends each replica that takes it up.
const maxCrashes = 3

// whyAbandon returns the error that a task must fail with unrun, if there is one.
func (q *Queue) whyAbandon(c store.Candidate, known bool, now time.Time) error {
	if c.Crashes >= maxCrashes {
		return fmt.Errorf("%d replicas have died while running the task, so it is not started again", c.Crashes)
	}
	timeout, age := time.Duration(q.Tasks.Timeout), now.Sub(store.Time(c.CreatedAt))
	// Only its operation can say all that a started task wrote, so a replica that
	// lacks the account leaves it to the others for a while.
	mayBeRun := known || now.Sub(store.Time(c.FreeSince)) < q.lease
	if c.Attempt > 0 && mayBeRun && age-timeout < time.Hour {
		return nil
	}
	switch {
	case c.CancelledBy != "":
		return cancelledError(c.CancelledBy)
	case age < timeout:
		return nil
	case known:
		return q.timeoutError(c.Account)
	}
	return fmt.Errorf("%w: no replica that has the account took it up", q.timeoutError(c.Account))
}

// abandon fails a task that nobody holds, without loading its request. It does
// nothing if somebody has claimed it since.
func (q *Queue) abandon(ctx context.Context, c store.Candidate, reason error) error {
	t, err := q.Store.Task(ctx, c.ID)
	if err != nil {
		return err
	}
	r, err := newRecord(*t)
	if err != nil {
		r = &Record{task: *t}
	}
	r.report.dropProgress()
	if c.Attempt > 0 {
		r.report.Warnings = append(r.report.Warnings, "The task had started, and may have written more than it lists")
	}
	r.report.fail(ownPhase, reason)
	report, reportErr := store.Encode(r.report)
	results, resultsErr := exception(reason)
	if err := errors.Join(reportErr, resultsErr); err != nil {
		return err
	}
	now := q.Store.Now()
	err = q.Store.Abandon(ctx, c, now, store.Outcome{Report: report, Results: results})
	if errors.Is(err, store.ErrLeaseLost) {
		return nil
	}
	if err != nil {
		return err
	}
	r.task.State, r.task.FinishedAt = apiv1.TaskFailed, now.UnixMilli()
	q.observe(q.Log.With("task", t.ID, "account", t.Account, "operation", t.Operation, "application", t.Application, "user", t.User), r)
	return nil
}
