package bind

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/version"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// decision is what one reference becomes.
type decision struct {
	reference string
	rule      apiv1.Rule
	reason    string
	// artifact is reported as bound, and live is pinned. Either may be nil.
	artifact *spinnaker.Artifact
	live     *manifest.Object
	// digest is the content of a version, where the rule knows it.
	digest string
}

// rule returns nil if it does not apply.
type rule func(reference) (*decision, error)

// first follows the first rule that applies. None is passed over on an unknown fact.
func (b *Binder) first(r reference, rules ...rule) (*decision, error) {
	for _, apply := range rules {
		d, err := apply(r)
		if fault.Is(err, fault.Forbidden) {
			d, err = b.unreadable(r, err)
		}
		if err != nil {
			return nil, err
		}
		if d != nil {
			b.satisfy(r, d)
			return d, nil
		}
	}
	return nil, nil
}

// keepLiveName spares a restart to a workload whose reference worked under Java
// Clouddriver because Java never looked at it.
func (b *Binder) keepLiveName(r reference) (*decision, error) {
	p := b.provided[r.target.Ref()]
	if r.BoundByJava || r.live != r.Name || r.recorded != nil && r.recorded.Reference != r.Name || p != nil && p.Reference == r.Name {
		return nil, nil
	}
	live, err := b.facts.Usable(r.target)
	if live == nil {
		return nil, err
	}
	if p != nil {
		b.Warn("%s, and keeps using the object of exactly that name and not %s from this request; delete that object to have it bound",
			r, p.Reference)
	} else if !slices.ContainsFunc(b.offers(r.target), isVersioned) {
		// The ordinary rules come to the same, and may satisfy an artifact.
		return nil, nil
	}
	return &decision{
		reference: r.Name, rule: apiv1.RuleExactName,
		reason: "the live object already uses the object of exactly that name", live: live,
	}, nil
}

// fromRequest is rule 1.
func (b *Binder) fromRequest(r reference) (*decision, error) {
	p := b.provided[r.target.Ref()]
	if p == nil {
		return nil, nil
	}
	p.used = true
	p.kept = p.kept || mayBeCanary(r.consumer.Kind)
	return &decision{
		reference: p.Reference, rule: apiv1.RuleRequest, reason: "this request deploys it",
		artifact: &p.Artifact, digest: p.Digest,
	}, nil
}

// mayBeCanary reports whether objects of a kind may have pods that keep running,
// beside another workload's. What a custom resource runs cannot be told.
func mayBeCanary(kind manifest.Kind) bool {
	switch kind {
	case manifest.Job, manifest.CronJob, manifest.Ingress, manifest.ServiceAccount:
		return false
	}
	return true
}

// fromOffer is rule 2.
func (b *Binder) fromOffer(r reference) (*decision, error) {
	for _, o := range b.candidates(r.target) {
		record, recordErr := b.recordOf(r, o)
		live, err := b.facts.Usable(r.target.Named(o.Reference))
		problem := "no longer exists"
		switch {
		case err != nil:
			return nil, err
		case recordErr != nil:
			return nil, recordErr
		case live != nil && (record == nil || version.Intact(*record, live, b.facts.Digest)):
			return fromArtifact(o, live), nil
		case live != nil:
			problem = "now holds other content than was deployed"
		case o.Account() == "":
			// It never claimed to be in this cluster.
			continue
		case !isVersioned(o):
			return b.unbound(r)
		}
		// Anything but the same content would be a silent change.
		o.satisfied = true
		d, err := b.matchContent(r, o)
		if d == nil && err == nil {
			err = fault.New(fault.Invalid, "%s, but the artifact %s %s, and no other version has its content; deploy it again",
				r, describe(o.Artifact), problem)
		}
		return d, err
	}
	return nil, nil
}

// recordOf returns the store's row for an artifact, or nil.
func (b *Binder) recordOf(r reference, o *offered) (*store.Version, error) {
	name, number, ok := manifest.SplitVersion(o.Reference)
	if !ok || o.Account() == "" || b.foreign(o) && slices.Contains(b.Hidden, o.Account()) {
		return nil, nil
	}
	key := store.VersionKey{Account: o.Account(), Name: name, Kind: r.target.Resource.Wire(), Namespace: o.Location, Number: number}
	if !b.foreign(o) {
		key.Namespace = r.target.Namespace
	}
	return b.facts.Records.Get(key)
}

// exactName is rule 3.
func (b *Binder) exactName(r reference) (*decision, error) {
	if slices.ContainsFunc(b.offers(r.target), func(o *offered) bool { return o.required && isVersioned(o) }) {
		return nil, nil
	}
	live, err := b.facts.Usable(r.target)
	if live == nil {
		return nil, err
	}
	b.warnIfPassedOver(r, r.Name)
	return &decision{reference: r.Name, rule: apiv1.RuleExactName, reason: "an object has exactly that name", live: live}, nil
}

// sameContent is rule 4.
func (b *Binder) sameContent(r reference) (*decision, error) {
	foreign := slices.DeleteFunc(slices.Clone(b.offers(r.target)), func(o *offered) bool { return !b.foreign(o) })
	sortByMerit(foreign, func(o *offered) []bool { return []bool{o.required, o.Location == r.target.Namespace} })
	if len(foreign) == 0 {
		return nil, nil
	}
	// Only the nearest counts: a farther stage's content is an older one.
	return b.matchContent(r, foreign[0])
}

// matchContent finds this account's version with the content of a stored artifact.
func (b *Binder) matchContent(r reference, o *offered) (*decision, error) {
	record, err := b.recordOf(r, o)
	if record == nil {
		return nil, err
	}
	same := func(v store.Version) bool { return v.Digest == record.Digest }
	b.facts.Expect(r.target, same)
	found, err := b.facts.Highest(r.target, same, func(v version.Found) bool { return version.Intact(v.Version, v.Live, b.facts.Digest) })
	if found == nil {
		return nil, err
	}
	return fromVersion(found, apiv1.RuleSameContent, fmt.Sprintf("it has the same content as %s of account %s", o.Reference, o.Account())), nil
}

func fromVersion(found *version.Found, rule apiv1.Rule, reason string) *decision {
	ref := manifest.Ref{Kind: found.Kind, Namespace: found.Namespace, Name: found.Name}
	artifact := Artifact(found.Account, ref, manifest.FormatVersion(found.Number), found.Reference())
	return &decision{reference: artifact.Reference, rule: rule, reason: reason, artifact: &artifact, live: found.Live, digest: found.Digest}
}

// fromStore is rule 5.
func (b *Binder) fromStore(r reference) (*decision, error) {
	if b.Offer.Off || r.Optional {
		return nil, nil
	}
	found, reason, err := b.choose(r.target, r.inUse)
	if found == nil {
		return nil, err
	}
	b.warnIfPassedOver(r, found.Reference())
	if reason == isCurrent && r.inUse != "" {
		b.Warn("%s, and moves from %s, which no longer exists, to %s, whose content may be older; deploy %s again if that is not meant",
			r, r.inUse, found.Reference(), r.Name)
	}
	return fromVersion(found, apiv1.RuleCurrent, reason), nil
}

const isCurrent = "it is the application's current version"

// choose keeps a workload on the version that it uses, unless a later one was
// deployed on its own. So config that came with a canary stays with the canary.
func (b *Binder) choose(name kube.Target, inUse string) (found *version.Found, reason string, err error) {
	ours := func(v store.Version) version.Deploy { return version.HistoryOf(v)[b.Application] }
	isInUse := func(v store.Version) bool { return v.Reference() == inUse }
	b.facts.Expect(name, isInUse)
	used, err := b.facts.Highest(name, isInUse, nil)
	if err != nil {
		return nil, "", err
	}
	if used == nil {
		current, err := b.facts.Best(name, func(v store.Version) int64 { return ours(v).At }, nil)
		return current, isCurrent, err
	}

	// The object's own record counts too, since its task may have failed afterwards.
	deploys := version.HistoryOf(used.Version).Merge(version.NotedOn(used.Live))
	since := cmp.Or(deploys[b.Application].At, deploys.Latest())
	later, err := b.facts.Best(name, func(v store.Version) int64 { return ours(v).OnItsOwn - since }, nil)
	if later != nil || err != nil {
		return later, "it was deployed on its own after " + inUse, err
	}
	return used, "the live object already uses it", nil
}

// unbound is rule 6.
func (b *Binder) unbound(r reference) (*decision, error) {
	offers, account := b.offers(r.target), b.facts.Account
	switch i := slices.IndexFunc(offers, isVersioned); {
	case i >= 0 && r.Essential && !b.MayCreateConfig:
		return nil, fault.New(fault.Invalid, "%s, which its pods cannot start without. The artifact %s was offered, but account %s has no such version in namespace %s, "+
			"nor one with the same content. Deploy %s to account %s first, or in this stage",
			r, describe(offers[i].Artifact), account, r.target.Namespace, r.Name, account)
	case !r.Optional:
		b.Warn("%s, which does not exist in account %s%s", r, account, b.hintOfVersion(r.target))
	case r.inUse != "":
		b.Warn("%s, and no longer gets %s, because an optional reference is bound only to what the request deploys or offers", r, r.inUse)
	}
	return &decision{reference: r.Name, rule: apiv1.RuleUnbound, reason: "nothing of that name exists"}, nil
}

// hintOfVersion tells of a version that the user may have meant, or returns "".
func (b *Binder) hintOfVersion(name kube.Target) string {
	family, err := b.facts.Families.Get(name)
	if err != nil || len(family.Versions) == 0 {
		return ""
	}
	v, ok := version.Current(family.Versions)
	if !ok {
		v = family.Versions[len(family.Versions)-1]
	}
	return fmt.Sprintf(" under that name; its version %s does, from application %q. To bind it, offer its artifact, or deploy %s in this application",
		v.Reference(), v.Application, name.Name)
}

// unreadable decides for an account that may not read the kind. It trusts an
// artifact, or keeps what the live object has. It leaves the plain name only
// where nothing suggests that a version was meant.
func (b *Binder) unreadable(r reference, why error) (*decision, error) {
	d := &decision{reference: r.Name, rule: apiv1.RuleUnbound, reason: "the account may not read that kind"}
	switch candidates := b.candidates(r.target); {
	case len(candidates) > 0:
		d = fromArtifact(candidates[0], nil)
		d.reason += ", and the account may not check that it exists"
	case r.inUse != "":
		d = &decision{
			reference: r.inUse, rule: apiv1.RuleCurrent,
			reason: "the live object already uses it, and the account may not read that kind",
		}
		b.Warn("%s, and stays on %s, because whether there is a later version is unknown: %v", r, r.inUse, why)
		b.warnIfPassedOver(r, r.inUse)
	case r.live != r.Name && b.mayMeanVersion(r, why):
		return nil, fmt.Errorf("%s, and what to bind it to is unknown: %w", r, why)
	default:
		b.warnIfPassedOver(r, r.Name)
	}
	b.result.Pins = append(b.result.Pins, store.PinByName(r.target.Named(d.reference).Ref()))
	return d, nil
}

// mayMeanVersion reports whether rule 5 might have applied, had the read been answered.
func (b *Binder) mayMeanVersion(r reference, why error) bool {
	if b.Offer.Off || r.Optional || !r.target.Ref().Kind.IsConfig() {
		return false
	}
	family, _ := b.facts.Families.Get(r.target)
	ours := func(v store.Version) bool { return version.HistoryOf(v)[b.Application].At > 0 }
	// A gateway's 403 says nothing of the account's role.
	fromGateway := kube.Status(why) != 0 && !kube.Denied(why)
	return fromGateway || family != nil && slices.ContainsFunc(family.Versions, ours)
}

func (b *Binder) warnIfPassedOver(r reference, chosen string) {
	offers := b.offers(r.target)
	if i := slices.IndexFunc(offers, isVersioned); i >= 0 {
		b.Warn("%s and gets %s, whose content may differ from the offered artifact %s", r, chosen, describe(offers[i].Artifact))
	}
}
