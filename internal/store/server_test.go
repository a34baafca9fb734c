package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/clouddriver/clouddriver/internal/testing/testbed"
)

// These need a server: SQLite has one writer, and this machine's clock.

func TestTheLoserOfADeadlockIsRunAgain(t *testing.T) {
	t.Parallel()
	s := openFixture(t, Options{URL: testbed.MySQL(t), Log: quiet})
	ids := []string{s.running("a").TaskID, s.running("b").TaskID}
	var runs atomic.Int32
	var holding sync.WaitGroup
	holding.Add(2)
	together(t, 2, func(i int) error {
		arrive := sync.OnceFunc(holding.Done)
		return s.transact(t.Context(), func(ctx context.Context, tx *sqlx.Tx) error {
			const count = "UPDATE cd_tasks SET step = step + 1 WHERE id = ?"
			runs.Add(1)
			_, err := tx.ExecContext(ctx, count, ids[i])
			arrive()
			if holding.Wait(); err == nil {
				_, err = tx.ExecContext(ctx, count, ids[1-i])
			}
			return err
		})
	})
	equal(t, runs.Load() > 2, true)
	equal(t, s.count("cd_tasks WHERE step = 2"), 2)
}

func TestALeaseLapsesByTheDatabasesClock(t *testing.T) {
	t.Parallel()
	database := testbed.MySQL(t)
	// A session variable sets the server's clock for one connection.
	at := func(offset time.Duration, zone string) fixture {
		now := time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC).Add(offset)
		return openFixture(t, Options{URL: fmt.Sprintf("%s?timestamp=%d&time_zone='%s'", database, now.Unix(), zone), Log: quiet})
	}
	at(0, "-08:00").running("a")
	equal(t, at(59*time.Minute, "-01:00").claim("east"), nil)
	equal(t, at(61*time.Minute, "-11:00").claim("east").Attempt, 2)
}

// Removals are purged by the database's clock, so one that bore a replica's time could go while it still counts.
func TestARemovalBearsTheDatabasesTime(t *testing.T) {
	t.Parallel()
	there := time.Date(2037, 2, 3, 4, 5, 6, 0, time.UTC)
	s := openFixture(t, Options{URL: fmt.Sprintf("%s?timestamp=%d", testbed.MySQL(t), there.Unix()), Log: quiet})
	lease, uids := s.running("a"), []string{"uid"}
	must(t, s.ProposeRemoval(t.Context(), lease, uids))
	_, err := s.Purge(t.Context(), there.Add(-time.Hour), there.Add(-time.Hour))
	must(t, err)
	final, err := s.FinalizeRemovals(t.Context(), lease, uids)
	must(t, err)
	equal(t, final, uids)
}

func TestATransactionEndsThoughTheServerHasStoppedAnswering(t *testing.T) {
	t.Parallel()
	server, err := testbed.StartMySQL(t.Context(), t.TempDir())
	must(t, err)
	t.Cleanup(server.Stop)
	database, err := server.CreateDatabase(t.Context())
	must(t, err)
	e, err := connect(database, 3*time.Second, quiet)
	must(t, err)
	t.Cleanup(func() { must(t, e.Close()) })

	// The first transaction hangs in its COMMIT, and the second in its ROLLBACK.
	refused := errors.New("refused")
	for outcome, want := range map[error]error{nil: ErrUnavailable, refused: refused} {
		var thaw func() error
		err := e.transact(t.Context(), func(ctx context.Context, _ *sqlx.Tx) (err error) {
			thaw, err = server.Freeze(ctx)
			must(t, err)
			return outcome
		})
		if thaw == nil || !errors.Is(err, want) {
			t.Fatalf("got %v, want %v from a frozen server", err, want)
		}
		must(t, thaw())
		must(t, e.transact(t.Context(), func(context.Context, *sqlx.Tx) error { return nil }))
	}
}

func TestOnlyTheMigrationUserNeedsToChangeTables(t *testing.T) {
	t.Parallel()
	admin := testbed.MySQL(t)
	e, err := connect(admin, patience, quiet)
	must(t, err)
	t.Cleanup(func() { must(t, e.Close()) })
	limited, err := url.Parse(admin)
	must(t, err)
	name := limited.Path[1:]
	limited.User = url.UserPassword(name, "rows-only")
	for _, statement := range []string{
		"CREATE USER %s@'127.0.0.1' IDENTIFIED BY 'rows-only'",
		"GRANT SELECT, INSERT, UPDATE, DELETE ON %[1]s.* TO %[1]s@'127.0.0.1'",
	} {
		_, err := e.exec(t.Context(), fmt.Sprintf(statement, name))
		must(t, err)
	}

	_, err = Open(t.Context(), Options{URL: limited.String(), Log: quiet})
	failsWith(t, err, "CREATE command denied")
	s := openFixture(t, Options{URL: limited.String(), MigrationURL: admin, Log: quiet})
	s.add(Task{ID: "a", Account: "east"}, 0)
	s.finish(Lease{"a", s.claim("east").Attempt})

	// Once the schema is current, the migration user can be left out.
	task, err := openFixture(t, Options{URL: limited.String(), Log: quiet}).Task(t.Context(), "a")
	must(t, err)
	equal(t, task.Finished(), true)
}
