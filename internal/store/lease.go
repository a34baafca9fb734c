package store

import (
	"context"
	"errors"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// ErrLeaseLost says that the task has ended or has a later attempt.
var ErrLeaseLost = errors.New("the task's lease is lost")

// Lease is the right to work on a task. It lapses by the database's clock, and
// ends for good when another attempt claims the task.
type Lease struct {
	TaskID  string
	Attempt int
}

// Work is a claimed task with what earlier attempts left for the next.
type Work struct {
	Task
	// Step counts the request's operations that are done.
	Step     int    `db:"step"`
	Request  []byte `db:"request"`
	Plan     []byte `db:"plan"`
	Progress []byte `db:"progress"`
	// TakenOver says that the previous attempt's lease ran out.
	TakenOver bool `db:"-"`
	// Unreadable is why the stored request or plan could not be opened.
	Unreadable error `db:"-"`
}

// Claim takes the account's oldest task that is queued or whose lease has run
// out. It returns nil if there is none.
func (s *Store) Claim(ctx context.Context, account, owner string, lease time.Duration) (*Work, error) {
	type candidate struct {
		ID      string          `db:"id"`
		Attempt int             `db:"attempt"`
		State   apiv1.TaskState `db:"state"`
	}
	for {
		// COALESCE keeps the planner off the index of all the account's tasks.
		candidates, err := list[candidate](ctx, s.engine, `SELECT id, attempt, state FROM cd_tasks
			WHERE lease_until < `+s.now+` AND COALESCE(account, '') = ? ORDER BY created_at, id LIMIT 32`, account)
		if err != nil || len(candidates) == 0 {
			return nil, err
		}
		tried := false
		for _, c := range candidates {
			if c.State == apiv1.TaskRunning {
				// Its owner may have frozen with the row locked. Waiting for that would
				// use up the connections that other tasks renew their leases with.
				free, err := list[string](ctx, s.engine, `SELECT id FROM cd_tasks WHERE id = ?`+s.skipLocked, c.ID)
				if err != nil {
					return nil, err
				}
				if len(free) == 0 {
					continue
				}
			}
			tried = true
			won, err := s.exec(ctx, `UPDATE cd_tasks SET state = ?, attempt = attempt + 1, owner = ?, lease_until = `+s.now+` + ?
				WHERE id = ? AND attempt = ? AND lease_until < `+s.now,
				string(apiv1.TaskRunning), owner, lease.Milliseconds(), c.ID, c.Attempt)
			if err != nil {
				return nil, err
			}
			if won == 1 {
				return s.loadWork(ctx, Lease{c.ID, c.Attempt + 1}, c.State == apiv1.TaskRunning)
			}
		}
		if !tried {
			return nil, nil
		}
	}
}

func (s *Store) loadWork(ctx context.Context, l Lease, takenOver bool) (*Work, error) {
	w := &Work{TakenOver: takenOver}
	err := s.get(ctx, w, `SELECT `+taskColumns+`, results, step, request, plan, progress FROM cd_tasks WHERE id = ?`, l.TaskID)
	if err != nil {
		return nil, err
	}
	if w.Attempt != l.Attempt {
		return nil, ErrLeaseLost
	}
	var requestErr, planErr error
	w.Request, requestErr = s.open("request "+w.ID, w.Request)
	w.Plan, planErr = s.open("plan "+w.ID, w.Plan)
	w.Unreadable = errors.Join(requestErr, planErr, w.unpack())
	return w, nil
}

// fenced updates the task's row if the lease still holds it.
func fenced(ctx context.Context, db sqlx.ExecerContext, l Lease, assignments string, args ...any) error {
	matched, err := execCounting(ctx, db, `UPDATE cd_tasks SET `+assignments+` WHERE id = ? AND attempt = ? AND state = ?`,
		append(args, l.TaskID, l.Attempt, string(apiv1.TaskRunning))...)
	if err == nil && matched == 0 {
		return ErrLeaseLost
	}
	return err
}

func (s *Store) update(ctx context.Context, l Lease, assignments string, args ...any) error {
	return attempt(ctx, func(ctx context.Context) error { return fenced(ctx, s.writer, l, assignments, args...) })
}

// underLease runs work in a transaction that holds the task's row.
func (s *Store) underLease(ctx context.Context, l Lease, work func(context.Context, *sqlx.Tx) error) error {
	return s.transact(ctx, func(ctx context.Context, tx *sqlx.Tx) error {
		if err := fenced(ctx, tx, l, `step = step`); err != nil {
			return err
		}
		return work(ctx, tx)
	})
}

// Renew makes the lease last that much longer from now.
func (s *Store) Renew(ctx context.Context, l Lease, lease time.Duration) error {
	return s.update(ctx, l, `lease_until = `+s.now+` + ?`, lease.Milliseconds())
}

// Release puts the task back in the queue, with its plan.
func (s *Store) Release(ctx context.Context, l Lease) error {
	return s.update(ctx, l, `state = ?, lease_until = 0`, string(apiv1.TaskQueued))
}

// SaveProgress stores what a later attempt must know about writes in flight.
func (s *Store) SaveProgress(ctx context.Context, l Lease, progress []byte) error {
	return s.update(ctx, l, `progress = ?`, progress)
}

// SavePlan stores a plan and makes pins the task's only ones. It fails with
// ErrReserved, and changes nothing, if another task has reserved one's name.
func (s *Store) SavePlan(ctx context.Context, l Lease, plan []byte, pins []Pin, replacing bool) error {
	sealed := s.seal("plan "+l.TaskID, plan)
	return s.transact(ctx, func(ctx context.Context, tx *sqlx.Tx) error {
		if err := fenced(ctx, tx, l, `plan = ?`, sealed); err != nil {
			return err
		}
		if replacing {
			if err := dropPins(ctx, tx, l); err != nil {
				return err
			}
		}
		return addPins(ctx, tx, l, pins)
	})
}

// Ending is all that one operation leaves in the store.
type Ending struct {
	// State stays TaskRunning if the request has another operation.
	State           apiv1.TaskState
	At              time.Time
	Report, Results []byte
	Versions        []Version
	Deployments     []Deployment
}

// End records an operation's ending, and drops its plan and pins, all at once.
// When the task ends with it, the request is erased too.
func (s *Store) End(ctx context.Context, l Lease, e Ending) error {
	assignments := `plan = NULL, progress = NULL, step = step + 1, report = ?, results = ?`
	args := []any{pack(e.Report), pack(e.Results)}
	if e.State != apiv1.TaskRunning {
		assignments += `, request = NULL, lease_until = NULL, state = ?, finished_at = ?`
		args = append(args, string(e.State), e.At.UnixMilli())
	}
	return s.transact(ctx, func(ctx context.Context, tx *sqlx.Tx) error {
		if err := fenced(ctx, tx, l, assignments, args...); err != nil {
			return err
		}
		if err := s.saveVersions(ctx, tx, e.Versions); err != nil {
			return err
		}
		if err := s.saveDeployments(ctx, tx, e.Deployments); err != nil {
			return err
		}
		return dropPins(ctx, tx, l)
	})
}
