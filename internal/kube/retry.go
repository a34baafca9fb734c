package kube

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/clouddriver/clouddriver/internal/fault"
)

type patienceKey struct{}

// WithPatience shortens retries under ctx, for a caller that is waiting.
func WithPatience(ctx context.Context, retryFor time.Duration) context.Context {
	return context.WithValue(ctx, patienceKey{}, retryFor)
}

// Retry runs work until it succeeds, fails for good, or has been failing for
// too long. It tries again after a conflict, a 429, a 5xx or a lost connection,
// so work must read afresh whatever it depends on.
func (c *Client) Retry(ctx context.Context, work func() error) error {
	patience, ok := ctx.Value(patienceKey{}).(time.Duration)
	if !ok {
		patience = c.opts.RetryFor
	}
	var giveUp time.Time
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		err := work()
		failed, ok := errors.AsType[*callError](err)
		if !ok || !failed.passing {
			return err
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(patience)
		}
		wait := pause/2 + rand.N(pause)
		if seconds, ok := apierrors.SuggestsClientDelay(err); ok {
			wait = max(wait, time.Duration(seconds)*time.Second)
		}
		if time.Now().Add(wait).After(giveUp) {
			return spent{err}
		}
		if err := Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// spent is an error whose retries are used up. An outer Retry leaves it alone.
type spent struct{ error }

func (s spent) Unwrap() error { return s.error }

func (s spent) As(target any) bool {
	failed, ok := target.(**callError)
	if ok {
		*failed = &callError{cause: s.error, text: s.Error()}
	}
	return ok
}

// Sleep waits for d, or returns why ctx ended first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// poll asks until done says yes, soon at first and then less often.
func poll(ctx context.Context, done func() (bool, error)) error {
	for pause := 5 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// silence tracks a run of calls that nothing answered. Once it has lasted as
// long as retries do, callers share one short probe instead of each waiting out
// a timeout, so a dead cluster's backlog fails in seconds and not in hours.
type silence struct {
	mu                  sync.Mutex
	since, last, probed time.Time
	probes              singleflight.Group
}

const (
	probeTimeout = 3 * time.Second
	probeEvery   = time.Second
)

func (s *silence) record(answered bool, started time.Time, retryFor time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if answered {
		s.since = time.Time{}
		return
	}
	if s.since.IsZero() || started.Sub(s.last) > retryFor {
		s.since = started
	}
	s.last = time.Now()
}

func (c *Client) checkReachable(ctx context.Context) error {
	s := &c.silence
	s.mu.Lock()
	since, last, probed := s.since, s.last, s.probed
	s.mu.Unlock()
	if since.IsZero() || last.Sub(since) < c.opts.RetryFor || time.Since(last) > c.opts.RetryFor {
		return nil
	}
	if time.Since(probed) > probeEvery {
		select {
		case result := <-s.probes.DoChan("", c.probe):
			if result.Err == nil {
				return nil
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return fault.New(fault.Unavailable, "its API server has not answered for %s", time.Since(since).Round(time.Second))
}

func (c *Client) probe() (any, error) {
	ctx, cancel := context.WithTimeout(context.Background(), min(probeTimeout, c.opts.Timeout))
	defer cancel()
	started := time.Now()
	err := c.rest.Get().AbsPath("/version").MaxRetries(0).Do(ctx).Error()
	answered := statusOf(err) != 0
	c.silence.record(answered, started, c.opts.RetryFor)
	if answered {
		return nil, nil
	}
	c.silence.mu.Lock()
	defer c.silence.mu.Unlock()
	c.silence.probed = time.Now()
	return nil, err
}
