package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"
	"golang.org/x/sync/semaphore"
	_ "modernc.org/sqlite" // registers the driver

	"github.com/clouddriver/clouddriver/internal/poll"
)

// engine is a connection pool and all that differs between SQLite and MySQL.
type engine struct {
	reader, writer *sqlx.DB
	// leases is for renewing leases, and for nothing else. On SQLite it is the
	// writer, which everything else must first queue for in writes, so that a
	// renewal waits for one transaction at most.
	leases *sqlx.DB
	// writes and blobReads bound the writes, and the reads of results, in flight.
	writes, blobReads *semaphore.Weighted
	// failedWrites counts those that met an outage since Ping last saw one succeed.
	failedWrites atomic.Int64
	// indexHint is the format of a clause that names the index to use.
	indexHint string
	// byPrimaryKey is the clause that has a joined table read by its primary key.
	byPrimaryKey string
	// description names the database without its password.
	description string
	// shared says that other machines can reach the database.
	shared       bool
	folder       string
	gooseDialect goose.Dialect
	// now is SQL for the database's clock, in milliseconds.
	now string
	// onConflict starts an upsert's assignments, and incoming is how they name
	// a column of the row that was offered.
	onConflict, incoming string
	// conflictClauses holds what conflictClause has returned.
	conflictClauses sync.Map
	// comparesRows says that (a, b) > (?, ?) can seek an index.
	comparesRows bool
	// skipsRepeats says that SELECT DISTINCT seeks from one value of an index to the next.
	skipsRepeats bool
	// artifactsKey names the primary key of cd_artifacts as an index.
	artifactsKey string
	// skipLocked ends a SELECT that leaves out the rows which a transaction holds.
	skipLocked string
	// exclusively runs a migration while no other process does.
	exclusively func(context.Context, func() error) error
}

const urlForms = "use sqlite://PATH or mysql://user:password@host:port/name"

// connect opens no connection yet. A server that takes longer than replyLimit to
// answer counts as gone; 0 waits for ever.
func connect(databaseURL string, replyLimit time.Duration, log *slog.Logger) (*engine, error) {
	if path, ok := strings.CutPrefix(databaseURL, "sqlite://"); ok {
		return connectSQLite(path)
	}
	if strings.HasPrefix(databaseURL, "mysql://") {
		return connectMySQL(databaseURL, replyLimit, log)
	}
	return nil, errors.New("the database URL has an unknown scheme: " + urlForms)
}

// Close releases the connections.
func (e *engine) Close() error {
	return errors.Join(e.reader.Close(), e.writer.Close(), e.leases.Close())
}

func (e *engine) byIndex(name string) string { return fmt.Sprintf(e.indexHint, name) }

func connectSQLite(path string) (*engine, error) {
	if path == "" || path == ":memory:" {
		return nil, errors.New("the SQLite URL names no file: " + urlForms)
	}
	// The file may hold the encryption key, so it is made private.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open the SQLite database: %w", err)
	}
	if err := file.Close(); err != nil {
		return nil, err
	}
	dsn := "file:" + (&url.URL{Path: path}).EscapedPath() +
		"?_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)"
	return sqliteEngine(path, dsn)
}

func sqliteEngine(description, dsn string) (_ *engine, err error) {
	e := &engine{
		description: description, folder: "sqlite", gooseDialect: goose.DialectSQLite3,
		now:        `CAST(unixepoch('subsec') * 1000 AS INTEGER)`,
		onConflict: "ON CONFLICT DO UPDATE SET", incoming: "excluded.$1", comparesRows: true,
		writes: semaphore.NewWeighted(1), blobReads: semaphore.NewWeighted(1), indexHint: "INDEXED BY %s",
		artifactsKey: "sqlite_autoindex_cd_artifacts_1",
		// A migration is a transaction, so the loser of a race only has to look again.
		exclusively: func(ctx context.Context, migrate func() error) error {
			pauses := poll.Backoff{First: 75 * time.Millisecond, Longest: 75 * time.Millisecond}
			return poll.Retry(ctx, 5, pauses, func(error) bool { return true }, migrate)
		},
	}
	if e.reader, err = sqlx.Open("sqlite", dsn); err != nil {
		return nil, err
	}
	if e.writer, err = sqlx.Open("sqlite", dsn); err != nil {
		return nil, err
	}
	// SQLite has one writer. Waiting for it here is fair; its own wait is not.
	e.writer.SetMaxOpenConns(1)
	e.leases = e.writer
	e.reader.SetMaxOpenConns(4)
	e.reader.SetMaxIdleConns(4)
	return e, nil
}

func connectMySQL(databaseURL string, replyLimit time.Duration, log *slog.Logger) (*engine, error) {
	cfg, err := parseMySQL(databaseURL)
	if err != nil {
		return nil, err
	}
	// No context reaches a COMMIT or a ROLLBACK, so nothing else would bound them.
	cfg.ReadTimeout = cmp.Or(cfg.ReadTimeout, replyLimit)
	cfg.Logger = slog.NewLogLogger(log.Handler(), slog.LevelDebug)
	connector, err := mysql.NewConnector(cfg)
	if err != nil {
		return nil, err
	}
	pool := func(size int, setup ...string) *sqlx.DB {
		db := sqlx.NewDb(sql.OpenDB(session{connector, setup}), "mysql")
		db.SetMaxOpenConns(size)
		db.SetMaxIdleConns(size)
		db.SetConnMaxIdleTime(silenceLimit * 2 / 3)
		// After a failover, old connections lead to what is now a read-only replica.
		db.SetConnMaxLifetime(5 * time.Minute)
		return db
	}
	db := pool(24)
	// A renewal that waits for one row holds the others.
	leases := pool(1, "SET SESSION innodb_lock_wait_timeout = 1")
	return &engine{
		reader: db, writer: db, leases: leases,
		writes: semaphore.NewWeighted(20), blobReads: semaphore.NewWeighted(4), indexHint: "FORCE INDEX (%s)",
		description: cfg.Addr + "/" + cfg.DBName, shared: true, byPrimaryKey: "FORCE INDEX (PRIMARY)",
		folder: "mysql", gooseDialect: goose.DialectMySQL, skipsRepeats: true, artifactsKey: "PRIMARY",
		now:        `(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000)`,
		onConflict: "ON DUPLICATE KEY UPDATE", incoming: "VALUES($1)", skipLocked: " FOR UPDATE SKIP LOCKED",
		exclusively: func(ctx context.Context, migrate func() error) error {
			return withNamedLock(ctx, db, func() error { return withTableLock(ctx, db, log, migrate) })
		},
	}, nil
}

// parseMySQL reads the URL. Its query takes the driver's parameters, as in
// ?tls=true. No error repeats the URL, which holds a password.
func parseMySQL(databaseURL string) (*mysql.Config, error) {
	u, err := url.Parse(databaseURL)
	// A raw "/", "?" or "#" in the password moves the rest of it to where errors quote it.
	if err != nil || strings.Contains(u.EscapedPath()+u.RawQuery+u.Fragment, "@") {
		return nil, errors.New("the MySQL URL is malformed (percent-encode special characters in the password): " + urlForms)
	}
	name := strings.TrimPrefix(u.Path, "/")
	for _, part := range [][2]string{{"user", u.User.Username()}, {"host", u.Hostname()}, {"database name", name}} {
		if part[1] == "" {
			return nil, fmt.Errorf("the MySQL URL has no %s: %s", part[0], urlForms)
		}
	}
	address := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306"))
	cfg, err := mysql.ParseDSN("tcp(" + address + ")/?" + u.RawQuery)
	if err != nil {
		return nil, fmt.Errorf("the MySQL URL's parameters: %w", err)
	}
	cfg.User, cfg.DBName = u.User.Username(), name
	cfg.Passwd, _ = u.User.Password()
	cfg.Timeout = cmp.Or(cfg.Timeout, 5*time.Second)
	// One round trip for a statement instead of three.
	cfg.InterpolateParams = true
	// Fencing counts the rows that an update matched, changed or not.
	cfg.ClientFoundRows = true
	cfg.RejectReadOnly = true
	cfg.ParseTime = true
	// Ask the server, so that an oversized request is refused and not cut off.
	cfg.MaxAllowedPacket = 0
	return cfg, nil
}

// silenceLimit is how long the server keeps a connection that says nothing. A
// replica that is frozen or cut off inside a transaction closes nothing, and by
// default its locks would stay for eight hours.
const silenceLimit = 15 * time.Second

// session sets each connection up.
type session struct {
	driver.Connector
	// setup are further statements to start with.
	setup []string
}

func (c session) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	statements := []string{
		// This spares neighbouring tasks the gap locks of the default level. The
		// variable that would set it has different names in MySQL and MariaDB.
		"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
		fmt.Sprintf("SET SESSION wait_timeout = %d", silenceLimit/time.Second),
	}
	for _, statement := range append(statements, c.setup...) {
		if _, err := conn.(driver.ExecerContext).ExecContext(ctx, statement, nil); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
	}
	return conn, nil
}
