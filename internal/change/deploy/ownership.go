package deploy

import (
	"maps"
	"slices"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/store"
)

// joinSets marks each lasting object with its apply set.
func (p *planner) joinSets() {
	if !slices.ContainsFunc(p.stages, func(stage revision.Stage) bool { return stage.Options.ApplySet != "" }) {
		return
	}
	for _, set := range p.outline(&p.plan, store.Revision{}).Sets() {
		for _, s := range p.plan.Steps {
			if s.Hook != nil || s.Generated || !slices.Contains(set.Stages, s.Stage) {
				continue
			}
			s.Set = set.Marks[0]
			manifest.Annotate(s.object(), manifest.ApplySet, s.Set)
			if other := manifest.Annotation(p.liveOf(s), manifest.ApplySet); other != "" && !slices.Contains(set.Marks, other) {
				s.SharedWith = other
			}
		}
	}
}

// liveOf returns the object that the step writes to, or nil if it makes a new one.
func (p *planner) liveOf(s *step) *manifest.Object {
	if s.Version == nil {
		return s.follows
	}
	live, _ := p.facts.Objects.Peek(s.Target)
	return live
}

// warnOfTakeovers names what another application has deployed. A version of config
// is no takeover, since applications may share one.
func (p *planner) warnOfTakeovers() {
	taken := map[string][]*step{}
	for _, s := range p.plan.Steps {
		if owner := manifest.ApplicationOf(s.follows); owner != "" && owner != s.application() {
			taken[owner] = append(taken[owner], s)
		}
	}
	for _, owner := range slices.Sorted(maps.Keys(taken)) {
		p.warnf("this deploy takes over from application %s: %s", owner, namesOf(taken[owner]))
	}
}
