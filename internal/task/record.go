package task

import (
	"context"
	"fmt"
	"time"

	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// Record is a task as callers may see it.
type Record struct {
	task   store.Task
	report report
	// results, if set, spares a read of the store.
	results store.Blob
	// masked says that the stored results tell more than its reader may learn.
	masked bool
}

func newRecord(t store.Task) (*Record, error) {
	decoded, err := decodeReport(t.Report)
	if err != nil {
		return nil, fmt.Errorf("read task %s: %w", t.ID, err)
	}
	t.Report = nil
	return &Record{task: t, report: decoded}, nil
}

// Spinnaker returns the task as Orca polls it, but for its result objects, which
// Queue.Results has.
func (r *Record) Spinnaker() spinnaker.Task {
	t := r.task
	last := spinnaker.HistoryEntry{Phase: ownPhase, Status: fmt.Sprintf("The %s task is %s", t.Operation, t.State)}
	history := r.report.History
	if len(history) == 0 || t.State == apiv1.TaskQueued {
		history = append(history[:len(history):len(history)], last)
	}
	last = history[len(history)-1]
	return spinnaker.Task{
		ID: t.ID, RequestID: t.RequestID, OwnerID: t.Owner, StartTimeMs: t.CreatedAt, History: history,
		Status: spinnaker.TaskStatus{
			Phase: last.Phase, Status: last.Status,
			Complete: t.Finished(), Completed: t.Finished(), Failed: t.State == apiv1.TaskFailed,
		},
	}
}

// V1 returns the task in the form of the /v1 routes, but for what only its revisions know.
func (r *Record) V1() apiv1.Task {
	t := r.task
	if t.State == apiv1.TaskSucceeded {
		// The request to cancel came too late.
		t.CancelledBy = ""
	}
	revision := ""
	if t.Finished() {
		revision = r.report.Revision
	}
	var outcome apiv1.RevisionOutcome
	if t.State == apiv1.TaskFailed {
		outcome = apiv1.RevisionFailed
	}
	return apiv1.Task{
		CancelledBy: t.CancelledBy, Revision: revision, Outcome: outcome, Reason: r.report.Error, Applications: r.report.Applications,
		ID: t.ID, RequestID: t.RequestID, Operation: t.Operation, Account: t.Account, Application: t.Application, User: t.User,
		Proof: apiv1.Proof(t.Proof), Execution: t.Execution,
		State: t.State, Attempts: t.Attempt, CreatedAt: store.Time(t.CreatedAt), FinishedAt: store.Time(t.FinishedAt),
		Error:   r.report.Error,
		Changes: orEmpty(r.report.Changes), Bindings: orEmpty(r.report.Bindings), Warnings: orEmpty(r.report.Warnings),
	}
}

func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// Get returns a task, from any replica. It waits up to wait for the task to
// end, unless too many callers are waiting already.
func (q *Queue) Get(ctx context.Context, id string, wait time.Duration) (*Record, error) {
	if wait > 0 {
		select {
		case q.held <- struct{}{}:
			defer func() { <-q.held }()
		default:
			wait = 0
		}
	}
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	pauses := poll.Backoff{First: 5 * time.Millisecond, Longest: 250 * time.Millisecond}
	for {
		if a := q.attemptAt(id); a != nil {
			select {
			case <-a.done:
				if a.ended != nil {
					return a.ended, nil
				}
			case <-waiting.Done():
			case <-q.stopping:
			}
		}
		t, err := q.Store.Task(ctx, id)
		if err != nil {
			return nil, err
		}
		if t.Finished() || waiting.Err() != nil {
			return newRecord(*t)
		}
		select {
		case <-time.After(pauses.Next()):
		case <-waiting.Done():
		case <-q.stopping:
			cancel()
		}
	}
}

// List returns the selected tasks, newest first.
func (q *Queue) List(ctx context.Context, filter store.TaskFilter) ([]*Record, error) {
	tasks, err := q.Store.Tasks(ctx, filter)
	if err != nil {
		return nil, err
	}
	records := make([]*Record, len(tasks))
	for i, t := range tasks {
		if records[i], err = newRecord(t); err != nil {
			return nil, err
		}
	}
	return records, nil
}
