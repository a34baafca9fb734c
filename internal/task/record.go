package task

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// report is what a task has to say for itself. It is stored in the clear.
type report struct {
	History  []spinnaker.HistoryEntry `json:"history,omitempty"`
	Changes  []apiv1.Change           `json:"changes,omitempty"`
	Bindings []apiv1.Binding          `json:"bindings,omitempty"`
	Warnings []string                 `json:"warnings,omitempty"`
	Error    string                   `json:"error,omitempty"`
}

// Record is a task as callers may see it.
type Record struct {
	task    store.Task
	report  report
	results []spinnaker.Result
}

func newRecord(t store.Task) (*Record, error) {
	r := &Record{task: t}
	if len(t.Report) == 0 {
		return r, nil
	}
	if err := errors.Join(json.Unmarshal(t.Report, &r.report), decodeResults(t.Results, &r.results)); err != nil {
		return nil, fmt.Errorf("read task %s: %w", t.ID, err)
	}
	return r, nil
}

// decodeResults keeps every digit of the whole numbers in manifests.
func decodeResults(data []byte, results *[]spinnaker.Result) error {
	if len(data) == 0 {
		return nil
	}
	return utiljson.Unmarshal(data, results)
}

// Spinnaker returns the task as Orca polls it.
func (r *Record) Spinnaker() spinnaker.Task {
	t := r.task
	last := spinnaker.HistoryEntry{Phase: "ORCHESTRATION", Status: fmt.Sprintf("The %s task is %s", t.Operation, t.State)}
	history := r.report.History
	if len(history) == 0 || !t.Finished() {
		history = append(history[:len(history):len(history)], last)
	}
	last = history[len(history)-1]
	view := spinnaker.Task{
		ID: t.ID, RequestID: t.RequestID, OwnerID: t.Owner, StartTimeMs: t.CreatedAt, History: history,
		Status: spinnaker.TaskStatus{
			Phase: last.Phase, Status: last.Status,
			Complete: t.Finished(), Completed: t.Finished(), Failed: t.State == apiv1.TaskFailed,
		},
		ResultObjects: []spinnaker.Result{},
	}
	if t.Finished() {
		view.ResultObjects = orEmpty(r.results)
	}
	return view
}

// V1 returns the task in the form of the /v1 routes.
func (r *Record) V1() apiv1.Task {
	t := r.task
	return apiv1.Task{
		ID: t.ID, RequestID: t.RequestID, Operation: t.Operation, Account: t.Account, Application: t.Application, User: t.User,
		State: t.State, Attempts: t.Attempt, CreatedAt: store.Time(t.CreatedAt), FinishedAt: store.Time(t.FinishedAt),
		Error: r.report.Error, Changes: orEmpty(r.report.Changes), Bindings: orEmpty(r.report.Bindings), Warnings: orEmpty(r.report.Warnings),
	}
}

func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// watch lets callers wait for an attempt on this replica without polling.
type watch struct {
	done chan struct{}
	// ended is set before done closes, unless the attempt left the task unfinished.
	ended *Record
}

func (q *Queue) startWatch(id string) *watch {
	w := &watch{done: make(chan struct{})}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.local[id] = w
	return w
}

func (q *Queue) endWatch(id string, w *watch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.local[id] == w {
		delete(q.local, id)
	}
	close(w.done)
}

// Get returns a task, from any replica. It waits up to wait for the task to
// end, unless too many callers are waiting already.
func (q *Queue) Get(ctx context.Context, id string, wait time.Duration) (*Record, error) {
	select {
	case q.held <- struct{}{}:
		defer func() { <-q.held }()
	default:
		wait = 0
	}
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		q.mu.Lock()
		w := q.local[id]
		q.mu.Unlock()
		if w != nil {
			select {
			case <-w.done:
				if w.ended != nil {
					return w.ended, nil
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
		case <-time.After(pause):
		case <-waiting.Done():
		case <-q.stopping:
			cancel()
		}
	}
}

// List returns the selected tasks, newest first.
func (q *Queue) List(ctx context.Context, filter store.TaskFilter) ([]apiv1.Task, error) {
	tasks, err := q.Store.Tasks(ctx, filter)
	if err != nil {
		return nil, err
	}
	views := make([]apiv1.Task, len(tasks))
	for i, t := range tasks {
		r, err := newRecord(t)
		if err != nil {
			return nil, err
		}
		views[i] = r.V1()
	}
	return views, nil
}
