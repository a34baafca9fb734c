package deploy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/clouddriver/clouddriver/internal/change/bind"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/version"
)

// withholdAll takes out the objects of a revision that are not deployed again.
func (p *planner) withholdAll() error {
	if p.replay == nil {
		return nil
	}
	p.plan.Unselected = append(p.plan.Unselected, p.spared...)
	for _, s := range slices.Clone(p.plan.Steps) {
		reason, err := p.withhold(s)
		if facts.Failed(err) {
			return err
		}
		if reason == "" {
			continue
		}
		recorded := s.source.recorded
		if !p.replay.Elsewhere && !p.replay.Keeps(s.Target.Ref()) && !recorded.Rotated {
			s.Data = recorded.Data
		}
		s.Withheld, s.WasVersioned, s.Rolls = true, recorded.Versioned, recorded.Rolls
		s.Manifest = manifest.MetadataOnly(s.object()).Object
		p.leaveOut(s, reason)
	}
	if p.facts.Incomplete() {
		return facts.ErrMissing
	}
	if len(p.plan.Steps) == 0 {
		return fault.New(fault.Invalid, "nothing of the revision can be deployed again: %s is left out, because %s",
			p.plan.Skipped[0].Ref, p.plan.Skipped[0].Reason)
	}
	return nil
}

// replayFor adds what the plan shows to what the request says.
func (p *planner) replayFor() *bind.Replay {
	if p.replay == nil {
		return nil
	}
	replay := *p.replay
	replay.MayCreateConfig = slices.ContainsFunc(p.plan.Steps, func(s *step) bool { return s.Hook != nil && s.runsToEnd() })
	for _, s := range p.plan.LeftOut {
		if replay.OtherAccount && manifest.Flag(s.source.Object, manifest.PerAccount, false) {
			replay.PerAccount = append(replay.PerAccount, s.Target.Ref())
		}
	}
	return &replay
}

// withhold reports why a revision's object is not deployed again, or returns "".
// It gives a roll-back's versioned Secret its values from the cluster.
func (p *planner) withhold(s *step) (reason string, err error) {
	recorded, ref := s.source.recorded, s.Target.Ref()
	own, err := p.isAccountsOwn(s)
	switch {
	case p.replay.Keeps(ref):
		return "it is kept as the account has it", p.checkHas(s)
	case err != nil:
		return "", err
	case own:
		return "it is marked per-account, so the account keeps its own", p.checkHas(s)
	case !recorded.Withheld:
		return "", nil
	case ref.Kind != manifest.Secret:
		return "the revision kept it as the account had it", nil
	case p.replay.Elsewhere:
		return "the account has its own, and a Secret's values never travel", p.checkHas(s)
	case recorded.Rotated:
		return "it has been rotated and rebound since the revision", p.checkHas(s)
	case recorded.Data == "":
		return "the revision kept it as the account had it", p.checkHas(s)
	case recorded.Versioned:
		return p.restoreSecret(s)
	}
	return "a Secret with no versions stays as it is", p.checkHas(s)
}

// isAccountsOwn reports whether either account has marked a promoted ConfigMap as meant to differ.
func (p *planner) isAccountsOwn(s *step) (bool, error) {
	if !p.replay.OtherAccount || s.kind() != manifest.ConfigMap || s.Generated {
		return false, nil
	}
	if manifest.Flag(s.source.Object, manifest.PerAccount, false) {
		return true, nil
	}
	return bind.IsPerAccount(p.facts, s.Target)
}

// checkHas fails if the account lacks config that is not deployed with the rest.
func (p *planner) checkHas(s *step) error {
	if !s.kind().IsConfig() {
		return nil
	}
	recorded := s.source.recorded
	live, err := p.facts.Usable(s.Target)
	if live != nil {
		digest := p.digest(manifest.AsSubmitted(live))
		if recorded.Rolls {
			p.rolling[s.Target.Ref()] = digest
		}
		if !p.replay.Elsewhere && !p.replay.Keeps(s.Target.Ref()) && recorded.Data != "" && recorded.Data != digest {
			p.warnf("%s has changed since the revision, and cannot go back because it has no versions; deploy its earlier values if they are wanted",
				s.Target)
		}
		return nil
	}
	if facts.Failed(err) {
		return err
	}
	found, familyErr := p.facts.Highest(s.Target, func(store.Version) bool { return true }, nil)
	if found != nil || err != nil || familyErr != nil {
		return cmp.Or(familyErr, err)
	}
	if p.replay.Elsewhere && manifest.Flag(s.source.Object, manifest.PerAccount, false) {
		return fault.New(fault.Invalid, "%s does not exist in account %s. Deploy it there first, because %s says that each account has its own",
			s.Target, p.account.Name, manifest.PerAccount)
	}
	return bind.Lacking(s.Target.Ref(), p.account.Name, "")
}

// restoreSecret lets the version with the revision's content become current again.
func (p *planner) restoreSecret(s *step) (reason string, err error) {
	wanted := s.source.recorded.Data
	found, err := bind.VersionWith(p.facts, s.Target, wanted)
	if err != nil {
		return "", err
	}
	if found == nil {
		return "", fault.New(fault.Invalid, "%s is gone: no version has the content of the revision's %s, and a revision holds no Secret's values. "+
			`Deploy that content first, or take the account's current one with keep: [%q] (--keep secret/%s)`,
			s.Target, s.source.recorded.Name, s.Target.Ref().FullName(), s.Target.Name)
	}
	family, _ := p.facts.Families.Peek(s.Target)
	if current, ok := version.Current(family.Versions); ok && current.Digest != found.Digest {
		p.warnf("%s goes back from %s to %s; if its values were rotated, use keep", s.Target, current.Reference(), found.Reference())
	}
	for _, holder := range []*manifest.Object{manifest.LastAppliedOf(found.Live), found.Live} {
		if holder != nil && p.digest(holder) == wanted {
			s.Manifest["data"] = maps.Clone(manifest.Map(manifest.AsStored(holder).Object, "data"))
			s.valuesRestored = true
			return "", nil
		}
	}
	return "its version is bound as it is", nil
}

// warnOfRerun names a Job, such as an old migration, that a roll-back starts again.
func (p *planner) warnOfRerun(s *step) {
	starts := s.New || s.Recreate || s.Generated
	if p.isRollback() && s.Hook == nil && s.runsToEnd() && starts {
		p.warnf("%s runs again, since it is no hook; to leave it out, use keep", s.Target)
	}
}

// warnOfSecondCopy names a workload that a promotion creates, though the account runs it in
// another namespace. What cannot be read goes unmentioned, and fails nothing.
func (p *planner) warnOfSecondCopy(s *step) {
	if p.replay == nil || p.isRollback() || p.overridden || s.follows != nil || !s.source.recorded.IsWorkload() {
		return
	}
	isCopy := func(o revision.Object) bool {
		return o.Written() && o.Ref().Kind == s.kind() && o.Key().Name == s.BaseName && o.Namespace != s.Target.Namespace
	}
	deploys, _ := p.facts.Deploys.Get(p.req.Moniker.App)
	for _, earlier := range deploys {
		if i := slices.IndexFunc(earlier.Objects, isCopy); i >= 0 {
			if exists, _ := p.anyExists(earlier.Objects[i : i+1]); exists {
				p.warnf("%s is a second copy: %s stays as it is. To replace that, promote to its namespace", s.Target, earlier.Objects[i].Ref())
			}
			return
		}
	}
}
