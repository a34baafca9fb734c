package deploy

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/clouddriver/clouddriver/internal/change/execute"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/hook"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/version"
)

// wave is the objects that are stable before any later one is written. Its fields
// are in the order in which they count.
type wave struct {
	// Stage counts the revisions that are deployed as one.
	Stage  int        `json:"stage,omitempty"`
	Phase  hook.Phase `json:"phase,omitempty"`
	Number int        `json:"number,omitempty"`
	// Turn is the name of a Job or Pod that runs by itself, after the rest of its number.
	Turn string `json:"turn,omitempty"`
}

func (w wave) compare(other wave) int {
	return cmp.Or(cmp.Compare(w.Stage, other.Stage), cmp.Compare(w.Phase, other.Phase),
		cmp.Compare(w.Number, other.Number), cmp.Compare(w.Turn, other.Turn))
}

// waveName names a step's wave, or returns "" if the plan has only one.
func (p *plan) waveName(s *step) string {
	last := p.Steps[len(p.Steps)-1]
	if p.Steps[0].Wave == last.Wave {
		return ""
	}
	event, name := "upgrade", strconv.Itoa(s.Wave.Number)
	if p.Install {
		event = "install"
	}
	switch s.Wave.Phase {
	case hook.Pre:
		name = "pre-" + event + " " + name
	case hook.Post:
		name = "post-" + event + " " + name
	case hook.Main:
	}
	if p.Steps[0].Wave.Stage != last.Wave.Stage {
		return fmt.Sprintf("%s of stage %d", name, s.Wave.Stage+1)
	}
	return name
}

// hookPolicy is the part of a step that only hooks have.
type hookPolicy struct {
	DeleteOnSuccess bool `json:"deleteOnSuccess,omitempty"`
	DeleteOnFailure bool `json:"deleteOnFailure,omitempty"`
}

// runsToEnd reports whether a wait for the step is for its exit.
func (s *step) runsToEnd() bool {
	return s.kind().Can(manifest.RunsOnce) || s.Hook != nil && s.kind() == manifest.Pod
}

func (p *planner) hookOf(s *step) *hook.Hook {
	if !isOn(p.stageOf(s).Options.Hooks) {
		return nil
	}
	return hook.Of(s.source.Object)
}

// placeInWaves gives each step its wave, and takes out the hooks of other events.
func (p *planner) placeInWaves() (err error) {
	if slices.ContainsFunc(p.plan.Steps, func(s *step) bool { return p.hookOf(s) != nil }) {
		if p.plan.Install, err = p.isInstall(); err != nil {
			return err
		}
	}
	var ignored []*step
	for _, s := range slices.Clone(p.plan.Steps) {
		hooks := isOn(p.stageOf(s).Options.Hooks)
		if !hooks && hook.Marked(s.object()) && !p.req.IsJob {
			ignored = append(ignored, s)
		}
		s.Wave.Stage = s.Stage
		if s.Wave.Number, err = hook.Wave(s.object(), hooks); err != nil {
			return fmt.Errorf("%s: %w", s.Target, err)
		}
		if h := p.hookOf(s); h != nil {
			if err := p.placeHook(s, h); err != nil {
				return err
			}
		}
	}
	if err := p.checkUnique(); err != nil {
		return err
	}
	if len(ignored) > 0 {
		p.warnf("hooks are off, so what Helm or Argo CD would deploy at another time, or never, goes out with the rest: %s. "+
			"Set clouddriver.hooks to honour them", namesOf(ignored))
	}
	return nil
}

// checkUnique refuses two hooks of one name that are both left in the plan.
func (p *planner) checkUnique() error {
	clear(p.submitted)
	for _, s := range p.plan.Steps {
		if p.submitted[s.Target.Ref()] != nil {
			return fault.New(fault.Invalid, "%s is two hooks of this deploy; give them different names", s.Target)
		}
		p.register(s)
	}
	return nil
}

func (p *planner) placeHook(s *step, h *hook.Hook) error {
	s.Hook = &hookPolicy{h.DeleteOnSuccess, h.DeleteOnFailure}
	phases, event := h.Upgrade, "an upgrade"
	if p.plan.Install {
		phases, event = h.Install, "an install"
	}
	switch {
	case len(phases) == 0:
		p.leaveOut(s, fmt.Sprintf("it is a hook for %.100s, and this is %s", h.Events, event))
		return nil
	case p.isRollback() && !p.plan.Install && (s.runsToEnd() || h.DeleteOnSuccess):
		p.leaveOut(s, "a roll-back runs no hooks")
		return nil
	case len(phases) > 1 && s.runsToEnd():
		return fault.New(fault.Invalid, "%s is a hook for %.100s, and one deploy cannot run it twice; make it two, with different names",
			s.Target, h.Events)
	}
	s.Wave.Phase = phases[0]
	if s.runsToEnd() {
		s.versioned = false
		p.chooseStrategy(s)
		if h.InTurn {
			s.Wave.Turn = s.BaseName
		}
	}
	return nil
}

// isInstall reports whether none of the request's workloads exists yet, under this
// name or an earlier one. For a request that has none, its other objects count.
func (p *planner) isInstall() (bool, error) {
	if p.install != nil {
		return *p.install, nil
	}
	signs := slices.DeleteFunc(slices.Clone(p.plan.Steps), func(s *step) bool {
		return p.hookOf(s) != nil || s.Generated || s.NewKind || s.kind() == manifest.Namespace || s.kind() == manifest.CRD
	})
	isWorkload := func(s *step) bool { return s.kind().Can(manifest.RunsPods|manifest.RollsOut) && !s.runsToEnd() }
	if slices.ContainsFunc(signs, isWorkload) {
		signs = slices.DeleteFunc(signs, func(s *step) bool { return !isWorkload(s) })
	}
	install := true
	for _, s := range signs {
		live, err := p.facts.Usable(s.Target)
		if live == nil && s.versioned && !facts.Failed(err) {
			var family *version.Family
			family, err = p.facts.Families.Get(s.Target)
			install = install && (family == nil || len(family.Versions) == 0)
		}
		if facts.Failed(err) {
			return false, err
		}
		install = install && live == nil
	}
	if install {
		renamed, err := p.runsUnderOtherNames()
		if facts.Failed(err) {
			return false, err
		}
		install = !renamed
	}
	if p.facts.Incomplete() {
		return false, facts.ErrMissing
	}
	return install, nil
}

// runsUnderOtherNames reports whether a workload still exists that the last deploy of
// the same apply set, or with the same hook Job, has written.
func (p *planner) runsUnderOtherNames() (bool, error) {
	planned := p.outline(&p.plan, store.Revision{})
	if planned.Application == "" {
		return false, nil
	}
	deploys, err := p.facts.Deploys.Get(planned.Application)
	if err != nil {
		return false, err
	}
	isOurHook := func(o revision.Object) bool {
		s := p.submitted[o.Key()]
		return o.Transient && o.RunsOnce() && s != nil && p.hookOf(s) != nil
	}
	for _, earlier := range deploys {
		written := slices.DeleteFunc(earlier.Workloads(), func(o revision.Object) bool { return !o.Written() })
		if len(written) > 0 && (planned.Repeats(earlier) || slices.ContainsFunc(earlier.Objects, isOurHook)) {
			return p.anyExists(written)
		}
	}
	return false, nil
}

func (p *planner) anyExists(objects []revision.Object) (exists bool, _ error) {
	for _, o := range objects {
		var live *manifest.Object
		t, err := p.facts.Locate(o.Ref())
		if err == nil {
			live, err = p.facts.Usable(t)
		}
		// A kind that has gone has taken its objects along.
		if facts.Failed(err) && !fault.Is(err, fault.NotFound) {
			return false, err
		}
		exists = exists || live != nil
	}
	return exists, nil
}

// bringForward moves what an earlier wave needs into that wave, if writing it early
// changes nothing that runs: a version, or an object that does not exist yet.
func (p *planner) bringForward() {
	if len(p.plan.Steps) == 0 || p.plan.Steps[0].Wave == p.plan.Steps[len(p.plan.Steps)-1].Wave {
		return
	}
	for pending := slices.Clone(p.plan.Steps); len(pending) > 0; pending = pending[1:] {
		s := pending[0]
		for _, needed := range p.needsOf(s) {
			if (needed.Version != nil || needed.New) && needed.Wave.compare(s.Wave) > 0 {
				needed.Wave = s.Wave
				needed.Wave.Turn = ""
				pending = append(pending, needed)
			}
		}
	}
}

// needsOf returns the steps without which s cannot be written, or its pods start.
func (p *planner) needsOf(s *step) (needs []*step) {
	need := func(kind manifest.Kind, namespace, name string) {
		if other := p.submitted[manifest.Ref{Kind: kind, Namespace: namespace, Name: name}]; other != nil && other != s {
			needs = append(needs, other)
		}
	}
	need(manifest.Namespace, "", s.Target.Namespace)
	if s.NewKind {
		need(manifest.CRD, "", s.Target.Resource.Resource+"."+s.Target.Resource.Group)
	}
	for _, binding := range s.Bindings {
		if kind := manifest.KindOfArtifact(binding.Type); kind.IsConfig() {
			need(kind, s.Target.Namespace, binding.Name)
		}
	}
	for _, template := range podTemplates(s.Manifest) {
		need(manifest.ServiceAccount, s.Target.Namespace, manifest.String(template, "spec", "serviceAccountName"))
	}
	return needs
}

func (p *planner) sortSteps() {
	slices.SortStableFunc(p.plan.Steps, func(a, b *step) int { return cmp.Or(a.Wave.compare(b.Wave), cmp.Compare(a.Priority, b.Priority)) })
}

func namesOf(steps []*step) string {
	var names []string
	for _, s := range steps {
		names = append(names, s.Target.String())
	}
	return execute.Abridged(names)
}
