package store

import (
	"context"
	"errors"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Candidate is a task that is queued, or whose lease has run out.
type Candidate struct {
	ID          string          `db:"id"`
	Account     string          `db:"account"`
	State       apiv1.TaskState `db:"state"`
	Attempt     int             `db:"attempt"`
	CreatedAt   int64           `db:"created_at"`
	CancelledBy string          `db:"cancelled_by"`
	Size        int64           `db:"size"`
	// Crashes counts the replicas that died with it, the last holder included.
	Crashes int `db:"crashes"`
	// FreeSince is when it could first have been claimed.
	FreeSince int64 `db:"free_since"`
}

// crashesAtClaim counts a lease that has run out as a crash. See Survived.
const crashesAtClaim = `crashes + CASE WHEN lease_until > 0 THEN 1 ELSE 0 END`

// Candidates returns the tasks that no worker holds, in no order.
func (s *Store) Candidates(ctx context.Context) ([]Candidate, error) {
	return list[Candidate](ctx, s.engine, `SELECT id, account, state, attempt, created_at, cancelled_by, size,
		`+crashesAtClaim+` AS crashes, CASE WHEN lease_until > 0 THEN lease_until ELSE advanced_at END AS free_since
		FROM cd_tasks `+s.byIndex("cd_tasks_lease")+` WHERE lease_until < `+s.now)
}

// Work is a claimed task with what earlier attempts left for the next.
type Work struct {
	Task
	// Step counts the request's operations that are done, and Done is what they left.
	Step     int       `db:"step"`
	Done     []Outcome `db:"-"`
	Request  []byte    `db:"request"`
	Plan     Blob      `db:"plan"`
	Progress []byte    `db:"progress"`
	// Unreadable is why the stored request or plan could not be opened.
	Unreadable error `db:"-"`
}

// Claim starts the attempt after the candidate's last. It fails with
// ErrLeaseLost if another replica was first.
func (s *Store) Claim(ctx context.Context, c Candidate, owner string, lease time.Duration) (Lease, error) {
	if err := s.checkUnlocked(ctx, c); err != nil {
		return Lease{}, err
	}
	err := lostIfNone(s.exec(ctx, `UPDATE cd_tasks SET crashes = `+crashesAtClaim+`, state = ?, attempt = attempt + 1, owner = ?,
		advanced_at = `+s.now+`, lease_until = `+s.now+` + ? WHERE id = ? AND attempt = ? AND lease_until < `+s.now,
		string(apiv1.TaskRunning), owner, lease.Milliseconds(), c.ID, c.Attempt))
	return Lease{c.ID, c.Attempt + 1}, err
}

// checkUnlocked fails with ErrLeaseLost if the task's last holder has frozen with
// the row locked. Waiting for that would use up workers and connections.
func (s *Store) checkUnlocked(ctx context.Context, c Candidate) error {
	if c.State != apiv1.TaskRunning {
		return nil
	}
	free, err := list[string](ctx, s.engine, `SELECT id FROM cd_tasks WHERE id = ?`+s.skipLocked, c.ID)
	if err == nil && len(free) == 0 {
		return ErrLeaseLost
	}
	return err
}

// Load returns the work of a claimed task.
func (s *Store) Load(ctx context.Context, l Lease) (*Work, error) {
	w := &Work{}
	err := s.get(ctx, w, `SELECT `+taskColumns+`, writes, hidden, step, request, plan, progress FROM cd_tasks WHERE id = ?`, l.TaskID)
	if err != nil {
		return nil, err
	}
	if w.Attempt != l.Attempt || w.Finished() {
		return nil, ErrLeaseLost
	}
	var requestErr, planErr error
	w.Request, requestErr = s.open("request "+w.ID, w.Request)
	w.Plan, planErr = s.decrypt("plan "+w.ID, w.Plan)
	w.Unreadable = errors.Join(requestErr, planErr)
	if w.Step > 0 {
		w.Done, err = s.outcomes(ctx, l)
	}
	return w, err
}

// outcomes returns what the task's finished operations left. Schema 2 kept all
// of that in the task's own row, from where it is moved first.
func (s *Store) outcomes(ctx context.Context, l Lease) (done []Outcome, err error) {
	err = s.underLease(ctx, l, func(ctx context.Context, tx *sqlx.Tx) error {
		moved, err := execCounting(ctx, tx, `INSERT INTO cd_task_steps (task_id, step, report, results)
			SELECT id, step - 1, report, results FROM cd_tasks WHERE id = ? AND results IS NOT NULL`, l.TaskID)
		if err == nil && moved > 0 {
			err = fenced(ctx, tx, l, `results = NULL`)
		}
		if err != nil {
			return err
		}
		done = nil
		return tx.SelectContext(ctx, &done, `SELECT report, results FROM cd_task_steps
			WHERE task_id = ? AND step >= 0 ORDER BY step`, l.TaskID)
	})
	if err != nil {
		return nil, err
	}
	return done, s.joinPieces(ctx, l.TaskID, done)
}

// Survived says that the holder of a lease lost it and lived, as in an outage or
// a freeze. That takes back the crash which the next claim counts, or has counted.
func (s *Store) Survived(ctx context.Context, l Lease) error {
	_, err := s.exec(ctx, `UPDATE cd_tasks SET crashes = crashes - 1, survived = ? WHERE id = ? AND survived < ? AND finished_at = 0`,
		l.Attempt, l.TaskID, l.Attempt)
	return err
}

// Abandon fails a candidate without running it. It returns ErrLeaseLost if the
// task has been claimed meanwhile.
func (s *Store) Abandon(ctx context.Context, c Candidate, at time.Time, o Outcome) error {
	if err := s.checkUnlocked(ctx, c); err != nil {
		return err
	}
	return s.transact(ctx, func(ctx context.Context, tx *sqlx.Tx) error {
		err := lostIfNone(execCounting(ctx, tx, `UPDATE cd_tasks SET `+finishing+` WHERE id = ? AND attempt = ? AND lease_until < `+s.now,
			string(apiv1.TaskFailed), string(apiv1.RevisionFailed), at.UnixMilli(), []byte(o.Report), []byte(o.Results), c.ID, c.Attempt))
		if err != nil {
			return err
		}
		l := Lease{c.ID, c.Attempt}
		if err := dropPins(ctx, tx, l); err != nil {
			return err
		}
		return dropSteps(ctx, tx, l)
	})
}
