package revision

import (
	"slices"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
)

// RotationTerm finds the lines of the rebinds that gave an application's objects
// another version of a Secret or a ConfigMap.
func RotationTerm(account, application string) string {
	return "rotation " + account + "\x00" + application
}

// secretOf returns the Secret of which an object uses a version, by its plain name.
func secretOf(o Object, use Use) (_ manifest.Ref, ok bool) {
	name, _, isVersion := manifest.SplitVersion(use.Reference)
	return manifest.Ref{Kind: manifest.Secret, Namespace: o.Namespace, Name: name}, isVersion && use.Type == string(refs.Secret)
}

func (r *Revision) isRebind() bool {
	return len(r.Stages) == 0 && slices.ContainsFunc(r.Objects, func(o Object) bool { return len(o.Uses) > 0 })
}

func (r *Revision) reboundSecrets() (secrets []manifest.Ref) {
	for _, o := range r.Objects {
		for _, use := range o.Uses {
			if secret, ok := secretOf(o, use); ok {
				secrets = append(secrets, secret)
			}
		}
	}
	return secrets
}

// MarkRotated marks the Secrets, and the uses of them, that a later rebind has moved
// the application off. Their values have probably been revoked.
func (r *Revision) MarkRotated(lines []*Revision) {
	rotated := map[manifest.Ref]bool{}
	for _, line := range lines {
		if !line.isRebind() {
			continue
		}
		for _, secret := range line.reboundSecrets() {
			rotated[secret] = rotated[secret] || line.ID > r.ID
		}
	}
	for i, o := range r.Objects {
		r.Objects[i].Rotated = o.Versioned && rotated[o.Key()]
		for n, use := range o.Uses {
			secret, ok := secretOf(o, use)
			o.Uses[n].Rotated = ok && rotated[secret]
		}
	}
}

// HasMoreThanSecrets reports whether the revision deploys anything else.
func (r *Revision) HasMoreThanSecrets() bool {
	for key := range r.held() {
		if key.Kind != manifest.Secret {
			return true
		}
	}
	return false
}

// withoutRotations leaves out the releases that hold nothing but Secrets, unless the
// application has no others.
func (h History) withoutRotations() (kept []*Revision) {
	for _, rel := range group(h.Revisions) {
		if slices.ContainsFunc(rel, (*Revision).HasMoreThanSecrets) {
			kept = append(kept, rel...)
		}
	}
	if len(kept) == 0 {
		return h.Revisions
	}
	return kept
}
