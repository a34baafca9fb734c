package bind

import (
	"fmt"
	"slices"

	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/version"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Replay says that a request deploys revisions again.
type Replay struct {
	// Elsewhere says that they are of another account or namespace.
	Elsewhere bool
	// OtherAccount says that it is another account.
	OtherAccount bool
	// OfPart says that only some of their objects are deployed.
	OfPart bool
	// PerAccount names the config that the revisions mark as meant to differ between accounts.
	PerAccount []manifest.Ref
	// Keep names, with no namespace, what is to stay as the account has it.
	Keep []manifest.Ref
	// MayCreateConfig says that something of the request runs before its workloads,
	// and may create config that is missing now.
	MayCreateConfig bool
}

// Keeps reports whether an object is to stay as the account has it.
func (r *Replay) Keeps(ref manifest.Ref) bool {
	return r != nil && slices.ContainsFunc(r.Keep, func(kept manifest.Ref) bool { return kept.Name == ref.Name && kept.Kind.Is(ref.Kind) })
}

// BaseName returns the name of what a use was bound to, with no version.
func BaseName(use revision.Use) string {
	if name, _, ok := manifest.SplitVersion(use.Reference); ok && use.Digest != "" {
		return name
	}
	return use.Name
}

func recordedAt(uses []revision.Use, path string) *revision.Use {
	if i := slices.IndexFunc(uses, func(use revision.Use) bool { return use.Field == path }); i >= 0 {
		return &uses[i]
	}
	return nil
}

// fromRevision comes before the numbered rules. It binds the content that the
// revision had, or fails: it never settles for what the account may not check.
func (b *Binder) fromRevision(r reference) (*decision, error) {
	if r.recorded == nil {
		return nil, nil
	}
	d, err := b.replay(r, *r.recorded)
	if fault.Is(err, fault.Forbidden) && (r.recorded.Reference != r.Name || r.recorded.Digest != "") {
		return nil, fault.New(fault.Invalid, "%s, and which version has the revision's content is unknown: %v", r, err)
	}
	b.warnOfOtherContent(r, d, err)
	return d, err
}

// warnOfOtherContent is for an unversioned ConfigMap that the revision only names.
// Such config often differs between accounts on purpose, so it fails nothing.
func (b *Binder) warnOfOtherContent(r reference, d *decision, unknown error) {
	had := r.recorded.PlainDigest
	if had == "" || b.Replay.Keeps(r.target.Ref()) || r.Name == manifest.ClusterCA || b.differs[r.target] {
		return
	}
	var how string
	switch {
	case fault.Is(unknown, fault.Forbidden):
		how = "cannot be read, so it may have other content than the revision ran with"
	case unknown == nil && d == nil:
		how = "does not exist, though the revision ran with it"
	case d == nil || d.live == nil || b.facts.Digest(d.live) == had:
		return
	case b.Replay.Elsewhere && manifest.Flag(d.live, manifest.PerAccount, false):
		return
	default:
		how = "has other content than the revision ran with"
	}
	b.differs[r.target] = true
	b.Warn("%s %s. The revision only names it, so deploy that content if it is wanted, or accept this with keep", r.target, how)
}

func (b *Binder) replay(r reference, use revision.Use) (*decision, error) {
	// A manifest may name a version in full, whose number means nothing elsewhere.
	r.Name = BaseName(use)
	r.target = r.target.Named(r.Name)
	ref := r.target.Ref()
	p := b.provided[ref]
	own := slices.Contains(b.Replay.PerAccount, ref)
	if !own && p == nil && b.Replay.OtherAccount && ref.Kind == manifest.ConfigMap && use.Digest != "" {
		var err error
		if own, err = IsPerAccount(b.facts, r.target); err != nil {
			return nil, err
		}
	}
	if d, err := b.rebound(r, use); d != nil || err != nil {
		return d, err
	}
	switch {
	case use.Rotated && !b.Replay.Keeps(ref):
		return b.rotated(r, use)
	case p != nil && (use.Digest == "" || p.Digest == "" || p.Digest == use.Digest):
		return b.fromRequest(r)
	case use.Rule == apiv1.RuleUnbound:
		return nil, nil
	case own, b.Replay.Keeps(ref), b.Replay.Elsewhere && ref.Kind == manifest.Secret:
		return b.accountsOwn(r, use)
	case use.Digest != "":
		return b.withContent(r, use)
	case use.Reference == r.Name:
		return b.accountsOwn(r, use)
	case b.Replay.Elsewhere:
		return nil, b.cannotReplay(r, "the content of %s is unknown, because its account could not read it", use.Reference)
	}
	absent, err := b.Hold(r.target.Named(use.Reference))
	if absent {
		err = b.cannotReplay(r, "%s no longer exists", use.Reference)
	}
	return &decision{reference: use.Reference, rule: apiv1.RuleRevision, reason: "the revision had it"}, err
}

func (b *Binder) cannotReplay(r reference, format string, args ...any) error {
	name := r.target.Ref().FullName()
	return fault.New(fault.Invalid, "%s, but %s. Deploy that content to account %s first, or take the account's current one with "+
		`keep: [%q] (--keep %s/%s)`, r, fmt.Sprintf(format, args...), b.facts.Account, name, r.target.Ref().Kind, r.Name)
}

// IsPerAccount reports whether the account has marked its config of that name, or the version
// that it deployed last, as its own. What it may not read counts as unmarked.
func IsPerAccount(known *facts.Facts, name kube.Target) (bool, error) {
	live, liveErr := known.Usable(name)
	last, lastErr := known.Best(name, deployedAt, nil)
	for _, err := range []error{liveErr, lastErr} {
		if err != nil && !fault.Is(err, fault.Forbidden) {
			return false, err
		}
	}
	if last != nil {
		live = last.Live
	}
	return manifest.Flag(live, manifest.PerAccount, false), nil
}

// VersionWith returns the usable version that has some content, or nil.
func VersionWith(known *facts.Facts, name kube.Target, digest string) (*version.Found, error) {
	same := func(v store.Version) bool { return v.Digest == digest || v.StoredDigest == digest }
	known.Expect(name, same)
	return known.Highest(name, same, func(v version.Found) bool { return version.Intact(v.Version, v.Live, known.Digest) })
}

func (b *Binder) withContent(r reference, use revision.Use) (*decision, error) {
	found, err := VersionWith(b.facts, r.target, use.Digest)
	if err != nil {
		return nil, err
	}
	if found != nil {
		if r.Type == refs.Secret && r.inUse != "" && r.inUse != found.Reference() {
			b.Warn("%s, and goes back from %s to %s; if its values were rotated, use keep", r, r.inUse, found.Reference())
		}
		if p := b.provided[r.target.Ref()]; p != nil && r.Type == refs.ConfigMap {
			b.Warn("%s, and gets %s as in its revision, though %s is deployed beside it", r, found.Reference(), p.Reference)
		}
		return fromVersion(found, apiv1.RuleRevision, "it has the content of the revision's "+use.Reference), nil
	}
	live, err := b.facts.Usable(r.target)
	switch {
	case err != nil:
		return nil, err
	case live != nil && b.facts.Digest(live) == use.Digest:
		return &decision{
			reference: r.Name, rule: apiv1.RuleRevision,
			reason: "it has the content of the revision's " + use.Reference, live: live,
		}, nil
	}
	if r.Type == refs.ConfigMap && b.provided[r.target.Ref()] != nil {
		// Keep would take the deployed content from the other workloads too.
		return nil, fault.New(fault.Invalid, "%s with the content of the revision's %s, which no version in namespace %s has, and the "+
			"revisions deploy other content. Rebind it where they ran, or deploy that content to account %s first",
			r, use.Reference, r.target.Namespace, b.facts.Account)
	}
	return nil, b.cannotReplay(r, "no version in namespace %s has the content of the revision's %s", r.target.Namespace, use.Reference)
}

// rebound keeps a rebind to the current version of a ConfigMap that the request does not deploy.
// A revision that is named whole gets the content that it had.
func (b *Binder) rebound(r reference, use revision.Use) (*decision, error) {
	if len(use.Rebound) == 0 || !b.Replay.OfPart || b.provided[r.target.Ref()] != nil {
		return nil, nil
	}
	current, err := b.facts.Best(r.target, deployedAt, nil)
	if current == nil || !slices.Contains(use.Rebound, current.Reference()) {
		return nil, err
	}
	return fromVersion(current, apiv1.RuleCurrent, "it has been rebound since the revision"), nil
}

func deployedAt(v store.Version) int64 { return v.DeployedAt }

// rotated binds what a rebind would: the version that was last deployed on its own,
// by this application or else by any.
func (b *Binder) rotated(r reference, use revision.Use) (*decision, error) {
	ours := func(v store.Version) int64 { return version.HistoryOf(v)[b.Application].OnItsOwn }
	anyones := func(v store.Version) int64 { return version.HistoryOf(v).LatestOnItsOwn() }
	found, err := b.facts.Best(r.target, ours, nil)
	if found == nil && err == nil {
		found, err = b.facts.Best(r.target, anyones, nil)
	}
	if err != nil {
		return nil, err
	}
	if found == nil {
		return nil, b.cannotReplay(r, "it was rotated after the revision, and the version that replaced %s no longer exists", use.Reference)
	}
	if found.Digest != use.Digest {
		b.Warn("%s has been rotated and rebound since the revision, so %s is bound and not %s", r.target, found.Reference(), use.Reference)
	}
	return fromVersion(found, apiv1.RuleCurrent, "it has been rotated and rebound since the revision"), nil
}

// accountsOwn follows rules 3 and 5, for an optional reference too.
func (b *Binder) accountsOwn(r reference, use revision.Use) (*decision, error) {
	// A workload that is on a version stays with the versions.
	if r.inUse == "" {
		if d, err := b.exactName(r); d != nil || err != nil {
			return d, err
		}
	}
	found, reason, err := b.choose(r.target, r.inUse)
	if found != nil {
		return fromVersion(found, apiv1.RuleCurrent, reason), nil
	}
	if err != nil {
		return nil, err
	}
	d, err := b.exactName(r)
	madeByOthers := use.Rule == apiv1.RuleExactName && (b.MayCreateConfig || b.Replay.MayCreateConfig)
	if d != nil || err != nil || r.Optional || madeByOthers {
		return d, err
	}
	return nil, Lacking(r.target.Ref(), b.facts.Account, b.hintOfVersion(r.target))
}

// Lacking is the error for config that a revision needs and cannot bring.
func Lacking(ref manifest.Ref, account, hint string) error {
	why := "the revision only names it"
	if ref.Kind == manifest.Secret {
		why = "a revision holds no Secret's values"
	}
	return fault.New(fault.Invalid, "%s does not exist in account %s%s. Deploy it there first, because %s", ref, account, hint, why)
}
