package bind

import (
	"errors"
	"fmt"
	"slices"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// offered is an artifact that the request brings.
type offered struct {
	spinnaker.Artifact
	required, satisfied bool
	// beatenBy is the reference that was bound where this one would have been.
	beatenBy string
}

func (b *Binder) offers(t kube.Target) []*offered {
	return b.offered[[2]string{t.Resource.Wire().ArtifactType(), t.Name}]
}

func (b *Binder) foreign(o *offered) bool {
	return o.Account() != "" && o.Account() != b.facts.Account
}

func isVersioned(o *offered) bool { return o.Reference != "" && o.Reference != o.Name }

// candidates returns the artifacts that rule 2 may bind to t, best first.
func (b *Binder) candidates(t kube.Target) []*offered {
	candidates := slices.DeleteFunc(slices.Clone(b.offers(t)), func(o *offered) bool {
		return b.foreign(o) || o.Location != "" && o.Location != t.Namespace || o.Reference == ""
	})
	sortByMerit(candidates, func(o *offered) []bool { return []bool{o.required, o.Account() != "", o.Location != ""} })
	return candidates
}

// sortByMerit puts the best first, and keeps the nearest first among equals. An
// earlier merit outweighs all later ones.
func sortByMerit(offers []*offered, merits func(*offered) []bool) {
	rank := func(o *offered) (rank int) {
		for _, has := range merits(o) {
			rank *= 2
			if has {
				rank++
			}
		}
		return rank
	}
	slices.SortStableFunc(offers, func(x, y *offered) int { return rank(y) - rank(x) })
}

func fromArtifact(o *offered, live *manifest.Object) *decision {
	reason := "an optional artifact names it"
	if o.required {
		reason = "a required artifact names it"
	}
	return &decision{reference: o.Reference, rule: apiv1.RuleArtifact, reason: reason, artifact: &o.Artifact, live: live}
}

// bindImage overwrites a tag by default, as pipelines expect. Java does that
// everywhere but in a bare Pod.
func (b *Binder) bindImage(consumer manifest.Ref, site refs.Site) *decision {
	name := site.Name
	if !b.policy.KeepTags && consumer.Kind != manifest.Pod {
		name = refs.ImageName(name)
	}
	candidates := b.offered[[2]string{string(refs.Image), name}]
	i := slices.IndexFunc(candidates, func(o *offered) bool { return o.Reference != "" })
	if i < 0 {
		return nil
	}
	d := fromArtifact(candidates[i], nil)
	for _, o := range candidates {
		o.satisfied = o.satisfied || o.Reference == d.reference
		o.beatenBy = d.reference
	}
	return d
}

// satisfy marks the required artifacts that a decision honours.
func (b *Binder) satisfy(r reference, d *decision) {
	for _, o := range b.offers(r.target) {
		here := o.Location == "" || o.Location == r.target.Namespace
		switch {
		case d.rule == apiv1.RuleRequest, d.rule == apiv1.RuleArtifact && b.foreign(o), d.rule == apiv1.RuleSameContent && b.foreign(o):
			o.satisfied = o.satisfied || here || b.foreign(o)
		case d.rule == apiv1.RuleArtifact:
			o.satisfied = o.satisfied || here && o.Reference == d.reference
		case d.rule == apiv1.RuleExactName && b.foreign(o):
			// An unversioned artifact has one name in every account.
			o.satisfied = o.satisfied || !isVersioned(o)
		}
	}
}

// Finish fails if a required artifact was bound nowhere.
func (b *Binder) Finish() (Result, error) {
	if b.runsPods {
		b.warnOfUnused()
	}
	var problems []error
	for _, required := range b.Offer.Required {
		for _, o := range b.offered[[2]string{required.Type, required.Name}] {
			if o.required && !o.satisfied {
				o.satisfied = true
				problems = append(problems, fmt.Errorf("the required artifact %s was bound nowhere in account %s: %s",
					describe(o.Artifact), b.facts.Account, b.whyUnbound(o)))
			}
		}
	}
	return b.result, fault.Wrap(fault.Invalid, errors.Join(problems...))
}

func (b *Binder) whyUnbound(o *offered) string {
	switch {
	case o.Reference == "":
		return "it has no reference"
	case o.beatenBy != "":
		return "an earlier artifact of that name, " + o.beatenBy + ", was bound instead"
	case o.Type == string(refs.Image) && b.policy.KeepTags:
		return "no container has exactly that image name, with no tag"
	case o.Type == string(refs.Image):
		return "no container has an image of that name"
	case slices.Contains(b.Hidden, o.Account()):
		return "matching it by content needs READ on account " + o.Account()
	case b.foreign(o):
		return "either nothing refers to that name, or this account has no version with the same content; deploy it here first"
	}
	return "either nothing in its namespace refers to that name, or it does not exist here"
}

func describe(a spinnaker.Artifact) string {
	text := fmt.Sprintf("%s %q (%s", a.Type, a.Name, a.Reference)
	if a.Location != "" {
		text += ", namespace " + a.Location
	}
	if a.Account() != "" {
		text += ", account " + a.Account()
	}
	return text + ")"
}
