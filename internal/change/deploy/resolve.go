package deploy

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/change/request"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// resolve turns the manifests into steps: it finds each one's resource and
// namespace, checks the account's limits, selects and sorts.
func (p *planner) resolve() error {
	var selected []int
	var objects []*manifest.Object
	for i, from := range p.sources {
		if p.selects(from.Object) {
			selected = append(selected, i)
			objects = append(objects, from.Object)
			continue
		}
		ref := manifest.RefOf(from.Object)
		p.plan.Skipped = append(p.plan.Skipped, skipped{ref, "the label selectors do not match it"})
		// Only the cluster may know its scope, so both places count.
		ref.Namespace = cmp.Or(ref.Namespace, p.facts.Namespace)
		p.plan.Unselected = append(p.plan.Unselected, ref, manifest.Ref{Kind: ref.Kind, Name: ref.Name})
	}
	if len(selected) == 0 && len(p.sources) > 0 && !p.req.AllowNothingSelected {
		return fault.New(fault.Invalid, "the label selectors (%s) match none of the %d manifests; set allowNothingSelected to accept that",
			p.req.Selector, len(p.sources))
	}
	defined := definedKinds(objects)
	for _, i := range selected {
		if err := p.addStep(i, defined); facts.Failed(err) {
			return err
		}
	}
	if p.facts.Incomplete() {
		return facts.ErrMissing
	}
	if err := p.placeInWaves(); err != nil {
		return err
	}
	if err := p.withholdAll(); err != nil {
		return err
	}
	p.sortSteps()
	return p.chooseNames()
}

func (p *planner) addStep(index int, defined map[schema.GroupVersionKind]kube.Resource) error {
	s, err := p.newStep(index, defined)
	if err != nil {
		return err
	}
	if err := p.checkPlace(s); facts.Failed(err) {
		return err
	}
	earlier := p.submitted[s.Target.Ref()]
	switch {
	case earlier != nil && p.hookOf(earlier) != nil && p.hookOf(s) != nil && p.hookOf(earlier).Events != p.hookOf(s).Events:
		// Hooks of different events may share a name, and placeInWaves picks among them.
	case earlier != nil:
		p.replaceStep(earlier, s)
		return nil
	}
	p.register(s)
	p.plan.Steps = append(p.plan.Steps, s)
	return nil
}

// leaveOut takes a step out of the plan, and keeps it for the revision.
func (p *planner) leaveOut(s *step, reason string) {
	p.plan.Steps = slices.DeleteFunc(p.plan.Steps, func(other *step) bool { return other == s })
	for _, ref := range append(s.aliases(), s.Target.Ref()) {
		if p.submitted[ref] == s {
			delete(p.submitted, ref)
		}
	}
	s.Reason = reason
	s.Target.Name = cmp.Or(s.Target.Name, s.BaseName)
	if s.kind() == manifest.Secret {
		s.Manifest = storedForm(s.object(), true)
	}
	p.plan.LeftOut = append(p.plan.LeftOut, s)
	p.plan.Skipped = append(p.plan.Skipped, skipped{s.Target.Ref(), reason})
}

// selects tests an object's labels as they will be once it is stamped. It comes
// before versioning, so that nothing binds to an object that is left out.
func (p *planner) selects(obj *manifest.Object) bool {
	if p.req.Selector == nil {
		return true
	}
	stamped := labels.Set{}
	if p.ManagedBy != "" && p.req.Moniker.App != "" {
		stamped[manifest.NameLabel] = p.req.Moniker.App
	}
	stamped = labels.Merge(stamped, obj.GetLabels())
	if p.ManagedBy != "" {
		stamped[manifest.ManagedByLabel] = p.ManagedBy
	}
	return p.req.Selector.Matches(stamped)
}

// definedKinds returns the resources that the CRDs among objects will serve.
func definedKinds(objects []*manifest.Object) map[schema.GroupVersionKind]kube.Resource {
	defined := map[schema.GroupVersionKind]kube.Resource{}
	for _, obj := range objects {
		if manifest.RefOf(obj).Kind != manifest.CRD {
			continue
		}
		spec := manifest.Map(obj.Object, "spec")
		kind := schema.GroupKind{Group: manifest.String(spec, "group"), Kind: manifest.String(spec, "names", "kind")}
		plural := manifest.String(spec, "names", "plural")
		for _, version := range manifest.Maps(spec, "versions") {
			if version["served"] == true {
				gvk := kind.WithVersion(manifest.String(version, "name"))
				defined[gvk] = kube.Resource{GroupVersionKind: gvk, Resource: plural, Namespaced: spec["scope"] != "Cluster"}
			}
		}
	}
	return defined
}

func (p *planner) newStep(index int, defined map[schema.GroupVersionKind]kube.Resource) (*step, error) {
	from := p.sources[index]
	obj := from.DeepCopy()
	resource, newKind := defined[obj.GroupVersionKind()]
	if !newKind {
		var err error
		if resource, err = p.facts.Resource(obj.GroupVersionKind()); err != nil {
			return nil, fmt.Errorf("%s: %w", manifest.RefOf(obj), err)
		}
	}
	s := &step{Manifest: obj.Object, Generated: obj.GetName() == "", NewKind: newKind, source: from}
	s.entry = entry{Source: index + 1, Stage: from.stage, DefaultNamespace: obj.GetNamespace() == ""}
	s.Withheld = manifest.RefOf(obj).Kind == manifest.Secret && hasValues(obj) || from.recorded != nil && from.recorded.Withheld
	s.Target = resource.At(cmp.Or(obj.GetNamespace(), p.facts.Namespace), obj.GetName())
	if err := p.account.Check(s.Target.Ref()); err != nil {
		return nil, err
	}
	if resource.Namespaced {
		s.location = obj.GetNamespace()
	}
	obj.SetNamespace(s.Target.Namespace)
	if err := p.restoreValues(s); err != nil {
		return nil, err
	}
	s.versioned = isVersioned(p.account, p.stageOf(s), obj)
	p.dropVersion(s)
	s.BaseName = cmp.Or(obj.GetName(), obj.GetGenerateName())
	s.Priority = p.account.Traits(resource.Wire()).Priority
	if s.NewKind {
		s.Priority = max(s.Priority, p.account.Traits(manifest.CRD).Priority+1)
	}

	p.chooseStrategy(s)
	return s, nil
}

// chooseStrategy is called again whenever the step stops being versioned.
func (p *planner) chooseStrategy(s *step) {
	obj := s.object()
	switch serverSide := manifest.Annotation(obj, manifest.ServerSideApply); {
	case s.Generated:
		// A plain create, with no last-applied annotation.
		s.Strategy = kube.Replace
	case manifest.Flag(obj, manifest.Recreate, false) && s.ValuesOf != "" && !s.versioned:
		s.Strategy = kube.Replace
		p.warnf("%s is changed in place and not recreated, because its hidden values exist nowhere else; to recreate it, give all of them",
			s.Target)
	case manifest.Flag(obj, manifest.Recreate, false), s.Hook != nil && s.runsToEnd():
		s.Recreate = !s.versioned
	case manifest.Flag(obj, manifest.Replace, false):
		s.Strategy = kube.Replace
	case serverSide == "true":
		s.Strategy = kube.ServerSide
	case serverSide == "force-conflicts":
		s.Strategy = kube.ServerSideForced
	}
}

// restoreValues completes a Secret that was read with its values hidden.
func (p *planner) restoreValues(s *step) error {
	obj := s.object()
	if !manifest.IsRedacted(obj) {
		return nil
	}
	var live *manifest.Object
	if !s.Generated {
		var err error
		if live, err = p.facts.Object(s.Target); err != nil {
			return err
		}
	}
	given := maps.Clone(manifest.Map(obj.Object, "data"))
	if err := manifest.Unredact(obj, live); err != nil {
		return err
	}
	if isMerged(obj) && !isVersioned(p.account, p.stageOf(s), obj) {
		// Another writer's keys stay by themselves. Applied, they would become the next deploy's to remove.
		applied := map[string]any{}
		if last := manifest.LastAppliedOf(live); last != nil {
			applied = manifest.Map(manifest.AsStored(last).Object, "data")
		}
		maps.DeleteFunc(manifest.Map(obj.Object, "data"), func(key string, _ any) bool { return given[key] == nil && applied[key] == nil })
	}
	s.Target.Name, s.ValuesOf = obj.GetName(), live.GetResourceVersion()
	return nil
}

// isMerged reports whether obj asks for no strategy but the default.
func isMerged(obj *manifest.Object) bool {
	return !manifest.Flag(obj, manifest.Recreate, false) && !manifest.Flag(obj, manifest.Replace, false) &&
		!slices.Contains([]string{"true", "force-conflicts"}, manifest.Annotation(obj, manifest.ServerSideApply))
}

// isVersioned leaves automatic versioning to chooseNames.
func isVersioned(acct *account.Account, stage revision.Stage, obj *manifest.Object) bool {
	byDefault := acct.Traits(manifest.RefOf(obj).Kind).Versioned && stage.Options.Versioning != apiv1.VersionNever
	if stage.Versioned != nil {
		byDefault = *stage.Versioned
	}
	return obj.GetName() != "" && manifest.Flag(obj, manifest.Versioned, byDefault)
}

// Contested returns the objects of a request on which its order among other
// requests matters. Versions of config and generated names never clash.
func Contested(acct *account.Account, req *request.Deploy) (contested []manifest.Ref) {
	stage := StageOf(req, acct.Deploy)
	mayStayPlain := stage.Options.Versioning == apiv1.VersionAuto || isOn(stage.Options.Hooks)
	for _, obj := range req.Manifests {
		ref := manifest.RefOf(obj)
		if ref.Name != "" && (!ref.Kind.IsConfig() || mayStayPlain || !isVersioned(acct, stage, obj)) {
			contested = append(contested, ref)
		}
	}
	return contested
}

// generateName names the object as an API server would, but from the task, so
// that every attempt and every plan of it gives the same name.
func (p *planner) generateName(s *step, index int) error {
	const alphabet, suffixLength, maxLength = "bcdfghjklmnpqrstvwxz2456789", 5, 63
	for salt := 0; ; salt++ {
		sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %d", p.key, index, salt))
		suffix := sum[:suffixLength]
		for i, b := range suffix {
			suffix[i] = alphabet[int(b)%len(alphabet)]
		}
		s.Target.Name = s.BaseName[:min(len(s.BaseName), maxLength-suffixLength)] + string(suffix)
		live, err := p.facts.Object(s.Target)
		if live == nil || manifest.Annotation(live, manifest.WrittenBy) == p.key {
			return err
		}
	}
}
