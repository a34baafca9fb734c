package kube

import (
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/clouddriver/clouddriver/internal/manifest"
)

var lastAppliedField = fieldpath.NewSet(fieldpath.MakePathOrDie("metadata", "annotations", manifest.LastApplied))

// threeWayPatch returns what turns live into modified, and removes what
// original had and modified has not. Original is nil if it is not known.
func threeWayPatch(original, modified, live *manifest.Object) (types.PatchType, map[string]any, error) {
	// Unless stringData is folded in, it always differs from what is live, and a
	// key that leaves it is never removed.
	modified = manifest.AsStored(modified)
	// Modified holds its own last-applied annotation, so this also proves that
	// nothing has left the manifest.
	if contains(live.Object, modified.Object) {
		return "", nil, nil
	}
	var from []byte
	if original != nil {
		from = manifest.Encode(manifest.AsStored(original).Object)
	}
	current := withOwnMetadata(live)
	delete(current.Object, "status")
	current.SetManagedFields(nil)

	kind, encoded, err := createPatch(modified, from, manifest.Encode(modified.Object), manifest.Encode(current.Object))
	if err != nil {
		if manifest.RefOf(live).Kind == manifest.Secret {
			// The library's messages quote the values that they trip over.
			err = errors.New("a field has the wrong type")
		}
		return "", nil, err
	}
	patch, err := manifest.Decode(encoded)
	if err != nil {
		return "", nil, err
	}
	return kind, patch.Object, nil
}

func createPatch(obj *manifest.Object, original, modified, current []byte) (kind types.PatchType, patch []byte, err error) {
	typed, unknown := scheme.Scheme.New(obj.GroupVersionKind())
	if unknown == nil {
		var meta strategicpatch.PatchMetaFromStruct
		if meta, err = strategicpatch.NewPatchMetaFromStruct(typed); err != nil {
			return "", nil, err
		}
		patch, err = strategicpatch.CreateThreeWayMergePatch(original, modified, current, lenientMeta{meta}, true)
		return types.StrategicMergePatchType, patch, err
	}
	patch, err = jsonmergepatch.CreateThreeWayJSONMergePatch(original, modified, current)
	return types.MergePatchType, patch, err
}

// lenientMeta treats a field that this build's Kubernetes types lack as plain
// JSON, so that a cluster newer than the service can still be deployed to.
type lenientMeta struct{ strategicpatch.LookupPatchMeta }

func (m lenientMeta) LookupPatchMetadataForStruct(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	if m.LookupPatchMeta == nil {
		return m, strategicpatch.PatchMeta{}, nil
	}
	return lenient(m.LookupPatchMeta.LookupPatchMetadataForStruct(key))
}

func (m lenientMeta) LookupPatchMetadataForSlice(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	if m.LookupPatchMeta == nil {
		return m, strategicpatch.PatchMeta{}, nil
	}
	return lenient(m.LookupPatchMeta.LookupPatchMetadataForSlice(key))
}

func lenient(inner strategicpatch.LookupPatchMeta, meta strategicpatch.PatchMeta, err error) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	if err != nil && strings.Contains(err.Error(), "unable to find api field") {
		return lenientMeta{}, strategicpatch.PatchMeta{}, nil
	}
	return lenientMeta{inner}, meta, err
}

// contains reports whether live has every value of want, with lists of the
// same length and order. It may have more, as defaults and status are.
func contains(live, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		have, ok := live.(map[string]any)
		for key, value := range want {
			if !contains(have[key], value) {
				return false
			}
		}
		return ok
	case []any:
		have, ok := live.([]any)
		if !ok || len(have) != len(want) {
			return false
		}
		for i := range want {
			if !contains(have[i], want[i]) {
				return false
			}
		}
		return true
	}
	return live == want
}

// metadataPatch is threeWayPatch for labels and annotations alone.
func metadataPatch(original, modified, live *manifest.Object) map[string]any {
	patch := map[string]any{}
	for _, field := range []string{"labels", "annotations"} {
		have, want := manifest.Map(live.Object, "metadata", field), manifest.Map(modified.Object, "metadata", field)
		for key, value := range want {
			if !contains(have[key], value) {
				manifest.EnsureMap(patch, "metadata", field)[key] = value
			}
		}
		if original == nil {
			continue
		}
		for key := range manifest.Map(original.Object, "metadata", field) {
			if want[key] == nil && have[key] != nil {
				manifest.EnsureMap(patch, "metadata", field)[key] = nil
			}
		}
	}
	return patch
}
