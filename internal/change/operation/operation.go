// Package operation plans the changes to live objects: every Kubernetes stage
// other than deploy and cleanup, and the rebind.
//
// An operation has one effect however many attempts it takes. Where asking again
// would mean something else, as "one back" does, its first plan is final.
package operation

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/clouddriver/clouddriver/internal/change/bind"
	"github.com/clouddriver/clouddriver/internal/change/execute"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/change/usage"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/store"
)

// Operator holds what every operation shares.
type Operator struct {
	Binding bind.Policy
	Usage   *usage.Scanner
}

// asPatch is how an operation writes to the object itself.
var asPatch = kube.WriteOptions{Manager: kube.OperationManager}

// locate finds where ref is served. Unless needs is 0, its kind must have that ability.
func locate(ctx context.Context, x *execute.Execution, ref manifest.Ref, verb string, needs manifest.Ability) (kube.Target, error) {
	_, t, err := x.Account.Locate(ctx, ref)
	if err == nil && needs != 0 && !t.Ref().Kind.Can(needs) {
		err = fault.New(fault.Invalid, "cannot %s %s: that works only on the kinds %v", verb, t, manifest.KindsThat(needs))
	}
	if err == nil && ref.Namespace == "" {
		err = checkPlace(ctx, x, t)
	}
	return t, err
}

// require fails if the object is absent.
func require(known *facts.Facts, t kube.Target) (*manifest.Object, error) {
	live, err := known.Object(t)
	if live == nil && err == nil {
		err = fault.New(fault.NotFound, "%s does not exist in account %s", t, known.Account)
	}
	return live, err
}

// oneStep is an operation that is one step, and needs no other decision.
func oneStep(step execute.Step) execute.Change[struct{}] {
	return execute.Change[struct{}]{
		Plan: func(known *facts.Facts) (struct{}, []store.Pin, error) {
			_, err := require(known, step.Target)
			return struct{}{}, nil, err
		},
		Steps: func(struct{}) []execute.Step { return []execute.Step{step} },
	}
}

// mergeStep sends the merge patch that patchOf makes for the live object, unless it is empty.
func mergeStep(
	t kube.Target, opts kube.WriteOptions, reason string, patchOf func(live *manifest.Object) (map[string]any, error),
) execute.Step {
	return execute.Step{Action: execute.Patch, Target: t, Reason: reason, Decide: func(live *manifest.Object) (*kube.Write, error) {
		patch, err := patchOf(live)
		if len(patch) == 0 || err != nil {
			return nil, err
		}
		return kube.Patch(t, live, types.MergePatchType, patch, opts)
	}}
}

// set returns the merge patch that gives one field a value.
func set(value any, path ...string) map[string]any {
	patch, last := map[string]any{}, len(path)-1
	manifest.EnsureMap(patch, path[:last]...)[path[last]] = value
	return patch
}

// awaitController waits until a built-in controller has acted on the object's
// latest spec. One that is down delays the task and no more.
func awaitController(ctx context.Context, x *execute.Execution, t kube.Target) error {
	if t.Ref().Kind == manifest.Rollout {
		return nil
	}
	return x.Task.Wait(ctx, "the controller of "+t.String(), func(ctx context.Context) error {
		giveUp := time.Now().Add(10 * time.Second)
		return poll.Until(ctx, poll.Soon, func() (bool, error) {
			live, err := x.Client.Get(ctx, t)
			if live == nil {
				return true, err
			}
			seen, _ := manifest.Int(live.Object, "status", "observedGeneration")
			return seen >= live.GetGeneration() || time.Now().After(giveUp), nil
		})
	})
}

// binderFor returns a binder for an operation on one object.
func (o *Operator) binderFor(x *execute.Execution, known *facts.Facts, req bind.Request) *bind.Binder {
	req.Hidden = x.Task.Hidden
	req.MayUse = func(namespace string) bool { return x.Account.CheckNamespace(namespace) == nil }
	return o.Binding.New(known, req)
}
