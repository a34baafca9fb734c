package operation

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/clouddriver/clouddriver/internal/change/bind"
	"github.com/clouddriver/clouddriver/internal/change/execute"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/change/request"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/imagetag"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

const changeCause = "kubernetes.io/change-cause"

// patchPlan is a strategic or merge patch with its references bound. That of a
// JSON patch, which binds nothing, as in Java, has no Body.
type patchPlan struct {
	Body     map[string]any  `json:"body"`
	Bindings []apiv1.Binding `json:"bindings"`
	Binding  bind.Result     `json:"binding"`
}

// patcher is one patch of one object.
type patcher struct {
	*Operator
	x           *execute.Execution
	target      kube.Target
	req         *request.Patch
	application string
}

// Patch changes part of an object.
func (o *Operator) Patch(ctx context.Context, x *execute.Execution, req *request.Patch, application string) (*spinnaker.Result, error) {
	t, err := locate(ctx, x, req.Ref, "patch", 0)
	if err != nil {
		return nil, err
	}
	ref := t.Ref()
	switch {
	case req.Type == types.JSONPatchType && len(req.Offer.Required) > 0:
		x.Task.Warn("a JSON patch binds no artifacts, so the required ones are ignored; use the strategic or merge strategy to bind them")
	case req.Type == types.StrategicMergePatchType && !refs.Builtin(t.Resource.GroupKind()):
		return nil, fault.New(fault.Invalid, "cannot patch %s: a custom resource takes the merge or json strategy, not strategic", ref)
	}

	p := patcher{o, x, t, req, application}
	carried, err := execute.Run(ctx, x, execute.Change[patchPlan]{Plan: p.plan, Steps: p.steps})
	x.Task.RecordBindings(carried.Plan.Bindings)
	x.Warn(carried.Plan.Binding.Warnings)
	// As in Java, the object is reported as the request names it.
	ref = manifest.Ref{Kind: req.Ref.Kind, Namespace: cmp.Or(req.Ref.Namespace, ref.Namespace), Name: ref.Name}
	metadata := map[string]any{"name": ref.Name, "namespace": ref.Namespace}
	return &spinnaker.Result{
		Manifests:                []map[string]any{{"kind": string(ref.Kind), "metadata": metadata}},
		ManifestNamesByNamespace: manifest.NamesByNamespace([]manifest.Ref{ref}),
		BoundArtifacts:           append([]spinnaker.Artifact{}, carried.Plan.Binding.Artifacts...),
		CreatedArtifacts:         []spinnaker.Artifact{},
	}, x.Report(carried.Results, err)
}

func (p patcher) plan(known *facts.Facts) (plan patchPlan, pins []store.Pin, err error) {
	live, err := require(known, p.target)
	if err != nil {
		return plan, nil, err
	}
	if p.req.Type == types.JSONPatchType {
		return p.planJSON(known, live)
	}
	offer := p.req.Offer
	if !p.Binding.KeepTags {
		offer.Optional = lastImageFirst(offer.Optional)
	}
	application := cmp.Or(manifest.ApplicationOf(live), p.application)
	binder := p.binderFor(p.x, known, bind.Request{Application: application, Offer: offer})
	plan.Body = runtime.DeepCopyJSON(p.req.Body)
	if p.req.Record {
		manifest.EnsureMap(plan.Body, "metadata", "annotations")[changeCause] = p.cause(p.req.Body)
	}
	consumer := bind.Consumer{Ref: p.target.Ref(), Kind: p.target.Resource.GroupVersionKind, Body: plan.Body, Live: live, Partial: true}
	if plan.Bindings, err = binder.Bind(consumer); err != nil {
		return plan, nil, err
	}
	plan.Binding, err = binder.Finish()
	return plan, plan.Binding.Pins, err
}

// planJSON pins the config that the patch adds a reference to.
func (p patcher) planJSON(known *facts.Facts, live *manifest.Object) (plan patchPlan, pins []store.Pin, err error) {
	// One that does not apply is for its step to report, since it may have been applied already.
	write, _ := kube.Patch(p.target, live, types.JSONPatchType, p.req.Steps, asPatch)
	if write == nil {
		return plan, nil, nil
	}
	binder := p.binderFor(p.x, known, bind.Request{})
	before := p.Binding.Table.Find(live)
	for _, site := range p.Binding.Table.Find(write.Result()) {
		t, isConfig := binder.Config(p.target.Ref(), site)
		if !isConfig || slices.ContainsFunc(before, func(old refs.Site) bool { return old.Type == site.Type && old.Name == site.Name }) {
			continue
		}
		absent, err := binder.Hold(t)
		if facts.Failed(err) {
			return plan, nil, err
		}
		if absent && !site.Optional && !site.ProtectOnly {
			binder.Warn("the patch makes %s name %s, which does not exist", p.target, t)
		}
	}
	plan.Binding, err = binder.Finish()
	return plan, plan.Binding.Pins, err
}

func (p patcher) steps(plan patchPlan) []execute.Step {
	step := execute.Step{Action: execute.Patch, Target: p.target}
	if p.req.Type == types.JSONPatchType {
		// It may add to a list.
		step.Once = "patch"
	}
	step.Decide = func(live *manifest.Object) (*kube.Write, error) {
		write, err := p.write(plan, live)
		if write == nil {
			return nil, err
		}
		return write, imagetag.Check(p.x.Account.Account, p.Binding.Table, write.Result(), live)
	}
	return []execute.Step{step}
}

func (p patcher) write(plan patchPlan, live *manifest.Object) (*kube.Write, error) {
	if p.req.Type == types.JSONPatchType {
		write, err := kube.Patch(p.target, live, p.req.Type, p.req.Steps, asPatch)
		if write != nil && p.req.Record {
			write.Note(changeCause, p.cause(p.req.Steps))
		}
		return write, err
	}
	wanted := manifest.String(plan.Body, "metadata", "resourceVersion")
	switch {
	case wanted == "" || wanted == live.GetResourceVersion():
		return kube.Patch(p.target, live, p.req.Type, plan.Body, asPatch)
	case manifest.Annotation(live, manifest.ChangedBy) == p.x.Task.Key:
		return nil, nil
	}
	return nil, fault.New(fault.Conflict, "the patch is for resourceVersion %s of %s, which has changed since", wanted, p.target)
}

// lastImageFirst keeps an oddity of Java's patch that pipelines have been built
// around: of several optional images with one name, the last wins.
func lastImageFirst(artifacts []spinnaker.Artifact) (ordered []spinnaker.Artifact) {
	for _, artifact := range artifacts {
		at := len(ordered)
		if artifact.Type == string(refs.Image) {
			at = 0
		}
		ordered = slices.Insert(ordered, at, artifact)
	}
	return ordered
}

// cause describes a patch for `kubectl rollout history`.
func (p patcher) cause(patch any) string {
	const longest = 1000
	cause := fmt.Sprintf("Spinnaker patch by %s, task %s", p.x.Task.User, p.x.Task.TaskID)
	if text := manifest.Encode(patch); p.target.Ref().Kind != manifest.Secret && len(text) <= longest {
		cause += ": " + string(text)
	}
	return cause
}
