package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Task is one accepted request. Times are milliseconds since 1970.
type Task struct {
	ID          string          `db:"id"`
	RequestID   string          `db:"request_id"`
	Operation   string          `db:"operation"`
	Account     string          `db:"account"`
	Application string          `db:"application"`
	User        string          `db:"user_name"`
	State       apiv1.TaskState `db:"state"`
	Attempt     int             `db:"attempt"`
	Owner       string          `db:"owner"`
	CreatedAt   int64           `db:"created_at"`
	FinishedAt  int64           `db:"finished_at"`
	// Report and Results are JSON that holds nothing secret. Lists omit Results.
	Report  []byte `db:"report"`
	Results []byte `db:"results"`
}

// Finished reports whether the task has ended.
func (t *Task) Finished() bool { return t.State == apiv1.TaskSucceeded || t.State == apiv1.TaskFailed }

func (t *Task) unpack() (err error) {
	if t.Report, err = unpack(t.Report); err == nil {
		t.Results, err = unpack(t.Results)
	}
	if err != nil {
		return fmt.Errorf("read task %s: %w", t.ID, err)
	}
	return nil
}

const taskColumns = `id, request_id, operation, account, application, user_name, state, attempt, owner, created_at, finished_at, report`

// AddTask stores a queued task or, given a lease, one that t.Owner is already
// running. If its RequestID is known, nothing is stored and the earlier task's
// id is returned.
func (s *Store) AddTask(ctx context.Context, t *Task, request []byte, lease time.Duration) (id string, err error) {
	t.State, t.Attempt = apiv1.TaskQueued, 0
	leaseUntil := "?"
	if lease > 0 {
		t.State, t.Attempt = apiv1.TaskRunning, 1
		leaseUntil = s.now + " + ?"
	}
	_, err = s.exec(ctx, `INSERT INTO cd_tasks
		(id, request_id, operation, account, application, user_name, state, attempt, owner, created_at, request, lease_until, step, finished_at)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, `+leaseUntil+`, 0, 0)`,
		t.ID, t.RequestID, t.Operation, t.Account, t.Application, t.User, string(t.State), t.Attempt, t.Owner, t.CreatedAt,
		s.seal("request "+t.ID, request), lease.Milliseconds())
	if isDuplicate(err) {
		return s.TaskIDOfRequest(ctx, t.RequestID)
	}
	return t.ID, err
}

// TaskIDOfRequest returns the task that a clientRequestId started.
func (s *Store) TaskIDOfRequest(ctx context.Context, requestID string) (id string, err error) {
	err = s.get(ctx, &id, `SELECT id FROM cd_tasks WHERE request_id = ?`, requestID)
	if errors.Is(err, sql.ErrNoRows) {
		err = fault.New(fault.NotFound, "no task has request id %s", requestID)
	}
	return id, err
}

// Task returns one task, or a fault.NotFound.
func (s *Store) Task(ctx context.Context, id string) (*Task, error) {
	var t Task
	err := s.get(ctx, &t, `SELECT `+taskColumns+`, results FROM cd_tasks WHERE id = ?`, id)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, fault.New(fault.NotFound, "task %s does not exist", id)
	}
	if err != nil {
		return nil, err
	}
	return &t, t.unpack()
}

// TaskFilter selects tasks. An empty field matches all.
type TaskFilter struct {
	Account, Application string
	State                apiv1.TaskState
	// Before is the id of the last task of the previous page.
	Before string
	Limit  int
}

// Tasks returns the selected tasks, newest first.
func (s *Store) Tasks(ctx context.Context, f TaskFilter) ([]Task, error) {
	var where conditions
	where.equal("account", f.Account)
	where.equal("application", f.Application)
	where.equal("state", string(f.State))
	if f.Before != "" {
		where.add("id < ?", f.Before)
	}
	tasks, err := list[Task](ctx, s.engine, `SELECT `+taskColumns+` FROM cd_tasks`+where.String()+` ORDER BY id DESC LIMIT ?`, append(where.args, f.Limit)...)
	for i := 0; i < len(tasks) && err == nil; i++ {
		err = tasks[i].unpack()
	}
	return tasks, err
}

// Waiting counts an account's queued tasks.
func (s *Store) Waiting(ctx context.Context, account string) (n int, err error) {
	err = s.get(ctx, &n, `SELECT COUNT(*) FROM cd_tasks WHERE lease_until = 0 AND account = ?`, account)
	return n, err
}

// Backlog is one account's tasks that no worker holds.
type Backlog struct {
	Account string `db:"account"`
	Tasks   int    `db:"tasks"`
	// Oldest is when the longest-waiting of them was accepted.
	Oldest int64 `db:"oldest"`
}

// Backlogs returns the accounts that have tasks to claim.
func (s *Store) Backlogs(ctx context.Context) ([]Backlog, error) {
	// The inner query keeps both planners on the index of unfinished tasks.
	return list[Backlog](ctx, s.engine, `SELECT account, COUNT(*) AS tasks, MIN(created_at) AS oldest
		FROM (SELECT account, created_at FROM cd_tasks WHERE lease_until < `+s.now+` LIMIT 1000000) claimable GROUP BY account`)
}

// Purge deletes, a batch at a time, the tasks that finished before a time, and
// the removals that no task can still care about.
func (s *Store) Purge(ctx context.Context, finishedBefore, removedBefore time.Time) (tasks int, err error) {
	for {
		ids, err := list[string](ctx, s.engine, `SELECT id FROM cd_tasks WHERE finished_at > 0 AND finished_at < ? LIMIT ?`, finishedBefore.UnixMilli(), batch)
		if err == nil {
			err = s.execIn(ctx, ids, `DELETE FROM cd_tasks WHERE id IN (?)`)
		}
		if err != nil {
			return tasks, err
		}
		if tasks += len(ids); len(ids) < batch {
			break
		}
	}
	_, err = s.exec(ctx, `DELETE FROM cd_removals WHERE created_at < ?`, removedBefore.UnixMilli())
	return tasks, err
}
