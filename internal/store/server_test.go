package store

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/clouddriver/clouddriver/internal/testbed"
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
	url := testbed.MySQL(t)
	// A session variable sets the server's clock for one connection.
	at := func(offset time.Duration, zone string) fixture {
		now := time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC).Add(offset)
		return openFixture(t, Options{URL: fmt.Sprintf("%s?timestamp=%d&time_zone='%s'", url, now.Unix(), zone), Log: quiet})
	}
	at(0, "-08:00").running("a")
	equal(t, at(59*time.Minute, "-01:00").claim("east"), nil)
	equal(t, at(61*time.Minute, "-11:00").claim("east").TakenOver, true)
}
