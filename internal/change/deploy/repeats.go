package deploy

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/clouddriver/clouddriver/internal/manifest"
)

// familyOf names config without the version that it had in the cluster from which it was read.
func (p *planner) familyOf(obj *manifest.Object) manifest.Ref {
	ref := manifest.RefOf(obj)
	ref.Namespace = cmp.Or(ref.Namespace, p.facts.Namespace)
	if name, _, ok := manifest.VersionOf(obj); ok {
		ref.Name = name
	}
	return ref
}

func (p *planner) findGivenNames() map[manifest.Ref][]string {
	names := map[manifest.Ref][]string{}
	for _, s := range p.sources {
		if family := p.familyOf(s.Object); family.Kind.IsConfig() && !slices.Contains(names[family], s.GetName()) {
			names[family] = append(names[family], s.GetName())
		}
	}
	return names
}

// dropVersion lets a version that was read, and perhaps edited, make the next one. Several
// of one name stay apart, or a workload that names one would get another's content.
func (p *planner) dropVersion(s *step) {
	family := p.familyOf(s.object())
	if !s.versioned || !s.kind().IsConfig() || family.Name == s.Target.Name {
		return
	}
	if len(p.givenNames[family]) > 1 {
		p.warnf("the request holds several versions of %s, so %s is versioned under that whole name", family, s.Target.Name)
		return
	}
	s.Target.Name = family.Name
	s.object().SetName(family.Name)
}

// aliases returns the name with a version under which the request holds a step's config, if it does.
func (s *step) aliases() []manifest.Ref {
	if _, _, wasRead := manifest.VersionOf(s.source.Object); wasRead && s.versioned && s.kind().IsConfig() {
		return []manifest.Ref{s.Target.Ref().Named(s.source.GetName())}
	}
	return nil
}

// register makes a step known by each name that the request may call it.
func (p *planner) register(s *step) {
	if s.Generated {
		return
	}
	p.submitted[s.Target.Ref()] = s
	for _, alias := range s.aliases() {
		p.submitted[alias] = s
	}
}

// replaceStep puts a step in the place of an earlier one for the same object.
func (p *planner) replaceStep(earlier, s *step) {
	if !reflect.DeepEqual(earlier.Manifest, s.Manifest) {
		p.warnf("the request holds %s more than once, with different content, and only the last is deployed; remove or rename the others",
			s.Target)
	}
	p.plan.Skipped = append(p.plan.Skipped, skipped{s.Target.Ref(), "the request holds it again further on, and the last one counts"})
	*earlier = *s
}
