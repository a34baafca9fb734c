package store

import (
	"context"
	"database/sql"
	"math"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"
)

// Depth is how much of an account is observed.
type Depth int

// The depths. Each includes the one before.
const (
	DepthNamespaces Depth = iota + 1
	DepthAll
)

// Pace is how closely an account's rows follow its cluster.
type Pace int

// The paces. Rows that are not InStep are as of their state's AsOf.
const (
	// Halted rows have a failure, or an observer that has yet to catch up.
	Halted Pace = iota
	// InStep rows are as fresh as their observer's lease.
	InStep
	// Lagging rows have a kind that is between two watches, or that may only be listed.
	Lagging
)

// IndexLease is the right to write an account's part of the index. It lasts until
// another observer takes the account.
type IndexLease struct {
	Account string `db:"account"`
	Token   string `db:"lease"`
}

// IndexState is what an account's observer says of its rows.
type IndexState struct {
	// Server is a digest of the address that they were read from.
	Server string `db:"server"`
	// Tried is the depth for which the cluster has been asked, and Loaded that at which it has ever answered.
	Tried   Depth  `db:"tried"`
	Loaded  Depth  `db:"loaded"`
	Pace    Pace   `db:"in_step"`
	AsOf    int64  `db:"as_of"`
	Failure string `db:"failure"`
	// Limits is a summary.Limits.
	Limits Blob `db:"limits"`
}

// IndexAccount is an account that some read has needed.
type IndexAccount struct {
	IndexLease
	IndexState
	Wanted   Depth  `db:"wanted"`
	WantedAt int64  `db:"wanted_at"`
	Observer string `db:"observer"`
	// Version changes with the account's places and namespaces.
	Version int64 `db:"version"`
}

// IndexAccounts returns those of some names, or perhaps more. With no names it returns all.
func (s *Store) IndexAccounts(ctx context.Context, names ...string) ([]IndexAccount, error) {
	var where conditions
	if len(names) > 0 && len(names) <= fewAccounts {
		where.add("account IN (?)", names)
	}
	return list[IndexAccount](ctx, s.engine, `SELECT account, lease, server, tried, loaded, in_step, as_of, failure, limits,
		wanted, wanted_at, observer, version FROM cd_index_accounts`+where.String(), where.args...)
}

// WantIndexed has accounts observed from now on, to at least some depth.
func (s *Store) WantIndexed(ctx context.Context, accounts []string, depth Depth) error {
	var rows [][]any
	for _, account := range slices.Sorted(slices.Values(accounts)) {
		rows = append(rows, []any{account, depth, s.Now().UnixMilli()})
	}
	return s.transact(ctx, func(ctx context.Context, tx *sqlx.Tx) error {
		return s.upsert(ctx, tx, "cd_index_accounts (account, wanted, wanted_at)",
			"wanted_at = CASE WHEN new.wanted > wanted THEN new.wanted_at ELSE wanted_at END, "+
				"wanted = CASE WHEN new.wanted > wanted THEN new.wanted ELSE wanted END", rows)
	})
}

// Observer is a replica that observes accounts, or that did.
type Observer struct {
	ID     string `db:"id"`
	SeenAt int64  `db:"seen_at"`
	Alive  bool   `db:"alive"`
}

// Observers returns them by id.
func (s *Store) Observers(ctx context.Context) (map[string]Observer, error) {
	all, err := list[Observer](ctx, s.engine, `SELECT id, seen_at, alive_until > `+s.now+` AS alive FROM cd_index_observers`)
	byID := map[string]Observer{}
	for _, o := range all {
		byID[o.ID] = o
	}
	return byID, err
}

// KeepObserving renews all of an observer's leases for that long. A time of 0 gives them up.
func (s *Store) KeepObserving(ctx context.Context, id string, lasting time.Duration) error {
	_, err := s.exec(ctx, `INSERT INTO cd_index_observers (id, seen_at, alive_until) VALUES (?, `+s.now+`, `+s.now+` + ?)`+
		s.conflictClause("seen_at = new.seen_at, alive_until = new.alive_until"), id, lasting.Milliseconds())
	return err
}

// PassAccounts gives another observer those of some accounts that one still has. The
// zero Observer, and the empty id, stand for nobody.
func (s *Store) PassAccounts(ctx context.Context, accounts []string, from Observer, to, token string) error {
	return s.execIn(ctx, slices.Sorted(slices.Values(accounts)), `UPDATE cd_index_accounts
		SET as_of = CASE WHEN in_step = 1 AND ? > as_of THEN ? ELSE as_of END, in_step = 0, observer = ?, lease = ?
		WHERE observer = ? AND account IN (?)`, from.SeenAt, from.SeenAt, to, token, from.ID)
}

// fenceIndex updates the account's row, and holds it, if the lease still does.
func fenceIndex(ctx context.Context, db execer, l IndexLease, assignments string, args ...any) error {
	return lostIfNone(execCounting(ctx, db, `UPDATE cd_index_accounts SET `+assignments+` WHERE account = ? AND lease = ?`,
		append(args, l.Account, l.Token)...))
}

// SaveIndexState fails with ErrLeaseLost if the account has another observer.
func (s *Store) SaveIndexState(ctx context.Context, l IndexLease, state IndexState) error {
	return s.write(ctx, func(ctx context.Context) error {
		return fenceIndex(ctx, s.writer, l, `server = ?, tried = ?, loaded = ?, in_step = ?, as_of = ?, failure = ?, limits = ?`,
			state.Server, state.Tried, state.Loaded, state.Pace, state.AsOf, clipTo(state.Failure, longestReason), []byte(state.Limits))
	})
}

// ForgetIndexAccount deletes the row of an account whose other rows have gone.
func (s *Store) ForgetIndexAccount(ctx context.Context, l IndexLease) error {
	_, err := s.exec(ctx, `DELETE FROM cd_index_accounts WHERE account = ? AND lease = ?`, l.Account, l.Token)
	return err
}

// PurgeIndex deletes, a batch at a time, the history that ended before a time, and
// the observers that have stopped and have no accounts.
func (s *Store) PurgeIndex(ctx context.Context, before time.Time) error {
	for {
		var last sql.NullInt64
		err := s.get(ctx, &last, `SELECT MAX(ended_at) FROM
			(SELECT ended_at FROM cd_index_history WHERE ended_at < ? ORDER BY ended_at LIMIT ?) AS oldest`, before.UnixMilli(), batch)
		if err != nil {
			return err
		}
		if !last.Valid {
			break
		}
		if _, err := s.exec(ctx, `DELETE FROM cd_index_history WHERE ended_at <= ?`, last.Int64); err != nil {
			return err
		}
	}
	_, err := s.exec(ctx,
		`DELETE FROM cd_index_observers WHERE alive_until < `+s.now+` AND id NOT IN (SELECT observer FROM cd_index_accounts)`)
	return err
}

// notEnded is the end of a stretch of history that has not ended.
const notEnded = math.MaxInt64

// AccountsChangedSince returns those in which a task has ended since a time.
func (s *Store) AccountsChangedSince(ctx context.Context, since time.Time) ([]string, error) {
	return list[string](ctx, s.engine,
		`SELECT DISTINCT account FROM cd_tasks `+s.byIndex("cd_tasks_finished")+` WHERE finished_at > ?`, since.UnixMilli())
}
