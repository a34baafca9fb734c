package store

import (
	"context"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Holder is what a replica must keep learning about a task that it runs.
type Holder struct {
	ID          string          `db:"id"`
	Attempt     int             `db:"attempt"`
	State       apiv1.TaskState `db:"state"`
	CancelledBy string          `db:"cancelled_by"`
}

// Holds reports whether l is still the task's lease.
func (h Holder) Holds(l Lease) bool { return h.Attempt == l.Attempt && h.State == apiv1.TaskRunning }

// Holders reads those tasks on the leases' own connection.
func (s *Store) Holders(ctx context.Context, ids []string) ([]Holder, error) {
	return listOn[Holder](ctx, s.leases, `SELECT id, attempt, state, cancelled_by FROM cd_tasks WHERE id IN (?)`, ids)
}

// Unlocked returns those of the tasks whose rows no transaction holds just now.
func (s *Store) Unlocked(ctx context.Context, ids []string) ([]string, error) {
	if s.skipLocked == "" {
		return ids, nil
	}
	return listOn[string](ctx, s.leases, `SELECT id FROM cd_tasks WHERE id IN (?)`+s.skipLocked, ids)
}

// Advances are tasks that have got further. Each counts as advancing until
// Credit from now.
type Advances struct {
	TaskIDs []string
	Credit  time.Duration
}

// Renew makes leases last that much longer from now, and records advances, in
// one statement on their own connection. It counts the leases that still held.
func (s *Store) Renew(ctx context.Context, leases []Lease, advances Advances, lease time.Duration) (renewed int, err error) {
	byAttempt := map[int][]string{}
	for _, l := range leases {
		byAttempt[l.Attempt] = append(byAttempt[l.Attempt], l.TaskID)
	}
	// An IN must not be empty.
	advanced := append([]string{""}, advances.TaskIDs...)
	args := []any{lease.Milliseconds(), advanced, advances.Credit.Milliseconds(), string(apiv1.TaskRunning)}
	var held []string
	for number, ids := range byAttempt {
		held = append(held, `attempt = ? AND id IN (?)`)
		args = append(args, number, ids)
	}
	// COALESCE keeps the planner on the primary key, which other writers lock first.
	query, args, err := sqlx.In(`UPDATE cd_tasks SET lease_until = `+s.now+` + ?,
		advanced_at = CASE WHEN id IN (?) THEN `+s.now+` + ? ELSE advanced_at END
		WHERE COALESCE(state, '') = ? AND (`+strings.Join(held, " OR ")+`)`, args...)
	if err != nil {
		return 0, err
	}
	err = withRetries(ctx, func(ctx context.Context) error {
		matched, err := execCounting(ctx, s.leases, query, args...)
		renewed = int(matched)
		return err
	})
	return renewed, err
}
