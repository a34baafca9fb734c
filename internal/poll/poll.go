// Package poll holds the ways to wait and try again. Each stops when its context
// ends, and then returns the context's cause.
package poll

import (
	"context"
	"math/rand/v2"
	"time"
)

// Sleep waits for d.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Backoff gives pauses that double from First up to Longest. Each is shortened by
// up to half, at random, so that callers who failed together do not return together.
type Backoff struct {
	First, Longest time.Duration

	last time.Duration
}

// Soon suits what usually happens within moments, and may take a while.
var Soon = Backoff{First: 5 * time.Millisecond, Longest: time.Second}

// Next returns the next pause.
func (b *Backoff) Next() time.Duration {
	b.last = min(max(2*b.last, b.First), b.Longest)
	return b.last - rand.N(b.last/2+1)
}

// Until asks at once, and after each pause, until done says yes or fails.
func Until(ctx context.Context, pauses Backoff, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := Sleep(ctx, pauses.Next()); err != nil {
			return err
		}
	}
}

// Retry runs work up to tries times, while it fails in a way that may pass.
func Retry(ctx context.Context, tries int, pauses Backoff, mayPass func(error) bool, work func() error) error {
	err := work()
	for try := 1; try < tries && err != nil && mayPass(err); try++ {
		if err := Sleep(ctx, pauses.Next()); err != nil {
			return err
		}
		err = work()
	}
	return err
}

// Every runs work at once, and then after each period or signal on early, which may be nil.
func Every(ctx context.Context, period time.Duration, early <-chan struct{}, work func()) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for ctx.Err() == nil {
		work()
		select {
		case <-ticker.C:
		case <-early:
		case <-ctx.Done():
		}
	}
}
