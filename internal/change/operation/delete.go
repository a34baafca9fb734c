package operation

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/clouddriver/clouddriver/internal/change/execute"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/change/request"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/task"
	"github.com/clouddriver/clouddriver/internal/version"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// deletion is one entry of a delete's stored plan. A later attempt deletes these
// very objects, and not whatever has taken their names or labels since.
type deletion struct {
	Target kube.Target `json:"target"`
	// UID is empty for a named object that does not exist.
	UID types.UID `json:"uid"`
	// Kind is spelled as the request has it, which is how Java reports it.
	Kind    manifest.Kind  `json:"kind"`
	Version *store.Version `json:"version,omitempty"`
}

// existing leaves out the names that nothing has.
func existing(plan []deletion) []deletion {
	return slices.DeleteFunc(slices.Clone(plan), func(d deletion) bool { return d.UID == "" })
}

// Delete deletes objects and waits until they have gone, since Orca does not.
func (o *Operator) Delete(ctx context.Context, x *execute.Execution, req *request.Delete) (*spinnaker.Result, error) {
	carried, err := execute.Run(ctx, x, execute.Change[[]deletion]{
		Final: true,
		Plan: func(known *facts.Facts) ([]deletion, []store.Pin, error) {
			plan, err := planDelete(known, req, x.Account.Check)
			return plan, nil, err
		},
		Steps:  func(plan []deletion) []execute.Step { return deleteSteps(x, existing(plan), req) },
		Commit: func(ctx context.Context, plan []deletion) error { return o.claimConfig(ctx, x, existing(plan)) },
	})
	for _, d := range carried.Plan {
		if d.UID == "" {
			x.Task.Record(d.Target.Ref(), apiv1.Skipped, "it does not exist")
		}
	}
	// As in Java, the result is keyed by the request's location, even for a
	// cluster-scoped object and when nothing was deleted.
	location := req.Refs[0].Namespace
	var deleted []manifest.Ref
	var config []execute.Result
	for i, d := range existing(carried.Plan) {
		r := carried.Results[i]
		if d.Target.Ref().Kind.IsConfig() {
			config = append(config, r)
		}
		if !r.Done() {
			continue
		}
		if d.Version != nil {
			x.Task.SaveVersions(version.Gone(*d.Version, r.At))
		}
		deleted = append(deleted, manifest.Ref{Kind: d.Kind, Namespace: cmp.Or(location, d.Target.Namespace), Name: d.Target.Name})
	}
	if !task.Interrupted(err) && ctx.Err() == nil {
		err = cmp.Or(x.Settle(ctx, config), err)
	}
	result := &spinnaker.Result{ManifestNamesByNamespace: manifest.NamesByNamespace(deleted), CreatedArtifacts: []spinnaker.Artifact{}}
	if len(deleted) == 0 {
		result.ManifestNamesByNamespace[location] = []string{}
	}
	return result, x.Report(carried.Results, err)
}

func planDelete(known *facts.Facts, req *request.Delete, allowed func(manifest.Ref) error) (plan []deletion, err error) {
	seen := map[types.UID]bool{}
	for _, ref := range req.Refs {
		t, objects, err := selected(known, ref, req, allowed)
		if facts.Failed(err) {
			return nil, err
		}
		if len(objects) == 0 && req.Selector == nil {
			plan = append(plan, deletion{Target: t, Kind: ref.Kind})
		}
		for _, live := range objects {
			d := deletion{Target: t.Named(live.GetName()), UID: live.GetUID(), Kind: ref.Kind}
			// A selector may have matched a Namespace that the account must not touch.
			if err := allowed(d.Target.Ref()); err != nil {
				return nil, err
			}
			if row, isVersion := version.Describe(known.Account, live, known.Digest); isVersion {
				d.Version = &row
			}
			if !seen[d.UID] {
				seen[d.UID] = true
				plan = append(plan, d)
			}
		}
	}
	return plan, nil
}

// selected returns the objects that one of a delete's refs stands for.
func selected(
	known *facts.Facts, ref manifest.Ref, req *request.Delete, allowed func(manifest.Ref) error,
) (kube.Target, []*manifest.Object, error) {
	t, err := known.Locate(ref)
	if err == nil {
		err = allowed(t.Ref())
	}
	if err == nil && ref.Namespace == "" {
		err = checkDeletePlace(known, t, req)
	}
	if err != nil {
		return t, nil, err
	}
	if req.Selector != nil {
		objects, err := known.Lists.Get(facts.List{Collection: t, Labels: req.Selector.String()})
		return t, objects, err
	}
	live, err := known.Object(t)
	if live == nil {
		return t, nil, err
	}
	return t, []*manifest.Object{live}, nil
}

func deleteSteps(x *execute.Execution, plan []deletion, req *request.Delete) (steps []execute.Step) {
	for _, d := range plan {
		steps = append(steps, execute.Step{
			Action: execute.Delete, Target: d.Target, UID: d.UID,
			Options:  kube.DeleteOptions{Propagation: req.Propagation, GracePeriodSeconds: req.GracePeriodSeconds},
			WaitsFor: d.Target.String() + " to go",
			Wait:     func(ctx context.Context) error { return x.Client.WaitGone(ctx, d.Target, d.UID) },
		})
	}
	return steps
}

// claimConfig refuses to delete config that an unfinished task has bound, and
// keeps later tasks from binding it.
func (o *Operator) claimConfig(ctx context.Context, x *execute.Execution, plan []deletion) error {
	var config []store.Pin
	var uids []string
	for _, d := range plan {
		if ref := d.Target.Ref(); ref.Kind.IsConfig() {
			config = append(config, store.Pin{Namespace: ref.Namespace, Kind: ref.Kind, Name: ref.Name, UID: string(d.UID)})
			uids = append(uids, string(d.UID))
		}
	}
	if len(config) == 0 {
		return nil
	}
	holders, err := x.Propose(ctx, config)
	if err != nil {
		return err
	}
	for _, pin := range config {
		for _, h := range holders[pin.UID] {
			if h.UID != "" || h.Account == x.Account.Name {
				return fault.New(fault.Conflict, "%s cannot be deleted now, because the unfinished task %s needs it; wait for that task, or cancel it",
					pin.Ref(), h.TaskID)
			}
			x.Task.Warn("an unfinished task of another account needs a %s, and would lose it if that account shares this cluster",
				pin.Ref())
		}
	}
	o.warnOfUsers(ctx, x, plan, config)
	final, err := x.Finalize(ctx, uids)
	if err != nil || len(final) == len(uids) {
		return err
	}
	bound := config[slices.IndexFunc(config, func(pin store.Pin) bool { return !slices.Contains(final, pin.UID) })]
	return fault.New(fault.Conflict, "%s cannot be deleted now, because another task has just bound it", bound.Ref())
}

// warnOfUsers does not stop the delete: the user asked for it by name.
func (o *Operator) warnOfUsers(ctx context.Context, x *execute.Execution, plan []deletion, pins []store.Pin) {
	going := map[manifest.Ref]bool{}
	for _, d := range plan {
		going[d.Target.Ref()] = true
	}
	var config []manifest.Ref
	for _, pin := range pins {
		config = append(config, pin.Ref())
	}
	// Whatever a failed scan did find is still worth saying.
	users, _ := o.Usage.Scan(ctx, x.Account, config[0].Namespace, config)
	for _, ref := range config {
		if staying := slices.DeleteFunc(users[ref], func(user manifest.Ref) bool { return going[user] }); len(staying) > 0 {
			users[ref] = staying
			x.Task.Warn("%s is being deleted while it is used by %s", ref, users.Describe(ref))
		}
	}
}
