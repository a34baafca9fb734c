package operation

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/change/execute"
	"github.com/clouddriver/clouddriver/internal/change/request"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/diff"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// notWritable returns the entry of a task's Hidden which says that its sender may not
// write an application.
func notWritable(application string) string { return "application " + application }

// RebindScope returns the objects that a rebind would now write, and the entries
// for its task's Hidden. A request does not name them, so the cluster is asked.
func (o *Operator) RebindScope(
	ctx context.Context, acct *account.Account, req *request.Rebind, mayWrite func(application string) bool,
) (writes []manifest.Ref, hidden []string, err error) {
	_, name, err := acct.Locate(ctx, req.Ref)
	if err != nil {
		return nil, nil, err
	}
	r := o.rebinder(name, req, nil)
	consumers, err := o.Usage.Consumers(ctx, acct, name.Ref())
	for _, c := range consumers.Found {
		switch application := manifest.ApplicationOf(c.Live); {
		case !r.covers(c.Live):
		case application != "" && !mayWrite(application):
			hidden = append(hidden, notWritable(application))
		case len(r.sitesIn(c.Live)) > 0 && cannotMove(c.Live) == "":
			writes = append(writes, c.Target.Ref())
		}
	}
	slices.Sort(hidden)
	return writes, slices.Compact(hidden), err
}

func (o *Operator) rebinder(name kube.Target, req *request.Rebind, hidden []string) rebinder {
	return rebinder{table: o.Binding.Table, name: name, application: req.Application, hidden: hidden}
}

// Rebind moves what uses an old version of a ConfigMap or Secret to the current one.
func (o *Operator) Rebind(ctx context.Context, x *execute.Execution, req *request.Rebind) (*spinnaker.Result, error) {
	_, name, err := x.Account.Locate(ctx, req.Ref)
	if err != nil {
		return nil, err
	}
	carried, err := execute.Run(ctx, x, o.rebinder(name, req, x.Task.Hidden).change())
	plan := carried.Plan
	for _, left := range plan.Left {
		x.Task.Record(left.Ref, apiv1.Skipped, left.Reason)
	}
	x.Warn(plan.Warnings)
	var moved []manifest.Ref
	for i, r := range carried.Results {
		if r.Done() && r.Object != nil {
			moved = append(moved, r.Target.Ref())
			x.Task.RecordBindings(plan.Moves[i].Bindings)
		}
	}
	return &spinnaker.Result{
		Manifests: []map[string]any{}, ManifestNamesByNamespace: manifest.NamesByNamespace(moved),
		BoundArtifacts: []spinnaker.Artifact{}, CreatedArtifacts: []spinnaker.Artifact{},
	}, x.Report(carried.Results, err)
}

// PreviewRebind makes the plan that Rebind would, and has the cluster judge each
// write in a dry run. Only what mayRead allows gets a diff.
func (o *Operator) PreviewRebind(
	ctx context.Context, e *execute.Executor, acct *account.Account, req *request.Rebind,
	hidden []string, mayRead func(application string) bool,
) (*apiv1.Plan, error) {
	_, name, err := acct.Locate(ctx, req.Ref)
	if err != nil {
		return nil, err
	}
	var changes []apiv1.PlannedChange
	change := o.rebinder(name, req, hidden).change()
	steps := change.Steps
	change.Steps = func(plan rebindPlan) []execute.Step {
		changes = make([]apiv1.PlannedChange, len(plan.Moves))
		return steps(plan)
	}
	plan, err := execute.Preview(ctx, e, acct, change, func(_ rebindPlan, i int, r execute.Result) error {
		changes[i] = plannedMove(r)
		if r.Object != nil && mayRead(manifest.ApplicationOf(r.Before)) {
			changes[i].Diff = diff.Unified(r.Before, r.Object)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	answer := &apiv1.Plan{
		Account: acct.Name, Changes: []apiv1.PlannedChange{}, Bindings: []apiv1.Binding{},
		Warnings: append([]string{}, plan.Warnings...),
	}
	for _, left := range plan.Left {
		skipped := apiv1.Change{Object: left.Ref.API(), Outcome: apiv1.Skipped, Reason: left.Reason}
		answer.Changes = append(answer.Changes, apiv1.PlannedChange{Change: skipped, Checked: true})
	}
	answer.Changes = append(answer.Changes, changes...)
	for _, m := range plan.Moves {
		answer.Bindings = append(answer.Bindings, m.Bindings...)
	}
	return answer, nil
}

func plannedMove(r execute.Result) apiv1.PlannedChange {
	change := apiv1.Change{Object: r.Target.Ref().API(), Outcome: r.Outcome, Reason: r.Reason}
	switch doubt := r.Unchecked; {
	case doubt != nil && doubt.NoDryRun:
		change.Reason = fmt.Sprintf("%s; the cluster cannot check it in a dry run: %v", r.Reason, doubt.Refusal)
	case r.Err != nil:
		change.Outcome, change.Reason = apiv1.Failed, r.Err.Error()
	case doubt != nil:
		change.Outcome, change.Reason = apiv1.Failed, fmt.Sprint(doubt.Refusal)
	case r.Before == nil:
		change.Outcome, change.Reason = apiv1.Skipped, "it has just been deleted"
	}
	return apiv1.PlannedChange{Change: change, Checked: r.Err == nil && r.Unchecked == nil}
}

func (r rebinder) change() execute.Change[rebindPlan] {
	return execute.Change[rebindPlan]{Plan: r.plan, Steps: func(plan rebindPlan) (steps []execute.Step) {
		for _, m := range plan.Moves {
			steps = append(steps, execute.Step{
				Action: execute.Patch, Target: m.Target, Reason: m.Reason, MayBeGone: true,
				Decide: func(live *manifest.Object) (*kube.Write, error) { return r.write(m, live) },
			})
		}
		return steps
	}}
}

// write amends the record of what was last applied too, so that the next deploy
// starts from the new name.
func (r rebinder) write(m move, live *manifest.Object) (*kube.Write, error) {
	wanted, destinations := live.DeepCopy(), slices.Collect(maps.Values(m.Names))
	for _, site := range r.sitesIn(wanted) {
		if to, planned := m.Names[site.Name]; planned {
			site.Set(to)
		} else if !slices.Contains(destinations, site.Name) {
			return nil, fmt.Errorf("%s has been given %s: %w", m.Target, site.Name, execute.ErrStale)
		}
	}
	write := kube.Restore(m.Target, live, wanted)
	if why := cmp.Or(r.mayNotMove(live), cannotMove(live)); write != nil && why != "" {
		return nil, fmt.Errorf("%s: %s: %w", m.Target, why, execute.ErrStale)
	}
	return write, nil
}
