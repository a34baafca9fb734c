package kube

import (
	"context"
	"sync"
	"time"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/safe"
)

// silence tracks a run of calls that nothing answered. Once it has lasted as
// long as retries do, callers share one short probe instead of each waiting out
// a timeout, so a dead cluster's backlog fails in seconds and not in hours.
type silence struct {
	mu                  sync.Mutex
	since, last, probed time.Time
	// cause is why the last call got no answer.
	cause  error
	probes safe.Flight[bool]
}

const (
	probeTimeout = 3 * time.Second
	probeEvery   = time.Second
)

func (s *silence) record(answered bool, cause error, started time.Time, retryFor time.Duration) {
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
	s.cause = cause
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
		answered, err := s.probes.Do(ctx, "", c.probe)
		if answered || err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// The cause is not wrapped, or Retry would take this for temporary and wait it out.
	return fault.New(fault.Unavailable, "its API server has not answered for %s: %v", time.Since(since).Round(time.Second), s.cause)
}

// probe reports whether the API server gives any answer at all.
func (c *Client) probe(context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(context.Background(), min(probeTimeout, c.opts.Timeout))
	defer cancel()
	started := time.Now()
	status, err := c.exchange(ctx, c.versionCall(readAll(new([]byte))))
	answered := status != 0
	c.silence.record(answered, err, started, c.opts.RetryFor)
	if !answered {
		c.silence.mu.Lock()
		defer c.silence.mu.Unlock()
		c.silence.probed = time.Now()
	}
	return answered, nil
}
