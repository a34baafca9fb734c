package docker

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/safe"
)

const (
	// callerWait is how long a caller waits for a listing. Gate and Igor give up
	// on a request not much later.
	callerWait = 15 * time.Second
	// afterFailure keeps a refusing registry from being asked on every request.
	afterFailure   = 5 * time.Second
	listingTimeout = time.Hour
	// refreshFor is how long after its last request a slow listing is kept up to date.
	refreshFor = 10 * time.Minute
)

// jobs runs listings apart from the requests that asked for them: a large
// registry takes longer to list than any one caller waits.
type jobs struct {
	ctx    context.Context //nolint:containedctx // It is the lifetime of the Accounts.
	cancel context.CancelFunc
	// mu keeps start from racing with the wait in stop.
	mu      sync.Mutex
	running safe.Group
}

func newJobs() *jobs {
	j := &jobs{}
	j.ctx, j.cancel = context.WithCancel(context.Background())
	return j
}

func (j *jobs) start(job func(context.Context)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.running.Start(func() { job(j.ctx) })
}

func (j *jobs) stop() {
	j.cancel()
	j.mu.Lock()
	defer j.mu.Unlock()
	// A panic has been logged.
	_ = j.running.Wait()
}

// policy is what the memos of one account share.
type policy struct {
	jobs                 *jobs
	log                  *slog.Logger
	interval, callerWait time.Duration
}

// memo holds the last whole result of load, and runs one load at a time.
type memo[T any] struct {
	*policy
	load func(context.Context) (T, error)

	mu    sync.Mutex
	value T
	// freshUntil and usableUntil are zero until a load has succeeded.
	freshUntil, usableUntil time.Time
	err                     error
	retryAt, askedAt        time.Time
	// loading is closed when the load under way ends, and nil if there is none.
	loading chan struct{}
}

func newMemo[T any](p *policy, load func(context.Context) (T, error)) *memo[T] {
	return &memo[T]{policy: p, load: load}
}

// get returns a fresh value if it can have one in time, or else a slightly
// older one. It never returns one that is much older: another replica may have
// shown Igor a newer digest since, and the old one would count as a change.
func (m *memo[T]) get(ctx context.Context) (T, error) {
	var none T
	asked := time.Now()
	loading, due := m.claim(asked)
	if due {
		m.jobs.start(m.keepLoading)
	}
	if loading != nil {
		select {
		case <-loading:
		case <-time.After(m.callerWait):
		case <-ctx.Done():
			return none, fault.Wrap(fault.Unavailable, ctx.Err())
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case asked.Before(m.usableUntil):
		return m.value, nil
	case m.err != nil:
		return none, m.err
	}
	return none, fault.New(fault.Unavailable, "the registry is still being listed; try again shortly")
}

// claim returns what to wait for, if anything, and whether the caller must load.
// Asked is zero if no request wants it.
func (m *memo[T]) claim(asked time.Time) (loading <-chan struct{}, due bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if asked.After(m.askedAt) {
		m.askedAt = asked
	}
	now := time.Now()
	due = m.loading == nil && !now.Before(m.freshUntil) && !now.Before(m.retryAt)
	if due {
		m.loading = make(chan struct{})
	}
	return m.loading, due
}

// keepLoading loads once, and goes on if that takes longer than a caller waits.
// Otherwise a poll that comes seldom would find each result too old, and the next not ready.
func (m *memo[T]) keepLoading(ctx context.Context) {
	for due := true; due; _, due = m.claim(time.Time{}) {
		again := m.run(ctx)
		if again.IsZero() || poll.Sleep(ctx, time.Until(again)) != nil {
			return
		}
	}
}

// run loads, and returns when to do so again unasked, if ever.
func (m *memo[T]) run(ctx context.Context) (again time.Time) {
	ctx, cancel := context.WithTimeout(ctx, listingTimeout)
	defer cancel()
	began := time.Now()
	value, err := safe.Value(func() (T, error) { return m.load(ctx) })
	if err != nil && m.jobs.ctx.Err() == nil {
		m.log.WarnContext(ctx, "cannot list the registry", "error", err)
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	m.err = err
	if err != nil {
		m.retryAt = now.Add(min(m.interval, afterFailure))
	} else {
		m.value = value
		// Counted from the start, so that a poll at the same interval always
		// finds it stale. A slow listing still leaves the registry a rest.
		took := now.Sub(began)
		m.freshUntil = now.Add(max(m.interval-took, m.interval/2))
		m.usableUntil = now.Add(2 * (m.interval + took))
		if took >= m.callerWait && now.Sub(m.askedAt) < refreshFor {
			again = m.freshUntil
		}
	}
	close(m.loading)
	m.loading = nil
	return again
}
