package request

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// optionsKey holds our own options, apart from the rest of a stage's context.
const optionsKey = "clouddriver"

func (f fields) deployOptions() apiv1.DeployOptions {
	known := []string{"applySet", "hooks", "prune", "release", "versioning"}
	o := f.object(optionsKey)
	for _, key := range slices.Sorted(maps.Keys(o.values)) {
		if !slices.Contains(known, key) {
			o.fail(key, "is not an option; the options are %s", strings.Join(known, ", "))
		}
	}
	options := apiv1.DeployOptions{
		Release: o.label("release"), ApplySet: o.label("applySet"),
		Prune: o.optionalBool("prune"), Hooks: o.optionalBool("hooks"),
		Versioning: apiv1.Versioning(strings.ToLower(strings.TrimSpace(o.text("versioning")))),
	}
	if !slices.Contains([]apiv1.Versioning{"", apiv1.VersionAlways, apiv1.VersionNever, apiv1.VersionAuto}, options.Versioning) {
		o.fail("versioning", "must be always, never or auto")
	}
	return options
}

// label reads a short name. A fraction is refused, since the sender may have made 1.1 of 1.10.
func (f fields) label(key string) string {
	if _, isFraction := f.value(key).(json.Number); isFraction {
		f.wrongType(key, "text (put it in quotes)")
	}
	text := strings.TrimSpace(f.text(key))
	if len(text) > store.MaxText {
		f.fail(key, "is longer than %d bytes", store.MaxText)
	}
	return text
}

// RedeployOperation deploys revisions again. No stage of Orca's sends it.
const RedeployOperation = "deployRevision"

// mostRevisions bounds how many are deployed as one.
const mostRevisions = 100

// Redeploy is deployRevision.
type Redeploy struct {
	// Revisions are sorted, which is oldest first.
	Revisions []string
	// Only, if set, names the objects to deploy, as the revisions have them but with no version.
	Only []manifest.Ref
	// Rebind names those of them that only get their references to the deployed ConfigMaps.
	Rebind []manifest.Ref
	// Namespace, if set, replaces that of every manifest.
	Namespace string
	// Keep names, with no namespace, what stays as the account has it.
	Keep    []manifest.Ref
	Options apiv1.DeployOptions
}

// Touches returns nothing, since only the store knows the objects.
func (*Redeploy) Touches() []manifest.Ref { return nil }

func decodeRedeploy(f fields) Detail {
	r := &Redeploy{Revisions: f.texts("revisions"), Namespace: f.namespace("namespaceOverride"), Options: f.deployOptions()}
	if f.has("revision") {
		r.Revisions = append(r.Revisions, f.text("revision"))
	}
	slices.Sort(r.Revisions)
	r.Revisions = slices.Compact(r.Revisions)
	switch {
	case len(r.Revisions) == 0:
		f.fail("revision", "is missing")
	case len(r.Revisions) > mostRevisions:
		f.fail("revisions", "holds more than %d", mostRevisions)
	}
	for _, o := range f.objects("only") {
		kind := manifest.ParseKind(o.requiredText("kind"))
		key := manifest.Ref{Kind: kind, Namespace: o.text("namespace"), Name: o.requiredText("name")}
		r.Only = append(r.Only, key)
		if o.boolean("rebind", false) {
			r.Rebind = append(r.Rebind, key)
		}
	}
	if f.has("only") && len(r.Only) == 0 {
		f.fail("only", "names nothing; to deploy every object, leave it out")
	}
	f.each("keep", func(entry fields, key string) { r.Keep = append(r.Keep, entry.ref(key, "")) })
	return r
}
