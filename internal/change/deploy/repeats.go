package deploy

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
)

// aliases returns the names with a version under which the request holds a step's config.
func (s *step) aliases() (refs []manifest.Ref) {
	for _, name := range s.givenNames {
		if name != s.BaseName {
			refs = append(refs, s.Target.Ref().Named(name))
		}
	}
	return refs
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
	names := slices.Concat(earlier.givenNames, s.givenNames)
	slices.Sort(names)
	s.givenNames = slices.Compact(names)
	s.ambiguous = earlier.ambiguous
	switch {
	case len(s.givenNames) > 1 || earlier.BaseName != s.BaseName:
		s.ambiguous = s.ambiguous || !isSameVersion(earlier, s)
	case !reflect.DeepEqual(earlier.Manifest, s.Manifest):
		p.warnf("the request holds %s more than once, with different content, and only the last is deployed; remove or rename the others",
			s.Target)
	}
	p.plan.Skipped = append(p.plan.Skipped, skipped{s.Target.Ref(), "the request holds it again further on, and the last one counts"})
	*earlier = *s
	p.register(earlier)
}

func isSameVersion(a, b *step) bool {
	return a.versioned && b.versioned && a.BaseName == b.BaseName && reflect.DeepEqual(manifest.Content(a.object()), manifest.Content(b.object()))
}

// checkOneVersionEach refuses to choose among the versions of a name, since a
// workload that names one of them would get another's content.
func (p *planner) checkOneVersionEach() error {
	var problems []error
	for _, s := range p.plan.Steps {
		if s.ambiguous {
			problems = append(problems, fault.New(fault.Invalid, "the request holds versions of %s that differ (%s), and a deploy makes only one. "+
				`Keep the one that the workloads use, or annotate each with %s: "false" to deploy it under its full name`,
				s.Target, strings.Join(s.givenNames, ", "), manifest.Versioned))
		}
	}
	return fault.Wrap(fault.Invalid, errors.Join(problems...))
}
