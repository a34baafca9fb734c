package store

import (
	"context"

	"github.com/jmoiron/sqlx"

	"github.com/clouddriver/clouddriver/internal/fault"
)

// AccountChange is one entry in the log of stored accounts.
type AccountChange struct {
	// Revision is its place in the whole log, and Version among those of its name.
	Revision int64  `db:"revision"`
	Version  int64  `db:"version"`
	Name     string `db:"name"`
	User     string `db:"user_name"`
	// At is in milliseconds since 1970.
	At int64 `db:"changed_at"`
	// Definition is kept only until the next change of the account. Summary is
	// what the history shows. A deletion has neither.
	Definition []byte `db:"definition"`
	Summary    []byte `db:"summary"`
	// Unreadable says why the entry could not be decrypted.
	Unreadable error `db:"-"`
}

// ErrAccountsChanged means that another change took the revision first.
var ErrAccountsChanged = fault.New(fault.Conflict, "the accounts were changed by someone else meanwhile")

func accountLabel(name string) string { return "account " + name }

// AccountRevision returns the revision of the last change, or 0.
func (s *Store) AccountRevision(ctx context.Context) (revision int64, err error) {
	err = s.get(ctx, &revision, `SELECT COALESCE(MAX(revision), 0) FROM cd_accounts`)
	return revision, err
}

// AccountChanges returns, in order, the last change of each account that has
// changed since that revision. Their summaries are left out.
func (s *Store) AccountChanges(ctx context.Context, since int64) ([]AccountChange, error) {
	changes, err := list[AccountChange](ctx, s.engine,
		`SELECT revision, version, name, user_name, changed_at, definition FROM cd_accounts
		WHERE revision > ? AND latest = 1 ORDER BY revision`, since)
	for i, c := range changes {
		changes[i].Definition, changes[i].Unreadable = s.open(accountLabel(c.Name), c.Definition)
	}
	return changes, err
}

// AccountHistory returns an account's changes, newest first, without their definitions.
func (s *Store) AccountHistory(ctx context.Context, name string) ([]AccountChange, error) {
	changes, err := list[AccountChange](ctx, s.engine,
		`SELECT revision, version, name, user_name, changed_at, summary FROM cd_accounts WHERE name = ? ORDER BY version DESC`, name)
	for i := 0; i < len(changes) && err == nil; i++ {
		changes[i].Summary, err = s.open(accountLabel(name), changes[i].Summary)
	}
	return changes, err
}

// ChangeAccount appends c, whose Revision must be one above the last that the
// caller has seen. So whatever the caller checked is still true if it succeeds.
//
// A deletion cancels the account's tasks that have no plan yet. Only a plan names its
// cluster, so they would run on whichever account took the name next.
func (s *Store) ChangeAccount(ctx context.Context, c AccountChange) error {
	var definition, summary any
	if c.Definition != nil {
		definition = s.seal(accountLabel(c.Name), c.Definition)
	}
	if c.Summary != nil {
		summary = s.seal(accountLabel(c.Name), c.Summary)
	}
	err := s.transact(ctx, func(ctx context.Context, tx *sqlx.Tx) error {
		_, err := tx.ExecContext(ctx,
			`INSERT INTO cd_accounts (revision, name, version, latest, user_name, changed_at, definition, summary)
			VALUES (?, ?, ?, 1, ?, `+s.now+`, ?, ?)`,
			c.Revision, c.Name, c.Version, c.User, definition, summary)
		if err == nil {
			_, err = tx.ExecContext(ctx, `UPDATE cd_accounts SET latest = 0, definition = NULL WHERE name = ? AND revision < ? AND latest = 1`,
				c.Name, c.Revision)
		}
		if err == nil && c.Definition == nil {
			_, err = tx.ExecContext(ctx, `UPDATE cd_tasks SET cancelled_by = ?
				WHERE account = ? AND finished_at = 0 AND plan IS NULL AND cancelled_by = ''`, c.User, c.Name)
		}
		return err
	})
	if isDuplicate(err) {
		return ErrAccountsChanged
	}
	return err
}
