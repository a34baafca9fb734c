package deploy

import (
	"fmt"
	"slices"

	"github.com/clouddriver/clouddriver/internal/change/bind"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/imagetag"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/version"
)

// planner makes one plan from one set of facts.
type planner struct {
	*deployment
	facts  *facts.Facts
	binder *bind.Binder
	// submitted holds the steps by the names that the request gave them.
	submitted map[manifest.Ref]*step
	// givenNames holds the names that the request gives to config, by the name with no version.
	givenNames map[manifest.Ref][]string
	// rolling holds the content of the plain config whose change restarts its users.
	rolling map[manifest.Ref]string
	plan    plan
	pins    []store.Pin
}

func (d *deployment) makePlan(known *facts.Facts) (*plan, []store.Pin, error) {
	p := &planner{deployment: d, facts: known, submitted: map[manifest.Ref]*step{}, rolling: map[manifest.Ref]string{}}
	p.givenNames = p.findGivenNames()
	if err := p.resolve(); err != nil {
		return nil, nil, err
	}
	p.binder = d.Binding.New(known, bind.Request{
		Application: d.req.Moniker.App, Offer: d.req.Offer, Hidden: d.hidden, Replay: p.replayFor(),
		MayUse:          func(namespace string) bool { return d.account.CheckNamespace(namespace) == nil },
		MayCreateConfig: slices.ContainsFunc(p.plan.Steps, func(s *step) bool { return !refs.Builtin(s.Target.Resource.GroupKind()) }),
	})
	// Each stage goes over every step, so that the facts they lack are gathered together.
	// Config is named first, because a ServiceAccount deploys before its Secrets.
	for _, config := range []bool{true, false} {
		for i, s := range p.plan.Steps {
			if s.kind().IsConfig() != config {
				continue
			}
			if err := p.bindAndName(s, i); facts.Failed(err) {
				return nil, nil, err
			}
		}
	}
	if known.Incomplete() {
		return nil, nil, facts.ErrMissing
	}
	if err := p.bindLeftOut(); err != nil {
		return nil, nil, err
	}
	p.joinSets()
	for _, s := range p.plan.Steps {
		if err := p.finish(s); facts.Failed(err) {
			return nil, nil, err
		}
	}
	p.warnOfTakeovers()
	p.bringForward()
	p.sortSteps()
	var err error
	if p.plan.Binding, err = p.binder.Finish(); err != nil {
		return nil, nil, err
	}
	return &p.plan, append(p.pins, p.plan.Binding.Pins...), nil
}

func (p *planner) warnf(format string, args ...any) {
	p.plan.Warnings = append(p.plan.Warnings, fmt.Sprintf(format, args...))
}

// bindAndName rewrites one object's references, and gives it its final name.
func (p *planner) bindAndName(s *step, index int) error {
	submitted := s.Target.Ref()
	if err := p.findPredecessor(s, index); facts.Failed(err) {
		return err
	}
	p.recordPredecessor(s)
	var err error
	consumer := s.consumer()
	if s.Bindings, err = p.binder.Bind(consumer); err != nil {
		return err
	}
	for _, binding := range s.Bindings {
		content := p.binder.ContentAt(consumer.Ref, binding.Field)
		s.Digests = append(s.Digests, content.Version)
		s.PlainDigests = append(s.PlainDigests, content.Plain)
	}
	if s.kind().IsConfig() {
		s.Data = p.digestOf(s)
	}
	versionName, digest := "", ""
	if s.versioned {
		if err := p.chooseVersion(s); facts.Failed(err) {
			return err
		}
	}
	if s.Version != nil {
		versionName, digest = manifest.FormatVersion(s.Version.Number), s.Data
	}
	s.Artifact = bind.Artifact(p.account.Name, submitted, versionName, s.Target.Name)
	p.binder.Provide(submitted, s.Artifact, digest, s.aliases()...)
	for i := range s.Bindings {
		s.Bindings[i].Consumer.Name = s.Target.Name
	}
	if err := p.chooseReplicas(s); facts.Failed(err) {
		return err
	}
	return p.attachTraffic(s)
}

func (s *step) consumer() bind.Consumer {
	c := bind.Consumer{Ref: s.Target.Ref(), Kind: s.Target.Resource.GroupVersionKind, Body: s.Manifest, Live: s.follows}
	if s.source.recorded != nil {
		c.Recorded = s.source.recorded.Uses
	}
	return c
}

// bindLeftOut gives the hooks of other events their images, for the revision's sake.
func (p *planner) bindLeftOut() (err error) {
	for _, s := range p.plan.LeftOut {
		c := s.consumer()
		c.ImagesOnly = true
		if s.Bindings, err = p.binder.Bind(c); err != nil {
			return err
		}
	}
	return nil
}

// finish checks and stamps an object once all of the request is bound.
func (p *planner) finish(s *step) error {
	s.object().SetName(s.Target.Name)
	if err := imagetag.Check(p.account.Account, p.Binding.Table, s.object(), nil); err != nil {
		return err
	}
	if err := p.planRebind(s); err != nil {
		return err
	}
	p.rollWithConfig(s)
	p.warnOfRerun(s)
	p.warnOfSecondCopy(s)
	if err := p.stamp(s); err != nil {
		return err
	}
	if s.Version == nil {
		return p.protectVersion(s)
	}
	p.placeInOrder(s)
	p.warnOfOlderUsers(s)
	return nil
}

// findPredecessor sets s.follows, and pins config that is about to be written.
func (p *planner) findPredecessor(s *step, index int) error {
	switch {
	case s.Generated:
		return p.generateName(s, index)
	case s.versioned && s.kind().IsConfig():
		return nil
	case s.versioned:
		highest, err := p.facts.Highest(s.Target, func(store.Version) bool { return true }, nil)
		if highest != nil {
			s.follows = highest.Live
		}
		return err
	}
	live, err := p.facts.Object(s.Target)
	s.follows, s.New = live, live == nil
	if live != nil && live.GetDeletionTimestamp() == nil {
		s.UID = string(live.GetUID())
	}
	switch {
	case s.kind().IsConfig() && live != nil:
		p.pins = append(p.pins, store.PinOf(live))
	case s.grouped():
		p.pins = append(p.pins, store.PinByName(s.Target.Ref()))
	}
	return err
}

// protectVersion refuses to overwrite a version that is deployed by its full
// name. With the same content, the object keeps the stamps that make it one.
func (p *planner) protectVersion(s *step) error {
	if !s.kind().IsConfig() {
		return nil
	}
	row, ok := version.Describe(p.account.Name, s.follows, p.digest)
	if !ok {
		return nil
	}
	if row.Digest != p.digest(s.object()) {
		return fault.New(fault.Invalid, "%s is a version of %s and cannot be given other content; deploy %s to make a new version",
			s.Target, row.Name, row.Name)
	}
	for _, key := range []string{manifest.ArtifactName, manifest.ArtifactVersion, manifest.MonikerCluster, manifest.MonikerSequence} {
		manifest.Annotate(s.object(), key, manifest.Annotation(s.follows, key))
	}
	if sequence, ok := s.follows.GetLabels()[manifest.MonikerSequence]; ok {
		manifest.EnsureMap(s.Manifest, "metadata", "labels")[manifest.MonikerSequence] = sequence
	}
	return nil
}
