package execute

import (
	"context"
	"errors"
	"time"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// makeRoom deletes what a Create replaces, and waits until the name is free.
func (x *Execution) makeRoom(ctx context.Context, s *state) error {
	if !s.deletes && !s.awaits {
		return nil
	}
	if s.deletes {
		if err := x.rehearseBeforeDelete(ctx, s); err != nil {
			return err
		}
		if err := x.sendDelete(ctx, s); err != nil {
			return err
		}
		s.Removed = true
	}
	err := x.Task.Wait(ctx, s.Target.String()+" to go", func(ctx context.Context) error {
		if s.awaits {
			const patience = time.Minute
			stuck := fault.New(fault.Conflict, "it is being deleted, and is still there after %s", patience)
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, patience, stuck)
			defer cancel()
		}
		return x.Client.WaitGone(ctx, s.Target, s.Before.GetUID())
	})
	if err != nil && !x.goesDespiteCancel(ctx, s) {
		return err
	}
	s.outlivedOld = true
	// Others may have gone with it.
	x.Outdate()
	return x.checkOrder(ctx, s)
}

// goesDespiteCancel gives an object that a cancelled task has deleted a moment
// to go, so that the task does not end with neither the old one nor the new.
func (x *Execution) goesDespiteCancel(ctx context.Context, s *state) bool {
	if !s.Removed || x.Task.Cancelled() == nil {
		return false
	}
	const grace = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	return x.Client.WaitGone(ctx, s.Target, s.Before.GetUID()) == nil
}

func (x *Execution) delete(ctx context.Context, s *state) error {
	if s.deletes {
		if err := x.sendDelete(ctx, s); err != nil {
			return err
		}
	}
	s.Outcome, s.At = apiv1.Deleted, x.executor.Store.Now()
	return nil
}

// sendDelete names the very state that was examined, so that a delete which
// arrives late cannot undo a later write. A busy status must not starve it, so
// after one miss it names only the UID, unless the kind has no status.
func (x *Execution) sendDelete(ctx context.Context, s *state) error {
	options := s.Options
	if !s.busy {
		options.ResourceVersion = s.Before.GetResourceVersion()
	}
	err := x.Client.Delete(ctx, s.Target, s.Before.GetUID(), options)
	if errors.Is(err, kube.ErrChanged) {
		s.busy = !s.Target.Ref().Kind.IsConfig()
	} else if err != nil && !kube.Refused(err) {
		s.MayYetHappen = true
	}
	return err
}
