package store

import (
	"context"
	"database/sql"
	"errors"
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
	Proof       Proof           `db:"proof"`
	State       apiv1.TaskState `db:"state"`
	Attempt     int             `db:"attempt"`
	Owner       string          `db:"owner"`
	CreatedAt   int64           `db:"created_at"`
	FinishedAt  int64           `db:"finished_at"`
	CancelledBy string          `db:"cancelled_by"`
	// Execution is the id of the pipeline execution that sent it, or "".
	Execution string `db:"execution"`
	// Scope is the applications that decide who may see it: the one that it names and,
	// once it has ended, those of its objects. See ScopeOf.
	Scope string `db:"scope"`
	// Report holds nothing secret.
	Report Blob `db:"report"`
	// Stale means something only to the queue.
	Stale []byte `db:"stale"`
	// Writes and Hidden mean something only to the queue, and only Load reads them.
	Writes []byte `db:"writes"`
	Hidden []byte `db:"hidden"`
	// Size is the memory that the request takes. Only Candidates reads it.
	Size int64 `db:"-"`
}

// Finished reports whether the task has ended.
func (t *Task) Finished() bool { return t.State.Finished() }

const taskColumns = `id, request_id, operation, account, application, user_name, state, attempt, owner,
	created_at, finished_at, cancelled_by, execution, proof, stale, scope, report`

// AddTask stores a queued task or, given a lease, one that t.Owner is already
// running. If its RequestID is known it stores nothing, and answers as Repeated does.
func (s *Store) AddTask(ctx context.Context, t *Task, request []byte, lease time.Duration) (id string, err error) {
	state, attempt, leaseUntil := apiv1.TaskQueued, 0, "?"
	if lease > 0 {
		state, attempt, leaseUntil = apiv1.TaskRunning, 1, s.now+" + ?"
	}
	digest := s.keys.RequestDigest(request)
	_, err = s.exec(ctx, `INSERT INTO cd_tasks (id, request_id, operation, account, application, user_name, state, attempt,
			owner, created_at, digest, size, writes, hidden, stale, execution, proof,
			scope, request, lease_until, advanced_at, step, finished_at)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, `+leaseUntil+`, `+s.now+`, 0, 0)`,
		t.ID, t.RequestID, t.Operation, t.Account, t.Application, t.User, string(state), attempt,
		t.Owner, t.CreatedAt, digest, t.Size, t.Writes, t.Hidden, t.Stale, Clip(t.Execution), t.Proof, t.Application,
		s.seal("request "+t.ID, request), lease.Milliseconds())
	if isDuplicate(err) {
		return s.repeated(ctx, t.RequestID, digest)
	}
	return t.ID, err
}

// Repeated returns the task that a clientRequestId started. It fails with a
// fault.Conflict if that was for another request, and a fault.NotFound if there is none.
func (s *Store) Repeated(ctx context.Context, requestID string, request []byte) (id string, err error) {
	return s.repeated(ctx, requestID, s.keys.RequestDigest(request))
}

func (s *Store) repeated(ctx context.Context, requestID, digest string) (string, error) {
	var first struct{ ID, Digest string }
	err := s.get(ctx, &first, `SELECT id, digest FROM cd_tasks WHERE request_id = ?`, requestID)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return "", fault.New(fault.NotFound, "no task has request id %s", requestID)
	case err != nil:
		return "", err
	// A task from schema 2 has no digest.
	case first.Digest != "" && first.Digest != digest:
		return "", fault.New(fault.Conflict,
			"clientRequestId %s has been used for a request with another body; send this one with a new id", requestID)
	}
	return first.ID, nil
}

func noSuchTask(id string) error { return fault.New(fault.NotFound, "task %s does not exist", id) }

// Task returns one task, or a fault.NotFound.
func (s *Store) Task(ctx context.Context, id string) (*Task, error) {
	var t Task
	err := s.get(ctx, &t, `SELECT `+taskColumns+` FROM cd_tasks WHERE id = ?`, id)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, noSuchTask(id)
	}
	if err != nil {
		return nil, err
	}
	return &t, nil
}

// Cancel records who wants an unfinished task to end, unless someone has already.
func (s *Store) Cancel(ctx context.Context, id, user string) error {
	_, err := s.exec(ctx, `UPDATE cd_tasks SET cancelled_by = ? WHERE id = ? AND finished_at = 0 AND cancelled_by = ''`, user, id)
	return err
}

// SaveStale replaces a task's Stale.
func (s *Store) SaveStale(ctx context.Context, id string, stale []byte) error {
	_, err := s.exec(ctx, `UPDATE cd_tasks SET stale = ? WHERE id = ?`, stale, id)
	return err
}

// Waiting counts an account's queued tasks.
func (s *Store) Waiting(ctx context.Context, account string) (n int, err error) {
	err = s.get(ctx, &n, `SELECT COUNT(*) FROM cd_tasks WHERE lease_until = 0 AND account = ?`, account)
	return n, err
}

// Purge deletes, a batch at a time, the tasks that finished before a time, and
// the removals that no task can still care about.
func (s *Store) Purge(ctx context.Context, finishedBefore, removedBefore time.Time) (tasks int, err error) {
	deleted, err := s.deleteEach(ctx, `SELECT id FROM cd_tasks WHERE finished_at > 0 AND finished_at < ?`, finishedBefore.UnixMilli(),
		`DELETE FROM cd_tasks WHERE id IN (?)`)
	tasks = int(deleted)
	if err != nil {
		return tasks, err
	}
	if err := s.catchUpTasks(ctx); err != nil {
		return tasks, err
	}
	// A replica of schema 2 leaves these behind when it ends a task, and the pieces
	// of split results stay until their task has gone.
	_, err = s.exec(ctx, `DELETE FROM cd_task_steps
		WHERE NOT EXISTS (SELECT 1 FROM cd_tasks WHERE id = task_id AND (finished_at = 0 OR cd_task_steps.step < 0))`)
	if err != nil {
		return tasks, err
	}
	_, err = s.exec(ctx, `DELETE FROM cd_removals WHERE created_at < ?`, removedBefore.UnixMilli())
	return tasks, err
}

// catchUpTasks fills the columns that a replica of an earlier schema leaves empty during an upgrade.
func (s *Store) catchUpTasks(ctx context.Context) error {
	ids, err := list[string](ctx, s.engine,
		`SELECT id FROM cd_tasks `+s.byIndex("cd_tasks_scope")+` WHERE scope = '' AND application <> ''`)
	if err == nil {
		err = s.execIn(ctx, ids, `UPDATE cd_tasks SET scope = application WHERE scope = '' AND id IN (?)`)
	}
	if err == nil {
		ids, err = list[string](ctx, s.engine, `SELECT id FROM cd_tasks `+s.byIndex("cd_tasks_state")+` WHERE state = ? AND outcome = ''`,
			string(apiv1.TaskFailed))
	}
	if err != nil {
		return err
	}
	return s.execIn(ctx, ids, `UPDATE cd_tasks SET outcome = ? WHERE id IN (?)`, string(apiv1.RevisionFailed))
}
