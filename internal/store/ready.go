package store

import (
	"context"
	"crypto/rand"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/jmoiron/sqlx"
	sqlitecodes "modernc.org/sqlite/lib"
)

// mysqlFull are the server's ways to say that a table, a log or a temporary file
// has no room.
var mysqlFull = []uint16{3, 1021, 1030, 1114, 1598, 3675}

func isFull(err error) bool {
	return hasCode(err, mysqlFull, sqlitecodes.SQLITE_FULL, sqlitecodes.SQLITE_IOERR_WRITE, sqlitecodes.SQLITE_IOERR_SHMSIZE)
}

// Ping reports whether the database answers and, unless the store is read-only,
// takes writes. It tries one only if the server says that it is read-only, or a
// write has failed since the last trial.
func (s *Store) Ping(ctx context.Context) error {
	var n int
	if err := s.get(ctx, &n, `SELECT COUNT(*) FROM cd_settings`); err != nil || s.readOnly {
		return err
	}
	failures := s.failedWrites.Load()
	if failures == 0 && s.readOnlySetting(ctx) == "" {
		return nil
	}
	// Some users may write to a read-only server, so only a trial tells.
	if err := s.tryWrite(ctx); err != nil {
		return err
	}
	s.failedWrites.CompareAndSwap(failures, 0)
	return nil
}

// tryWrite adds a row to the table that grows, and removes it before anyone can see it.
func (s *Store) tryWrite(ctx context.Context) error {
	// It is too large for the gaps in pages that a full disk still has.
	padding := make([]byte, 256<<10)
	id := rand.Text()
	return s.transact(ctx, func(ctx context.Context, tx *sqlx.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO cd_tasks (id, request_id, operation, account, application, user_name,
			state, attempt, owner, step, created_at, finished_at, request) VALUES (?, ?, '', '', '', '', '', 0, '', 0, 0, 1, ?)`,
			id, id, padding)
		if err == nil {
			_, err = tx.ExecContext(ctx, `DELETE FROM cd_tasks WHERE id = ?`, id)
		}
		return err
	})
}

// readOnlySetting names the server's variable that forbids writes, if one is known to.
func (e *engine) readOnlySetting(ctx context.Context) string {
	if !e.shared {
		return ""
	}
	var name, value string
	err := e.reader.QueryRowContext(ctx, `SHOW VARIABLES WHERE Value <> 'OFF' AND Variable_name IN
		('read_only', 'innodb_read_only', 'transaction_read_only', 'tx_read_only')`).Scan(&name, &value)
	if err != nil {
		return ""
	}
	return name
}

// explainWrite names the cause of a failed write where the error itself does not.
func (e *engine) explainWrite(ctx context.Context, err error) error {
	if isFull(err) {
		return fmt.Errorf("%w; its disk may be full", err)
	}
	// The driver drops a connection to a read-only server, and says only that.
	if !errors.Is(err, driver.ErrBadConn) {
		return err
	}
	if setting := e.readOnlySetting(ctx); setting != "" {
		return fmt.Errorf("%w: its server is read-only (%s is on); connect to the primary", ErrUnavailable, setting)
	}
	return err
}
