package observe

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/read/index"
	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/internal/store"
)

// writtenRows is what an observer knows of one account's part of the index.
type writtenRows struct {
	lease store.IndexLease
	// state is what the account's row says. Until it has been saved once, an earlier observer may have changed that.
	state store.IndexState
	saved bool
	// counts is nil until the whole account has been read.
	counts counts
}

// persist does work for each claim, and waits out an absent database. It fails only if the observer must stop.
func (o *observer) persist(ctx context.Context, work func(context.Context, *writtenRows) error) error {
	pauses := poll.Backoff{First: shortestPause, Longest: 2 * time.Second}
	absent := func(err error) bool { return fault.Is(err, fault.Unavailable) }
	for i := range o.written {
		err := poll.Retry(ctx, math.MaxInt, pauses, absent, func() error { return work(ctx, &o.written[i]) })
		if err != nil {
			o.giveUp(ctx, err)
			return err
		}
	}
	return ctx.Err()
}

// giveUp tells readers why the observer stops. The next one lists afresh, and so gets past
// an object that could not be written once that has changed.
func (o *observer) giveUp(ctx context.Context, why error) {
	switch {
	case ctx.Err() != nil:
	case errors.Is(why, store.ErrLeaseLost):
		o.Observers.Wake()
	case errors.Is(why, errDamaged):
		for i := range o.written {
			// The next observer says as much, if this fails.
			_ = o.save(ctx, &o.written[i], store.IndexState{Server: o.written[i].state.Server})
		}
		o.damaged.Store(true)
	default:
		o.warn(ctx, "cannot write the fleet index", why)
		for i := range o.written {
			state := o.halted(o.written[i].state)
			state.Failure = fmt.Sprint("its rows cannot be written to the fleet index: ", why)
			// The warning must do, if this fails too.
			_ = o.save(ctx, &o.written[i], state)
		}
		_ = poll.Sleep(ctx, o.Lease)
	}
}

// takeOver comes before the cluster is asked for anything, which may take long.
func (o *observer) takeOver(ctx context.Context, l *writtenRows) error {
	if err := o.leaveOtherCluster(ctx, l); err != nil || l.state.Pace == store.Halted {
		return err
	}
	return o.save(ctx, l, o.halted(l.state))
}

func (o *observer) halted(state store.IndexState) store.IndexState {
	if state.Pace == store.InStep {
		state.AsOf = o.Index.Now().UnixMilli()
	}
	state.Pace = store.Halted
	return state
}

// leaveOtherCluster deletes the rows if the account led to another cluster when they were written.
func (o *observer) leaveOtherCluster(ctx context.Context, l *writtenRows) error {
	server := o.server()
	if server == "" || l.state.Server == "" || l.state.Server == server {
		return nil
	}
	// The old address stays for as long as any of its rows may.
	if err := o.save(ctx, l, store.IndexState{Server: l.state.Server}); err != nil {
		return err
	}
	l.counts = nil
	if err := o.empty(ctx, l.lease); err != nil {
		return err
	}
	return o.save(ctx, l, store.IndexState{Server: server})
}

func (o *observer) server() string {
	if o.client == nil {
		return ""
	}
	return index.ServerOf(o.client)
}

// save writes a state, unless it tells readers nothing new.
func (o *observer) save(ctx context.Context, l *writtenRows, state store.IndexState) error {
	old := l.state
	if l.saved && state.Server == old.Server && state.Tried == old.Tried && state.Loaded == old.Loaded && state.Pace == old.Pace &&
		(state.AsOf == old.AsOf || state.Pace == store.InStep) && state.Failure == old.Failure && bytes.Equal(state.Limits, old.Limits) {
		return nil
	}
	err := o.Index.SaveIndexState(ctx, l.lease, state)
	l.saved = err == nil
	if l.saved {
		l.state = state
	}
	return err
}

// hasJustFallenBehind reports whether some source is not following, while readers are told that all are.
func (o *observer) hasJustFallenBehind() bool {
	if !slices.ContainsFunc(o.written, func(l writtenRows) bool { return l.state.Pace == store.InStep }) {
		return false
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range o.sources {
		if !s.following() && !s.denied {
			return true
		}
	}
	return false
}

func (o *observer) stateAfter(state store.IndexState, b batch) store.IndexState {
	state.Server, state.Tried = cmp.Or(o.server(), state.Server), o.depth
	if b.listed || b.failure == nil {
		state.Loaded, state.Limits = o.depth, summary.Encode(o.limitsWithGreeting())
	}
	return paced(state, b, o.Index.Now(), time.Since(b.since))
}

func (o *observer) limitsWithGreeting() summary.Limits {
	limits := o.limits
	if o.client == nil {
		return limits
	}
	version, at := o.client.Greeting()
	limits.ServerVersion = version
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range o.sources {
		if s.seen != nil {
			// The rows' own age is the last contact, and keeping that up costs no write.
			return limits
		}
	}
	limits.GreetedAt = at.UnixMilli()
	return limits
}

// paced says how far the rows are behind once a batch has been written. Age is that of the batch's oldest source.
func paced(state store.IndexState, b batch, now time.Time, age time.Duration) store.IndexState {
	asOf := now.Add(-age).UnixMilli()
	switch wasInStep := state.Pace == store.InStep; {
	case b.since.IsZero() && wasInStep:
		// A source has only just been added.
		state.AsOf = now.UnixMilli()
	case b.since.IsZero():
	case wasInStep, b.failure == nil && (state.Pace != store.Lagging || asOf > state.AsOf+time.Second.Milliseconds()):
		state.AsOf = asOf
	}
	state.Pace, state.Failure = store.InStep, ""
	switch {
	case b.failure != nil:
		state.Pace, state.Failure = store.Halted, index.FailureOf(b.failure)
	case b.lagging:
		state.Pace = store.Lagging
	}
	return state
}
