package safe

import (
	"context"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/clouddriver/clouddriver/internal/poll"
)

// Run runs work, and reports whether it ended without a panic, which it logs.
func Run(work func()) (ok bool) {
	return Call(func() error {
		work()
		return nil
	}) == nil
}

// Value is Call for work that has a result.
func Value[T any](work func() (T, error)) (result T, err error) {
	err = Call(func() (err error) {
		result, err = work()
		return err
	})
	return result, err
}

// Keep runs a long-lived loop, and starts it again a second after each panic,
// until it returns or ctx ends.
func Keep(ctx context.Context, loop func(context.Context)) {
	for !Run(func() { loop(ctx) }) {
		if poll.Sleep(ctx, time.Second) != nil {
			return
		}
	}
}

// After is time.AfterFunc.
func After(d time.Duration, work func()) *time.Timer {
	return time.AfterFunc(d, func() { Run(work) })
}

// AfterDone is context.AfterFunc.
func AfterDone(ctx context.Context, work func()) (stop func() bool) {
	return context.AfterFunc(ctx, func() { Run(work) })
}

// Flight lets callers who ask the same thing at once share one answer. The zero
// value is ready.
type Flight[T any] struct{ group singleflight.Group }

// Do waits until ctx ends for the work under way for key, and starts it if there
// is none. The work outlives a caller who gives up, since others may be waiting.
func (f *Flight[T]) Do(ctx context.Context, key string, work func(context.Context) (T, error)) (T, error) {
	answer := f.group.DoChan(key, func() (any, error) {
		return Value(func() (T, error) { return work(context.WithoutCancel(ctx)) })
	})
	select {
	case result := <-answer:
		value, _ := result.Val.(T)
		return value, result.Err
	case <-ctx.Done():
		var none T
		return none, context.Cause(ctx)
	}
}
