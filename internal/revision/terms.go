package revision

import (
	"cmp"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// ImageTerm finds the revisions that have an image, or any of a repository.
func ImageTerm(image string) string { return "image " + image }

func objectTerm(word, account string, ref manifest.Ref, more ...string) string {
	return strings.Join(append([]string{word, account, strings.ToLower(string(ref.Kind)), ref.Namespace, ref.Name}, more...), "\x00")
}

// ChangedTerm finds the revisions that changed an object or, by its plain name, any version of it.
func ChangedTerm(account string, ref manifest.Ref) string { return objectTerm("changed", account, ref) }

// RunsTerm finds the deploys that gave a workload those images and ConfigMaps.
func RunsTerm(account string, ref manifest.Ref, runs string) string {
	return objectTerm("runs", account, ref, runs)
}

// LeftTerm finds the revisions that left a workload exactly so. Spec is a Sighting's.
func LeftTerm(account string, ref manifest.Ref, runs, spec string) string {
	return objectTerm("left", account, ref, runs, spec)
}

// Fingerprint stands for what a workload runs. Secrets are left out, since rotating one makes no other release.
func Fingerprint(images, configMaps []string) string {
	distinct := func(names []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), " ")
	}
	return Hash(distinct(images), distinct(configMaps))
}

// Note records what a live object runs, if it runs anything.
func (o *Object) Note(live *manifest.Object, sites []refs.Site) {
	var configMaps []string
	for _, site := range sites {
		if site.Type == refs.ConfigMap {
			configMaps = append(configMaps, site.Name)
		}
	}
	if images := ImagesAt(sites); len(images) > 0 {
		o.runs, o.spec = Fingerprint(images, configMaps), SpecOf(live)
	}
}

// terms returns the texts that find the revision.
func (r *Revision) terms() (terms []string) {
	for _, image := range r.images() {
		terms = append(terms, ImageTerm(image), ImageTerm(refs.ImageName(image)))
	}
	for _, set := range r.Sets() {
		for _, mark := range set.Marks {
			terms = append(terms, SetTerm(r.Account, mark))
		}
	}
	if r.isRebind() {
		terms = append(terms, RotationTerm(r.Account, r.Application))
	}
	for _, o := range r.Objects {
		if o.Outcome != apiv1.Unchanged && o.Outcome != apiv1.Skipped {
			plain, _, isVersion := manifest.SplitVersion(o.Name)
			if !isVersion {
				plain = o.Name
			}
			terms = append(terms, ChangedTerm(r.Account, o.Ref()), ChangedTerm(r.Account, o.Ref().Named(cmp.Or(o.Base, plain))))
		}
		if o.runs != "" {
			terms = append(terms, LeftTerm(r.Account, o.Ref(), o.runs, o.spec))
		}
		if o.runs != "" && r.Digest != "" {
			terms = append(terms, RunsTerm(r.Account, o.Ref(), o.runs))
		}
	}
	return terms
}
