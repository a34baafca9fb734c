package bind

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
)

// Warn adds a warning to the result.
func (b *Binder) Warn(format string, args ...any) {
	b.result.Warnings = append(b.result.Warnings, fmt.Sprintf(format, args...))
}

func (b *Binder) warnOfMentions(consumer manifest.Ref, body *manifest.Object) {
	for _, kind := range []manifest.Kind{manifest.ConfigMap, manifest.Secret} {
		collection := manifest.Ref{Kind: kind, Namespace: consumer.Namespace}
		if names := b.versioned[collection]; len(names) > 0 {
			for _, mention := range b.policy.Table.Mentions(body, refs.Type(kind.ArtifactType()), names) {
				b.warnUnreachable(consumer, collection.Named(mention.Name), mention.Path)
			}
		}
	}
}

func (b *Binder) warnUnreachable(consumer, config manifest.Ref, path string) {
	b.provided[config].warnedOf = true
	b.Warn(`%s seems to name %s at %s, which is not bound, but it is deployed as %s; if it is looked up by name, annotate it with %s: "false"`,
		consumer, config.FullName(), path, b.provided[config].Reference, manifest.Versioned)
}

// warnOfUnused is for a program that comes with its config and has the name
// compiled in, as many controllers do.
func (b *Binder) warnOfUnused() {
	if b.Replay != nil {
		// A revision's manifests cannot be annotated, and their deploy has been warned.
		return
	}
	var unused []manifest.Ref
	for collection, names := range b.versioned {
		for _, name := range names {
			ref := collection.Named(name)
			if p := b.provided[ref]; !p.used && !p.warnedOf && !b.isAlias(ref) {
				unused = append(unused, ref)
			}
		}
	}
	slices.SortFunc(unused, func(x, y manifest.Ref) int { return cmp.Compare(x.String(), y.String()) })
	for _, ref := range unused {
		b.Warn(`nothing in this request refers to %s, which is deployed as %s; if a program looks it up by name, annotate it with %s: "false"`,
			ref, b.provided[ref].Reference, manifest.Versioned)
	}
}
