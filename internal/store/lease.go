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

// lostIfNone takes the result of an update whose condition is a lease.
func lostIfNone(matched int64, err error) error {
	if err == nil && matched == 0 {
		return ErrLeaseLost
	}
	return err
}

// fenced updates the task's row if the lease still holds it.
func fenced(ctx context.Context, db execer, l Lease, assignments string, args ...any) error {
	return lostIfNone(execCounting(ctx, db, `UPDATE cd_tasks SET `+assignments+` WHERE id = ? AND attempt = ? AND state = ?`,
		append(args, l.TaskID, l.Attempt, string(apiv1.TaskRunning))...))
}

func (s *Store) update(ctx context.Context, l Lease, assignments string, args ...any) error {
	return s.write(ctx, func(ctx context.Context) error { return fenced(ctx, s.writer, l, assignments, args...) })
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

// Release puts the task back in the queue, with its plan.
func (s *Store) Release(ctx context.Context, l Lease) error {
	return s.update(ctx, l, `state = ?, lease_until = 0, advanced_at = `+s.now, string(apiv1.TaskQueued))
}

// SaveProgress stores what a later attempt must know about writes in flight.
func (s *Store) SaveProgress(ctx context.Context, l Lease, progress []byte) error {
	return s.update(ctx, l, `progress = ?`, progress)
}

// SaveReport shows other replicas how far the task has got.
func (s *Store) SaveReport(ctx context.Context, l Lease, report Blob) error {
	return s.update(ctx, l, `report = ?`, []byte(report))
}

// SavePlan stores a plan, which it overwrites in memory, and adds pins. If
// replacing is set they become the task's only ones. It fails with ErrReserved,
// and changes nothing, if another task has reserved one's name.
func (s *Store) SavePlan(ctx context.Context, l Lease, plan Blob, pins []Pin, replacing bool) error {
	sealed := s.keys.SealInPlace("plan "+l.TaskID, plan)
	if len(pins) == 0 && !replacing {
		return s.update(ctx, l, `plan = ?`, sealed)
	}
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

// Outcome is what operations reported and returned. It holds nothing secret.
type Outcome struct {
	Report  Blob `db:"report"`
	Results Blob `db:"results"`
}

// Ending is all that one operation leaves in the store.
type Ending struct {
	// State stays TaskRunning if the request has another operation. Outcome is
	// then this operation's alone, and otherwise the whole task's.
	State apiv1.TaskState
	Outcome
	// Step counts the operations before this one.
	Step        int
	At          time.Time
	Versions    []Version
	Deployments []Deployment
	Revisions   []*NewRevision
	// Scope, if set, replaces the task's when it ends.
	Scope string
	// Unpinned spares a statement for a task that is known to have no pins.
	Unpinned bool
}

// verdict is the task's outcome as far as this operation tells.
func (e Ending) verdict() (outcome apiv1.RevisionOutcome) {
	if e.State == apiv1.TaskFailed {
		return apiv1.RevisionFailed
	}
	for _, r := range e.Revisions {
		outcome = WorstOutcome(outcome, r.Outcome)
	}
	return outcome
}

// finishing takes a task's last state, its outcome, the time, its report and its results.
const finishing = `state = ?, outcome = ?, finished_at = ?, report = ?, results = ?,
	request = NULL, plan = NULL, progress = NULL, lease_until = NULL`

// End records an operation's ending, and drops its plan and pins, all at once.
// When the task ends with it, the request is erased too.
func (s *Store) End(ctx context.Context, l Lease, e Ending) error {
	pieces, err := s.piecesOf(ctx, e.Results)
	if err != nil {
		return err
	}
	manifests := make([][]byte, len(e.Revisions))
	for i, r := range e.Revisions {
		if manifests[i], err = s.sealManifests(ctx, r); err != nil {
			return err
		}
	}
	standIn := split{e.Step, len(pieces)}
	if pieces != nil {
		e.Results = standIn.blob()
	}
	last := e.State != apiv1.TaskRunning
	assignments := `step = step + 1, scope = COALESCE(NULLIF(?, ''), scope), ` + finishing
	args := []any{e.Scope, string(e.State), string(e.verdict()), e.At.UnixMilli(), []byte(e.Report), []byte(e.Results)}
	if !last {
		// A replica of schema 2 cannot resume a later operation without a report.
		assignments = `step = step + 1, plan = NULL, progress = NULL, report = COALESCE(report, ?)`
		args = []any{[]byte("{}")}
	}
	hasRows := pieces != nil || len(e.Versions) > 0 || len(e.Deployments) > 0 || len(e.Revisions) > 0
	if last && e.Step == 0 && e.Unpinned && !hasRows {
		return s.update(ctx, l, assignments, args...)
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
		for i, r := range e.Revisions {
			if err := addRevision(ctx, tx, r); err != nil {
				return err
			}
			if err := s.saveManifests(ctx, tx, r.Manifests, manifests[i]); err != nil {
				return err
			}
		}
		if !e.Unpinned {
			if err := dropPins(ctx, tx, l); err != nil {
				return err
			}
		}
		var err error
		switch {
		case !last:
			err = addStep(ctx, tx, l, e)
		case e.Step > 0:
			if err = dropSteps(ctx, tx, l); err == nil {
				err = updateOutcome(ctx, tx, l.TaskID)
			}
		}
		if err != nil {
			return err
		}
		return addPieces(ctx, tx, l, standIn, pieces)
	})
}

func addStep(ctx context.Context, tx *sqlx.Tx, l Lease, e Ending) error {
	_, err := execCounting(ctx, tx, `INSERT INTO cd_task_steps (task_id, step, report, results) VALUES (?, ?, ?, ?)`,
		l.TaskID, e.Step, []byte(e.Report), []byte(e.Results))
	return err
}

func dropSteps(ctx context.Context, tx *sqlx.Tx, l Lease) error {
	_, err := tx.ExecContext(ctx, `DELETE FROM cd_task_steps WHERE task_id = ?`, l.TaskID)
	return err
}
