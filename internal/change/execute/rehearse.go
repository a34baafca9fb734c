package execute

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/safe"
)

// toRehearse picks the steps that need a dry run. A lone first write is its own
// rehearsal, and a plan that only repairs probably changes nothing.
func toRehearse(states []*state, enabled bool) (chosen []*state) {
	pending := slices.DeleteFunc(slices.Clone(states), func(s *state) bool { return !s.pending() })
	if !slices.ContainsFunc(pending, func(s *state) bool { return !s.onlyRepairs() }) {
		return nil
	}
	loneFirst := len(pending) == 1 || pending[0].Tier != pending[1].Tier
	for i, s := range pending {
		replaces := s.deletes && s.write != nil
		if replaces || enabled && (i > 0 || !loneFirst) {
			chosen = append(chosen, s)
		}
	}
	return chosen
}

func (x *Execution) rehearseAll(ctx context.Context, states []*state) error {
	chosen := toRehearse(states, x.executor.Rehearse)
	if len(chosen) == 0 {
		return nil
	}
	ctx, stop := x.Task.Cancelling(ctx)
	defer stop()
	changes := changesOf(states)
	panicked := safe.Each(chosen, kube.Parallelism, func(_ int, s *state) error {
		_, s.Err = x.rehearse(ctx, s, changes)
		if s.Err == nil {
			x.Task.Advance()
		}
		return nil
	})
	return worst(panicked, states)
}

// rehearse sends a step as a dry run, and returns the object as it would be if
// the cluster says. A refusal that one of the changes may cure is no error.
func (x *Execution) rehearse(ctx context.Context, s *state, changes []change) (after *manifest.Object, err error) {
	err = x.Client.Retry(ctx, func() error {
		if err := x.decide(ctx, s); err != nil {
			return err
		}
		var refusal error
		after, refusal = x.dryRun(ctx, s)
		if refusal == nil {
			return nil
		}
		s.Unchecked = doubtOf(refusalOf(refusal), s.change(), changes)
		if s.Unchecked != nil {
			s.Unchecked.Refusal = refusal
			return nil
		}
		s.decided = false
		if s.Before != nil && fault.Is(refusal, fault.NotFound) {
			// The object has just gone, which is for the real write to deal with.
			return nil
		}
		return refusal
	})
	return after, err
}

func (x *Execution) dryRun(ctx context.Context, s *state) (*manifest.Object, error) {
	if s.deletes {
		options := s.Options
		options.DryRun = true
		if err := x.Client.Delete(ctx, s.Target, s.Before.GetUID(), options); err != nil {
			return nil, err
		}
	}
	if s.write == nil {
		return s.Before, nil
	}
	write, replaces := s.write, s.deletes || s.awaits
	if replaces && s.Trial != nil {
		write = s.Trial(s.Before)
	}
	after, err := x.Client.Rehearse(ctx, write)
	if replaces && apierrors.IsAlreadyExists(err) {
		// The name is the last thing that a cluster checks, so the rest has passed.
		return nil, nil
	}
	return after, err
}

// rehearseBeforeDelete asks again about a step that could not be judged, now that
// the steps before it are done. Nothing is deleted on a hope.
func (x *Execution) rehearseBeforeDelete(ctx context.Context, s *state) error {
	if s.Unchecked == nil {
		return nil
	}
	_, err := x.dryRun(ctx, s)
	if err != nil && doubtOf(refusalOf(err), s.change(), nil) != nil {
		return nil
	}
	return err
}

// rehearseAgain checks the steps that could not be judged for want of one that is
// now done, such as a namespace or a role, so that a refusal leaves no more behind.
func (x *Execution) rehearseAgain(ctx context.Context, done, rest []*state) error {
	made := map[kube.Target]bool{}
	for _, s := range done {
		made[s.Target] = true
	}
	waiting := slices.DeleteFunc(slices.Clone(rest), func(s *state) bool {
		return s.Unchecked == nil || s.Unchecked.Until == nil || !made[*s.Unchecked.Until]
	})
	if len(waiting) == 0 {
		return nil
	}
	changes := changesOf(rest)
	var failed atomic.Bool
	panicked := safe.Each(waiting, kube.Parallelism, func(_ int, s *state) error {
		if failed.Load() || x.Task.Cancelled() != nil {
			return nil
		}
		s.Err = s.whileLagging(ctx, func() error { return x.judgeAgain(ctx, s, changes) })
		if s.Err != nil {
			failed.Store(true)
		}
		x.Task.Advance()
		return nil
	})
	return worst(panicked, waiting)
}

// judgeAgain returns only a refusal that is a verdict. Any other failure is for
// the real write to deal with.
func (x *Execution) judgeAgain(ctx context.Context, s *state, changes []change) error {
	if x.decide(ctx, s) != nil {
		return nil
	}
	_, err := x.dryRun(ctx, s)
	verdicts := []int{http.StatusBadRequest, http.StatusForbidden, http.StatusUnprocessableEntity}
	if !slices.Contains(verdicts, kube.Status(err)) || errors.Is(err, kube.ErrChanged) {
		return nil
	}
	doubt := doubtOf(refusalOf(err), s.change(), changes)
	if doubt == nil {
		return err
	}
	if doubt.Until != nil {
		s.Unchecked.Until = doubt.Until
	}
	return nil
}

// whileLagging tries again for a moment after a refusal that an earlier step
// should have cured, since nothing tells when a cluster's caches have caught up.
func (s *state) whileLagging(ctx context.Context, try func() error) error {
	return poll.Retry(ctx, s.tries(), poll.Backoff{First: 75 * time.Millisecond, Longest: 10 * time.Second}, mayBeLag, try)
}

// tries gives a cache about 1.5 s to catch up, or a controller about 14 s.
func (s *state) tries() int {
	switch {
	case s.Removed:
		// A quota is given back by a controller, and giving up would leave nothing.
		return 9
	case s.NewKind, s.Unchecked != nil && s.Unchecked.Until != nil:
		return 6
	}
	return 1
}

// mayBeLag reports whether a refusal may come from a cache that is behind.
func mayBeLag(err error) bool {
	status := kube.Status(err)
	return status == http.StatusNotFound || status == http.StatusForbidden ||
		kube.Refused(err) && refusalOf(err).says("unknown field", "already allocated")
}
