package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jmoiron/sqlx"
	"modernc.org/sqlite"
	sqlitecodes "modernc.org/sqlite/lib"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/poll"
)

// ErrUnavailable is in the chain of every error that the database's absence
// caused. A write that fails with it may still have been committed.
var ErrUnavailable = fault.New(fault.Unavailable, "the database is unavailable")

const (
	// batch bounds the rows of one statement, below both engines' limits.
	batch = 500
	// patience bounds one statement or transaction, so that a database which has
	// stopped answering gives errors and not a pile of waiting callers.
	patience = 30 * time.Second

	mysqlDuplicate      = 1062
	mysqlSyntax         = 1064
	mysqlUnknownError   = 1105
	mysqlPacketTooLarge = 1153
	mysqlLockTimeout    = 1205
	mysqlDeadlock       = 1213
	mysqlNotSupported   = 1235
)

// mysqlOutages are the server's ways to say that it is starting, stopping,
// out of connections, read-only or cut off from its Galera cluster.
var mysqlOutages = []uint16{1040, 1047, 1053, 1158, 1159, 1160, 1161, 1203, 1290, 1317, 1836, 1927, 3169, 4031}

func hasCode(err error, mysqlCodes []uint16, sqliteCodes ...int) bool {
	if e, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return slices.Contains(mysqlCodes, e.Number)
	}
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && slices.Contains(sqliteCodes, e.Code())
}

func isDuplicate(err error) bool {
	return hasCode(err, []uint16{mysqlDuplicate}, sqlitecodes.SQLITE_CONSTRAINT_UNIQUE, sqlitecodes.SQLITE_CONSTRAINT_PRIMARYKEY)
}

func isContention(err error) bool {
	return hasCode(err, []uint16{mysqlDeadlock, mysqlLockTimeout}, sqlitecodes.SQLITE_BUSY)
}

func isOutage(err error) bool {
	_, network := errors.AsType[net.Error](err)
	return network || isContention(err) || isFull(err) || hasCode(err, mysqlOutages, sqlitecodes.SQLITE_READONLY) ||
		errors.Is(err, driver.ErrBadConn) || errors.Is(err, mysql.ErrInvalidConn) ||
		// A server that hangs up may say why out of turn, or stop in mid-packet.
		errors.Is(err, mysql.ErrPktSync) || errors.Is(err, mysql.ErrMalformPkt) ||
		errors.Is(err, sql.ErrConnDone) || errors.Is(err, sql.ErrTxDone)
}

// withRetries runs work, again after a deadlock, and gives its error a code.
func withRetries(ctx context.Context, work func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	pauses := poll.Backoff{First: 4 * time.Millisecond, Longest: 40 * time.Millisecond}
	err := poll.Retry(bounded, 10, pauses, isContention, func() error { return work(bounded) })
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, mysql.ErrPktTooLarge) || hasCode(err, []uint16{mysqlPacketTooLarge}):
		return fault.New(fault.TooLarge, "the request is larger than the database's max_allowed_packet")
	case isOutage(err):
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return err
}

func (e *engine) get(ctx context.Context, dest any, query string, args ...any) error {
	return withRetries(ctx, func(ctx context.Context) error { return e.reader.GetContext(ctx, dest, query, args...) })
}

// list runs a query in which a slice argument stands for the items of an IN.
func list[T any](ctx context.Context, e *engine, query string, args ...any) ([]T, error) {
	return listOn[T](ctx, e.reader, query, args...)
}

func listOn[T any](ctx context.Context, db *sqlx.DB, query string, args ...any) ([]T, error) {
	query, args, err := sqlx.In(query, args...)
	if err != nil {
		return nil, err
	}
	var rows []T
	err = withRetries(ctx, func(ctx context.Context) error {
		rows = nil
		return db.SelectContext(ctx, &rows, query, args...)
	})
	return rows, err
}

// listIn is list for a query whose last argument is an IN of any length.
func listIn[T any](ctx context.Context, e *engine, items []string, query string, args ...any) ([]T, error) {
	var all []T
	for chunk := range slices.Chunk(items, batch) {
		rows, err := list[T](ctx, e, query, append(slices.Clip(args), chunk)...)
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, nil
}

// listAny is list for a query that ends in WHERE, and selects the rows that match a clause
// with any one of some sets of arguments. Either engine makes one seek for each.
func listAny[T any](ctx context.Context, e *engine, query, clause string, keys [][]any) ([]T, error) {
	const keysAtOnce = 50
	var all []T
	for chunk := range slices.Chunk(keys, keysAtOnce) {
		rows, err := list[T](ctx, e, query+clause+strings.Repeat(" OR "+clause, len(chunk)-1), slices.Concat(chunk...)...)
		if err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, nil
}

// write is withRetries for work that uses the writer.
func (e *engine) write(ctx context.Context, work func(context.Context) error) error {
	err := withRetries(ctx, func(ctx context.Context) error {
		if err := e.writes.Acquire(ctx, 1); err != nil {
			return err
		}
		defer e.writes.Release(1)
		return work(ctx)
	})
	if !errors.Is(err, ErrUnavailable) || isContention(err) {
		return err
	}
	e.failedWrites.Add(1)
	return e.explainWrite(ctx, err)
}

// exec runs one statement as its own transaction, and counts the rows it matched.
func (e *engine) exec(ctx context.Context, query string, args ...any) (matched int64, err error) {
	err = e.write(ctx, func(ctx context.Context) error {
		matched, err = execCounting(ctx, e.writer, query, args...)
		return err
	})
	return matched, err
}

// execIn is exec for a statement whose last argument is an IN of any length.
func (e *engine) execIn(ctx context.Context, items []string, statement string, args ...any) error {
	for chunk := range slices.Chunk(items, batch) {
		query, args, err := sqlx.In(statement, append(slices.Clip(args), chunk)...)
		if err == nil {
			_, err = e.exec(ctx, query, args...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// execInTx is execIn within a transaction.
func execInTx(ctx context.Context, tx *sqlx.Tx, items []string, statement string, args ...any) error {
	for chunk := range slices.Chunk(items, batch) {
		query, args, err := sqlx.In(statement, append(slices.Clip(args), chunk)...)
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, query, args...); err != nil {
			return err
		}
	}
	return nil
}

// deleteEach runs statements on the ids that a query with one argument finds, a batch at a time, and counts those.
func (e *engine) deleteEach(ctx context.Context, query string, arg any, statements ...string) (count int64, err error) {
	for {
		ids, err := list[string](ctx, e, query+` LIMIT ?`, arg, batch)
		if err != nil {
			return count, err
		}
		for _, statement := range statements {
			if err := e.execIn(ctx, ids, statement); err != nil {
				return count, err
			}
		}
		count += int64(len(ids))
		if len(ids) < batch {
			return count, nil
		}
	}
}

// execer is a pool or a transaction.
type execer interface {
	sqlx.ExecerContext
	sqlx.PreparerContext
}

func execCounting(ctx context.Context, db execer, query string, args ...any) (int64, error) {
	exec := db.ExecContext
	if slices.ContainsFunc(args, isLargeBlob) {
		// Written into the statement's text, the blob would be copied four times.
		prepared, err := db.PrepareContext(ctx, query)
		if err != nil {
			return 0, err
		}
		defer func() { _ = prepared.Close() }()
		exec = func(ctx context.Context, _ string, args ...any) (sql.Result, error) {
			return prepared.ExecContext(ctx, args...)
		}
	}
	result, err := exec(ctx, query, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func isLargeBlob(arg any) bool {
	blob, _ := arg.([]byte)
	return len(blob) > 1<<20
}

// transact commits all of work or none of it. Work may be run more than once.
func (e *engine) transact(ctx context.Context, work func(context.Context, *sqlx.Tx) error) error {
	return e.write(ctx, func(ctx context.Context) error {
		tx, err := e.writer.BeginTxx(ctx, nil)
		if err != nil {
			return err
		}
		if err := work(ctx, tx); err != nil {
			// A rollback that fails has lost its connection, which rolls back too.
			_ = tx.Rollback()
			return err
		}
		return tx.Commit()
	})
}

var incomingColumn = regexp.MustCompile(`new\.(\w+)`)

// upsert inserts rows into "table (columns)". Where a key exists it makes the
// assignments, in which new.column is the offered value. MySQL makes them from
// left to right and SQLite all at once, so assign a tested column last.
func (e *engine) upsert(ctx context.Context, tx *sqlx.Tx, into, assignments string, rows [][]any) error {
	if len(rows) == 0 {
		return nil
	}
	return insert(ctx, tx, into, e.conflictClause(assignments), rows)
}

// conflictClause spells an upsert's assignments for the engine, once for each text.
func (e *engine) conflictClause(assignments string) string {
	if clause, ok := e.conflictClauses.Load(assignments); ok {
		return clause.(string)
	}
	clause := " " + e.onConflict + " " + incomingColumn.ReplaceAllString(assignments, e.incoming)
	e.conflictClauses.Store(assignments, clause)
	return clause
}

func insert(ctx context.Context, tx *sqlx.Tx, into, suffix string, rows [][]any) error {
	for chunk := range slices.Chunk(rows, batch) {
		row := "(?" + strings.Repeat(", ?", len(chunk[0])-1) + ")"
		query := "INSERT INTO " + into + " VALUES " + row + strings.Repeat(", "+row, len(chunk)-1) + suffix
		if _, err := tx.ExecContext(ctx, query, slices.Concat(chunk...)...); err != nil {
			return err
		}
	}
	return nil
}
