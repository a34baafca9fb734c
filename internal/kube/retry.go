package kube

import (
	"context"
	"errors"
	"time"

	"github.com/clouddriver/clouddriver/internal/poll"
)

type patienceKey struct{}

// WithPatience shortens retries under ctx, for a caller that is waiting.
func WithPatience(ctx context.Context, retryFor time.Duration) context.Context {
	return context.WithValue(ctx, patienceKey{}, retryFor)
}

// Retry runs work until it succeeds, fails for good, or has been failing for
// too long. It tries again after a conflict, a 429, a 5xx, a lost connection or
// an answer that is not the API server's, so work must read afresh whatever it
// depends on.
func (c *Client) Retry(ctx context.Context, work func() error) error {
	patience, ok := ctx.Value(patienceKey{}).(time.Duration)
	if !ok || patience > c.opts.RetryFor {
		patience = c.opts.RetryFor
	}
	var giveUp time.Time
	pauses := poll.Backoff{First: 10 * time.Millisecond, Longest: 3 * time.Second}
	for {
		err := work()
		failed, ok := errors.AsType[*callError](err)
		if !ok || !failed.temporary || errors.Is(err, errFinal) {
			return err
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(patience)
		}
		wait := max(pauses.Next(), failed.retryAfter)
		if time.Now().Add(wait).After(giveUp) {
			return final{err}
		}
		if err := poll.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// final is an error that no outer Retry tries again.
type final struct{ error }

var errFinal = errors.New("not to be retried")

func (f final) Unwrap() error      { return f.error }
func (final) Is(target error) bool { return target == errFinal }
