package deploy

import (
	"context"
	"fmt"
	"time"

	"github.com/clouddriver/clouddriver/internal/change/execute"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/version"
)

// change is the deploy as the executor sees it. X is nil for a preview.
func (d *deployment) change(x *execute.Execution) execute.Change[*plan] {
	return execute.Change[*plan]{Plan: d.makePlan, Steps: d.steps, Recheck: d.recheck, EndOfWave: d.endOfWave(x)}
}

func (d *deployment) steps(p *plan) []execute.Step {
	d.install = &p.Install
	steps := make([]execute.Step, len(p.Steps))
	wave, tier := 0, 0
	for i, s := range p.Steps {
		switch {
		case i > 0 && s.Wave != p.Steps[i-1].Wave:
			wave++
			tier++
		case i > 0 && s.Priority != p.Steps[i-1].Priority:
			tier++
		}
		steps[i] = d.stepFor(s)
		steps[i].Wave, steps[i].Tier = wave, tier
	}
	return steps
}

func (s *step) desired() kube.Desired {
	return kube.Desired{Target: s.Target, Object: s.object(), Strategy: s.Strategy, KeepReplicas: s.KeepReplicas}
}

func (d *deployment) stepFor(s *step) execute.Step {
	// The executor has its own hold on the live object, and lets go of it when it can.
	s.follows = nil
	step := execute.Step{
		Target: s.Target, Reason: s.Reason, New: s.New, NewKind: s.NewKind,
		// An operator's webhook may look for the custom resource before this one.
		InOrder: !refs.Builtin(s.Target.Resource.GroupKind()),
		Decide:  func(live *manifest.Object) (*kube.Write, error) { return d.decide(s, live) },
	}
	switch {
	case s.Rebinds != nil:
		step.Action = execute.Patch
		step.Decide = func(live *manifest.Object) (*kube.Write, error) { return d.decideRebind(s, live) }
	case s.Version != nil:
		step.Shared = true
		step.Decide = func(live *manifest.Object) (*kube.Write, error) { return d.decideVersion(s, live) }
	case s.Recreate || s.Generated:
		step.Action, step.Once, step.Replaces = execute.Create, s.Target.String(), s.Recreate
		if seconds, expires := manifest.Int(s.Manifest, "spec", "ttlSecondsAfterFinished"); expires {
			step.Lifetime = new(time.Duration(seconds) * time.Second)
		}
	}
	if s.kind() == manifest.Service {
		step.Trial = func(old *manifest.Object) *kube.Write {
			desired := s.desired()
			desired.Object = manifest.WithoutAllocationsOf(old, desired.Object)
			return kube.Create(desired)
		}
	}
	if s.grouped() {
		// Cleanup orders a group by this, as it has no version numbers.
		step.Notes = map[string]string{manifest.DeployedAt: store.Time(d.at).Format(time.RFC3339Nano)}
	}
	if s.kind() == manifest.CRD {
		step.WaitsFor = "the kind of " + s.Target.String() + " to be served"
		step.Wait = func(ctx context.Context) error { return d.awaitKinds(ctx, s.object()) }
	}
	return step
}

// awaitKinds waits until a CRD has taken effect. It counts as stable at once, so
// the next stage would come too soon.
func (d *deployment) awaitKinds(ctx context.Context, crd *manifest.Object) error {
	for kind := range definedKinds([]*manifest.Object{crd}) {
		err := d.client.WaitServed(ctx, kind)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			d.warn("a kind that this request defines cannot be used yet: %v", err)
			break
		}
	}
	return nil
}

// decide returns the write of an unversioned object.
func (d *deployment) decide(s *step, live *manifest.Object) (*kube.Write, error) {
	isVersion, plannedAsVersion := manifest.IsVersion(live), manifest.IsVersion(s.object())
	switch ours := manifest.Annotation(live, manifest.ChangedBy) == d.key; {
	case isVersion && s.kind().IsConfig() && (!plannedAsVersion || s.UID != "" && s.UID != string(live.GetUID())):
		return nil, fmt.Errorf("%s has become a version: %w", s.Target, execute.ErrStale)
	case s.ValuesOf != "" && !ours && (live == nil && !s.Recreate || live != nil && live.GetResourceVersion() != s.ValuesOf):
		return nil, fmt.Errorf("the hidden values of %s may have changed: %w", s.Target, execute.ErrStale)
	case s.Recreate || s.Generated:
		return kube.Create(s.desired()), nil
	}
	desired := s.desired()
	if live != nil && s.kind().Can(manifest.HasReplicas) && manifest.Flag(s.object(), manifest.UseSourceCapacity, false) {
		// The count may have moved since the plan was made.
		desired.Object = desired.Object.DeepCopy()
		copyReplicas(desired.Object, live)
	}
	return kube.Apply(desired, live)
}

// decideVersion creates a version or, if it exists, updates its metadata alone.
func (d *deployment) decideVersion(s *step, live *manifest.Object) (*kube.Write, error) {
	v, desired := s.Version, s.desired()
	desired.NoteLabels = map[string]string{manifest.FamilyLabel: version.Label(s.BaseName)}
	switch {
	case live == nil && v.UID == "":
		desired.Notes = s.deploy().Notes()
		desired.Notes[manifest.WrittenBy] = d.key
		return kube.Create(desired), nil
	case manifest.Annotation(live, manifest.WrittenBy) == d.key:
		return nil, nil
	case live == nil || string(live.GetUID()) != v.UID || live.GetDeletionTimestamp() != nil || !d.holds(live, s.object(), v.StoredDigest):
		return nil, fmt.Errorf("%s is not what was planned: %w", s.Target, execute.ErrStale)
	}

	noted := version.NotedOn(live)
	if !v.WasCurrent {
		desired.Notes = noted.Merge(s.deploy()).Notes()
	}
	if noted.Latest() <= v.DeployedAt || noted.Latest() > d.Executor.Store.Now().UnixMilli() {
		return kube.ApplyMetadata(desired, live), nil
	}
	// A later task has given it its labels and annotations.
	wanted := live.DeepCopy()
	for key, value := range desired.Notes {
		manifest.Annotate(wanted, key, value)
	}
	return kube.Edit(s.Target, live, wanted, kube.OperationManager), nil
}

// recheck refuses to resume a plan that would undo what has happened since.
func (d *deployment) recheck(stored *plan, known *facts.Facts) (first error) {
	p := &planner{deployment: d, facts: known}
	for _, s := range stored.Steps {
		if err := p.recheckStep(s); first == nil {
			first = err
		}
	}
	return first
}

func (p *planner) recheckStep(s *step) error {
	live, err := p.facts.Object(s.Target)
	switch {
	case live != nil || err != nil:
		return err
	case s.UID != "" && !s.Recreate && s.Hook == nil:
		return fault.New(fault.Conflict, "the task was interrupted, and %s has been deleted since it began; run it again if it is still wanted",
			s.Target)
	case s.Version == nil || s.kind().IsConfig():
		return nil
	}
	family, err := p.facts.Families.Get(s.name())
	if err != nil {
		return err
	}
	return p.checkNotOvertaken(s, family)
}
