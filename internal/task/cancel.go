package task

import (
	"context"
	"errors"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/internal/store"
)

// cancelledError is the name of a user who has cancelled a task.
type cancelledError string

func (user cancelledError) Error() string { return "cancelled by " + string(user) }

// Cancel asks a task to end, on whichever replica runs it. One that has never
// started ends at once, and one that has finished is left as it is.
func (q *Queue) Cancel(ctx context.Context, id, user string) error {
	if len(user) > store.MaxText {
		return fault.New(fault.Invalid, "the user is longer than %d bytes", store.MaxText)
	}
	if err := q.Store.Cancel(ctx, id, user); err != nil {
		return err
	}
	t, err := q.Store.Task(ctx, id)
	if err != nil || t.Finished() {
		return err
	}
	if t.Attempt == 0 {
		return q.abandon(ctx, store.Candidate{ID: id, State: t.State}, cancelledError(t.CancelledBy))
	}
	if a := q.attemptAt(id); a != nil {
		a.noteCancel(t.CancelledBy)
	}
	return nil
}

func (a *attempt) noteCancel(user string) {
	if user != "" {
		a.cancel(cancelledError(user))
	}
}

func (a *attempt) cancelledBy() string {
	user, _ := errors.AsType[cancelledError](context.Cause(a.cancellation))
	return string(user)
}

// Cancelled returns an error once someone has asked for the task to end. It
// never blocks.
func (r *Run) Cancelled() error { return context.Cause(r.attempt.cancellation) }

// Cancelling returns a context that also ends, with Cancelled's error as its
// cause, when the task is cancelled. It is for reads and pauses, not for writes.
func (r *Run) Cancelling(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if err := r.Cancelled(); err != nil {
		cancel(err)
	}
	detach := safe.AfterDone(r.attempt.cancellation, func() { cancel(r.Cancelled()) })
	return ctx, func() {
		detach()
		cancel(nil)
	}
}
