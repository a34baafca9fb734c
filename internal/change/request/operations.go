package request

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/clouddriver/clouddriver/internal/manifest"
)

// Target is the one object that an operation acts on.
type Target struct{ manifest.Ref }

// Touches implements Detail.
func (t Target) Touches() []manifest.Ref { return []manifest.Ref{t.Ref} }

func (f fields) target() Target {
	if !f.has("manifestName") && (f.has("criteria") || f.value("mode") == "label") {
		f.fail("manifestName", "is missing: Orca does not resolve a dynamic or label target for this stage, so choose a static one")
	}
	return Target{f.ref("manifestName", "location")}
}

// Scale is scaleManifest or resizeServerGroup.
type Scale struct {
	Target
	Replicas int
}

// requiredCount refuses the absence that Java would read as 0.
func (f fields) requiredCount(key string) int {
	n := f.count(key)
	if n == nil {
		f.fail(key, "is missing")
		return 0
	}
	return *n
}

func decodeScale(f fields) Detail { return &Scale{f.target(), f.requiredCount("replicas")} }

func decodeResize(f fields) Detail {
	return &Scale{Target{f.ref("serverGroupName", "region")}, f.object("capacity").requiredCount("desired")}
}

// Undo is undoRolloutManifest. It goes to Revision or, if that is 0, Back
// places from the newest.
type Undo struct {
	Target
	Revision, Back int
}

func decodeUndo(f fields) Detail {
	u := &Undo{Target: f.target(), Back: 1}
	if back := f.count("numRevisionsBack"); back != nil {
		u.Back = *back
	} else if revision := f.count("revision"); revision != nil {
		u.Revision = *revision
	} else {
		f.fail("numRevisionsBack", "is missing, and so is revision")
	}
	return u
}

// Pause is pauseRolloutManifest or resumeRolloutManifest.
type Pause struct {
	Target
	Paused bool
}

// Restart is rollingRestartManifest.
type Restart struct{ Target }

// Traffic is enableManifest or disableManifest.
type Traffic struct {
	Target
	// Services, when empty, are those that the target's annotation names.
	Services []string
	Enable   bool
}

// DestroyJob is what Orca sends when a Run Job stage halts. Its "jobName" is
// the provider's name, so there is nothing in it to read.
type DestroyJob struct{}

// Touches implements Detail.
func (DestroyJob) Touches() []manifest.Ref { return nil }

// Delete is deleteManifest.
type Delete struct {
	// Refs is one named object or, with a Selector, a nameless Ref for each kind.
	Refs               []manifest.Ref
	Selector           labels.Selector
	Propagation        metav1.DeletionPropagation
	GracePeriodSeconds *int64
}

// Touches implements Detail.
func (d *Delete) Touches() []manifest.Ref { return d.Refs }

func decodeDelete(f fields) Detail {
	options := f.object("options")
	d := &Delete{Selector: f.selector(), Propagation: options.propagation()}
	if seconds, ok := parseCount(options.text("gracePeriodSeconds")); ok {
		// As in kubectl: 0 would drop a pod from the API while it still runs.
		d.GracePeriodSeconds = new(int64(max(seconds, 1)))
	}
	if f.has("manifestName") {
		if d.Selector != nil {
			f.fail("labelSelectors", "cannot be given together with manifestName")
		}
		d.Refs = []manifest.Ref{f.ref("manifestName", "location")}
		return d
	}
	f.each("kinds", func(entry fields, key string) {
		d.Refs = append(d.Refs, manifest.Ref{Kind: manifest.ParseKind(entry.requiredText(key)), Namespace: f.namespace("location")})
	})
	if len(d.Refs) == 0 {
		f.fail("manifestName", "is missing, and so is kinds")
	}
	if d.Selector == nil {
		f.fail("labelSelectors", "is empty, and would delete every object of those kinds")
	}
	return d
}

func (f fields) propagation() metav1.DeletionPropagation {
	// Deck's dialog has the second spelling.
	if orphan := cmp.Or(f.text("orphanDependents"), f.text("orphanDependants")); orphan != "" {
		if strings.EqualFold(orphan, "true") {
			return metav1.DeletePropagationOrphan
		}
		return metav1.DeletePropagationBackground
	}
	switch cascading := f.text("cascading"); strings.ToLower(cascading) {
	case "", "true", "background":
	case "false", "orphan":
		return metav1.DeletePropagationOrphan
	case "foreground":
		return metav1.DeletePropagationForeground
	default:
		f.fail("cascading", "invalid cascade value (%s); use true, false, background, foreground or orphan", cascading)
	}
	return metav1.DeletePropagationBackground
}

// Patch is patchManifest.
type Patch struct {
	Target
	Type types.PatchType
	// Body is a strategic or merge patch, and Steps a JSON patch.
	Body   map[string]any
	Steps  []any
	Offer  Offer
	Record bool
}

func decodePatch(f fields) Detail {
	manifest.ParseNumbers(f.value("patchBody"))
	options := f.object("options")
	p := &Patch{Target: f.target(), Offer: f.offer("allArtifacts"), Record: options.boolean("record", false)}
	switch strings.ToLower(options.text("mergeStrategy")) {
	case "", "strategic":
		p.Type = types.StrategicMergePatchType
	case "merge":
		p.Type = types.MergePatchType
	case "json":
		p.Type = types.JSONPatchType
		for _, step := range f.objects("patchBody") {
			step.checkStep()
			p.Steps = append(p.Steps, step.values)
		}
		if len(p.Steps) == 0 {
			f.fail("patchBody", "has no steps")
		}
		return p
	default:
		options.fail("mergeStrategy", "must be strategic, merge or json")
	}
	// Deck keeps a patch as a list of one YAML document.
	if documents, _ := f.value("patchBody").([]any); len(documents) == 1 {
		f.values["patchBody"] = documents[0]
	}
	body := f.object("patchBody")
	p.Body = body.values
	if p.Body == nil {
		f.fail("patchBody", "is missing")
	}
	// The service adds to these, and must not replace a mistake with its own map.
	body.object("metadata").object("annotations")
	if p.Type == types.StrategicMergePatchType && hasUnknownDirective(p.Body) {
		f.fail("patchBody", "has a $patch directive that is neither replace nor delete")
	}
	return p
}

// checkStep checks one step of a JSON patch.
func (f fields) checkStep() {
	pointers := []string{"path"}
	switch f.requiredText("op") {
	case "add", "remove", "replace", "test":
	case "move", "copy":
		pointers = append(pointers, "from")
	default:
		f.fail("op", "must be add, remove, replace, move, copy or test")
	}
	for _, key := range pointers {
		if !strings.HasPrefix(f.requiredText(key), "/") {
			f.fail(key, "must start with a slash, as in /spec/replicas")
		}
	}
}

// hasUnknownDirective finds a mistake that an API server takes for a fault of
// its own, and reports by quoting the patch, which may hold a Secret's values.
func hasUnknownDirective(value any) bool {
	switch v := value.(type) {
	case []any:
		return slices.ContainsFunc(v, hasUnknownDirective)
	case map[string]any:
		if directive, ok := v["$patch"]; ok && directive != "replace" && directive != "delete" {
			return true
		}
		return slices.ContainsFunc(slices.Collect(maps.Values(v)), hasUnknownDirective)
	}
	return false
}
