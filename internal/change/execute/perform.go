package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/diff"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/internal/task"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// waveEnding is Change.EndOfWave for one plan.
type waveEnding func(first int, results []*Result) error

// performAll goes tier by tier, and stops after the first tier with a failure.
func (x *Execution) performAll(ctx context.Context, states []*state, endOfWave waveEnding) error {
	// A change to a terminating object must not stop the task that is replacing it.
	if slices.ContainsFunc(states, func(s *state) bool { return !s.patchesTerminating() }) {
		if err := x.Task.BeginWrites(ctx); err != nil {
			return err
		}
	}
	var wave []*Result
	for done := 0; len(states) > 0; {
		size := 1
		for size < len(states) && states[size].Tier == states[0].Tier {
			size++
		}
		if err := x.performTier(ctx, states[:size]); err != nil {
			return err
		}
		if slices.ContainsFunc(states[:size], (*state).emptiedNamespace) {
			return fmt.Errorf("a namespace has been made anew: %w", ErrStale)
		}
		for _, s := range states[:size] {
			wave = append(wave, &s.Result)
		}
		done += size
		if size == len(states) || states[size].Wave != states[0].Wave {
			if err := endOfWave(done-len(wave), wave); err != nil {
				return err
			}
			wave = nil
		}
		if err := x.rehearseAgain(ctx, states[:size], states[size:]); err != nil {
			return err
		}
		states = states[size:]
	}
	return nil
}

// emptiedNamespace reports whether the step has replaced a namespace, and so
// whatever the plan binds in it.
func (s *state) emptiedNamespace() bool {
	return s.outlivedOld && s.Target.Ref().Kind == manifest.Namespace
}

func (x *Execution) performTier(ctx context.Context, tier []*state) error {
	var chains [][]*state
	if inOrder := slices.DeleteFunc(slices.Clone(tier), func(s *state) bool { return !s.InOrder }); len(inOrder) > 0 {
		chains = append(chains, inOrder)
	}
	for _, s := range tier {
		if !s.InOrder {
			chains = append(chains, []*state{s})
		}
	}
	// A failure starts no more writes, but breaks off none: each has an outcome.
	// One delete does not depend on another, so a refused one stops nothing.
	var failed atomic.Bool
	stopped := safe.Each(chains, kube.Parallelism, func(_ int, chain []*state) error {
		for _, s := range chain {
			if err := x.Task.Cancelled(); err != nil || failed.Load() {
				return err
			}
			s.Err = x.perform(ctx, s)
			if s.Err != nil && (s.Action != Delete || fault.Is(s.Err, fault.Unavailable)) {
				failed.Store(true)
			}
		}
		return nil
	})
	for _, s := range tier {
		if s.Wait != nil && s.Done() && s.Outcome != apiv1.Unchanged {
			s.Err = x.Task.Wait(ctx, s.WaitsFor, s.Wait)
		}
	}
	return worst(stopped, tier)
}

// worst prefers an error that interrupts the attempt, then one that fails the
// task, then one that only asks for another plan.
func worst(err error, states []*state) error {
	for _, s := range states {
		if task.Interrupted(s.Err) {
			return s.Err
		}
		if s.Err != nil && (err == nil || errors.Is(err, ErrStale)) {
			err = s.Err
		}
	}
	return err
}

// perform carries one step out. After a fault it reads and decides again.
func (x *Execution) perform(ctx context.Context, s *state) error {
	reading, stop := x.Task.Cancelling(ctx)
	defer stop()
	try := func() error {
		deciding := reading
		if s.Removed {
			// A cancelled task still puts back what it has deleted.
			deciding = ctx
		} else if err := x.Task.Cancelled(); err != nil {
			return err
		}
		if err := x.decide(deciding, s); err != nil {
			return err
		}
		s.decided = false
		return x.act(ctx, s)
	}
	pausing := reading
	if s.Replaces {
		pausing = ctx
	}
	err := s.whileLagging(ctx, func() error { return x.Client.Retry(pausing, try) })
	// The object has gone since it was read, or has changed before its delete.
	const maxRereads = 10
	for reread := 0; reread < maxRereads && s.Before != nil; reread++ {
		gone := reread == 0 && kube.Refused(err) && fault.Is(err, fault.NotFound)
		if !gone && !(s.deletes && errors.Is(err, kube.ErrChanged)) {
			break
		}
		err = x.Client.Retry(pausing, try)
	}
	if cancelled := x.Task.Cancelled(); cancelled != nil && errors.Is(err, cancelled) {
		return cancelled
	}
	if err != nil {
		return err
	}
	x.Task.Advance()
	if s.Outcome != apiv1.Unchanged {
		x.Task.Progress("%s: %s", s.Target, s.Outcome)
	}
	return nil
}

// act does what has been decided.
func (x *Execution) act(ctx context.Context, s *state) error {
	// A later task may have gone ahead while the earlier steps ran. That is no
	// failure if it has left the object as this one wants it.
	if s.pending() && x.checkOrder(ctx, s) != nil {
		if err := x.decide(ctx, s); err != nil {
			return err
		}
		s.decided = false
	}
	if s.pending() && s.patchesTerminating() {
		x.Task.Warn("%s is being deleted, so this change will not last", s.Target)
	}
	if s.Action == Delete {
		return x.delete(ctx, s)
	}
	if err := x.makeRoom(ctx, s); err != nil {
		return err
	}

	repaired := false
	switch {
	case s.write != nil:
		after, err := x.send(ctx, s)
		if err != nil {
			s.MayYetHappen = s.MayYetHappen || fault.Is(err, fault.Unavailable) && !kube.Refused(err)
			return err
		}
		s.Outcome, s.Object = s.outcomeOf(after), after
		repaired = s.write.Repair && s.Outcome != apiv1.Unchanged
		s.write = nil
	case s.Outcome == "":
		s.Outcome, s.Object = apiv1.Unchanged, s.Before
	case s.Once != "":
		if err := x.Task.Done(ctx, s.Once); err != nil {
			return err
		}
	default:
		s.Object = s.Before
	}
	s.At = x.executor.Store.Now()
	// The history records how a patch found its object.
	if s.Before != nil && s.Action != Patch {
		s.Before = manifest.MetadataOnly(s.Before)
	}
	return x.mark(ctx, s, repaired)
}

func (s *state) outcomeOf(after *manifest.Object) apiv1.Outcome {
	switch {
	case s.Before == nil || s.deletes || s.awaits:
		return apiv1.Created
	case s.Before.GetResourceVersion() == after.GetResourceVersion(), diff.Same(s.Before, after):
		return cmp.Or(s.Outcome, apiv1.Unchanged)
	}
	return apiv1.Configured
}

func (x *Execution) send(ctx context.Context, s *state) (after *manifest.Object, err error) {
	if s.Once == "" {
		return x.Client.Send(ctx, s.write)
	}
	err = x.Task.WriteOnce(ctx, s.Once, s.lastOnceWriter(), func() (err error) {
		after, err = x.Client.Send(ctx, s.write)
		return err
	})
	return after, err
}
