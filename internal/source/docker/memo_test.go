package docker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// counted is a memo of how many loads there have been, on synctest's clock.
type counted struct {
	*memo[int32]
	loads  atomic.Int32
	broken atomic.Bool
}

func newCounted(t *testing.T, takes time.Duration) *counted {
	t.Helper()
	p := &policy{jobs: newJobs(), log: slog.New(slog.DiscardHandler), interval: 30 * time.Second, callerWait: callerWait}
	t.Cleanup(p.jobs.stop)
	c := &counted{}
	c.memo = newMemo(p, func(ctx context.Context) (int32, error) {
		n := c.loads.Add(1)
		select {
		case <-time.After(takes):
		case <-ctx.Done():
		}
		if c.broken.Load() {
			return 0, errors.New("outage")
		}
		return n, nil
	})
	return c
}

func (c *counted) want(t *testing.T, after time.Duration, want string) {
	t.Helper()
	time.Sleep(after)
	n, err := c.get(t.Context())
	got := fmt.Sprint("load ", n)
	if err != nil {
		got = err.Error()
	}
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAListingIsReusedForItsInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCounted(t, time.Second)
		c.want(t, 0, "load 1")
		c.want(t, 20*time.Second, "load 1")
		c.want(t, 9*time.Second, "load 2")
		c.want(t, time.Hour, "load 3")
	})
}

func TestASlowListingOutlivesItsCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCounted(t, 2*time.Minute)
		c.want(t, 0, "still being listed")
		c.want(t, time.Minute, "still being listed")
		c.want(t, 20*time.Second, "load 1")
		c.want(t, time.Minute, "load 1")
		c.want(t, 110*time.Second, "load 2")
		c.want(t, time.Hour, "still being listed")
	})
}

func TestAnOutageIsBridgedOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCounted(t, time.Second)
		c.want(t, 0, "load 1")
		c.broken.Store(true)
		c.want(t, 40*time.Second, "load 1")
		c.want(t, 40*time.Second, "outage")
		c.broken.Store(false)
		c.want(t, time.Second, "outage")
		c.want(t, afterFailure, "load 4")
	})
}

func TestASlowListingIsReadyForAPollThatComesSeldom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCounted(t, 16*time.Second)
		c.want(t, 0, "still being listed")
		for range 10 {
			c.want(t, 2*time.Minute, "load ")
		}
		time.Sleep(refreshFor + time.Minute)
		loads := c.loads.Load()
		time.Sleep(time.Hour)
		if c.loads.Load() != loads {
			t.Error("the registry is still being listed, and nobody has asked")
		}
	})
}
