package execute

import (
	"context"
	"errors"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest/diff"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Preview makes the plan that Run would, and rehearses every step of it. It
// writes nothing, to the store either. Show is given each step's result, perhaps
// several at a time, and none is kept. It fails if the cluster gives no answer.
func Preview[P any](
	ctx context.Context, e *Executor, acct *account.Account, change Change[P], show func(plan P, i int, r Result) error,
) (plan P, err error) {
	x, err := e.Begin(nil, acct)
	if err != nil {
		return plan, err
	}
	// The answer must not come from a list that is behind.
	x.listAll = true
	stored, known, err := solve(ctx, x, change)
	if err != nil {
		return plan, err
	}
	states := x.prepare(change.Steps(stored.Plan), known)
	if panicked, ok := errors.AsType[*safe.Panic](x.decideAll(ctx, states)); ok {
		return plan, panicked
	}
	changes := changesOf(states)
	return stored.Plan, safe.Each(states, kube.Parallelism, func(i int, s *state) error {
		if s.Err == nil {
			s.Object, s.Err = x.rehearse(ctx, s, changes)
		}
		if fault.Is(s.Err, fault.Unavailable) || ctx.Err() != nil {
			return s.Err
		}
		switch {
		case s.Before == nil || s.deletes || s.awaits:
			s.Outcome = apiv1.Created
		case s.Object != nil && diff.Same(s.Before, s.Object):
			s.Outcome = apiv1.Unchanged
		default:
			s.Outcome = apiv1.Configured
		}
		result := s.Result
		*s = state{}
		return show(stored.Plan, i, result)
	})
}
