package kube

import (
	"errors"
	"fmt"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
)

// Each "copy" step can double an object, so a short patch could fill memory.
// The library takes its limit only as a global. This one is the API server's.
func init() { jsonpatch.AccumulatedCopySizeLimit = 3 << 20 }

// Edit returns the write that makes live into wanted, a changed deep copy of it.
// It returns nil if they are equal.
func Edit(t Target, live, wanted *manifest.Object, manager string) *Write {
	// The caller may have set an int or a map of strings. What encodes also decodes.
	plain, _ := manifest.Decode(manifest.Encode(wanted.Object))
	return edit(t, live, plain, WriteOptions{Manager: manager})
}

func edit(t Target, live, wanted *manifest.Object, opts WriteOptions) *Write {
	if equal(withOpenMaps(live).Object, withOpenMaps(wanted).Object) {
		return nil
	}
	return &Write{Target: t, live: live, wanted: wanted, opts: opts, how: sender.patch}
}

// Patch returns the write that applies a merge or strategic patch, which is a
// map, or a JSON patch, which is a list. It returns nil if the patch would change
// nothing, which it does not try to tell for the scale subresource.
func Patch(t Target, live *manifest.Object, kind types.PatchType, patch any, opts WriteOptions) (*Write, error) {
	subject := live
	if opts.Subresource == "scale" {
		spec := map[string]any{"replicas": valueAt(live.Object, replicasPath)}
		subject = &manifest.Object{Object: map[string]any{"apiVersion": "autoscaling/v1", "kind": "Scale", "spec": spec}}
	}
	encoded := manifest.Encode(patch)
	wanted, err := patched(subject, kind, encoded)
	if err == nil {
		err = checkTypes(subject.GroupVersionKind(), wanted)
	}
	if err != nil {
		return nil, fault.New(fault.Invalid, "the patch does not apply to %s: %s", t, cut(err.Error(), longestMessage))
	}
	if opts.Subresource == "scale" {
		if valueAt(wanted.Object, replicasPath) == nil {
			return nil, fault.New(fault.Invalid, "the patch gives %s no spec.replicas", t)
		}
		return &Write{Target: t, live: live, wanted: wanted, opts: opts, how: sender.scale}, nil
	}
	w := edit(t, live, manifest.AsStored(wanted), opts)
	if w != nil {
		w.guarded = pathsReadBy(patch, live)
	}
	return w, nil
}

// patched returns a copy of live with the patch applied, as an API server would
// apply it. Unlike a server, it says what is wrong.
func patched(live *manifest.Object, kind types.PatchType, patch []byte) (result *manifest.Object, err error) {
	defer func() {
		// The libraries panic on some malformed input.
		if recover() != nil {
			err = errors.New("a list holds an entry of the wrong type")
		}
	}()
	var document []byte
	switch original := manifest.Encode(live.Object); kind {
	case types.JSONPatchType:
		var steps jsonpatch.Patch
		if steps, err = jsonpatch.DecodePatch(patch); err == nil {
			document, err = steps.Apply(original)
		}
	case types.MergePatchType:
		document, err = jsonpatch.MergePatch(original, patch)
	case types.StrategicMergePatchType:
		document, err = strategicMerge(live, original, patch)
	default:
		err = fmt.Errorf("%s is no kind of patch", kind)
	}
	if err != nil {
		return nil, err
	}
	result, err = manifest.Decode(document)
	if err != nil || manifest.Map(result.Object, "metadata") == nil && live.GetName() != "" {
		return nil, errors.New("it leaves no object with metadata")
	}
	return result, nil
}

func strategicMerge(live *manifest.Object, original, patch []byte) ([]byte, error) {
	gvk, kind := live.GroupVersionKind(), manifest.RefOf(live).Kind
	if _, builtin := kind.API(); !builtin && !scheme.Scheme.Recognizes(gvk) {
		return nil, errors.New("a custom resource takes the merge or json strategy, not strategic")
	}
	meta, err := strategicpatch.NewPatchMetaFromStruct(newTyped(gvk))
	if err != nil {
		return nil, err
	}
	merged, err := strategicpatch.StrategicMergePatchUsingLookupPatchMeta(original, patch, lenientMeta{meta})
	if err != nil && kind == manifest.Secret {
		// The library's messages quote the values that they trip over.
		return nil, errors.New("a field has the wrong type, or a list's entry lacks its key")
	}
	return merged, err
}

// pathsReadBy returns the places outside an object's content that a patch depends
// on: those that it tests or copies, and a resourceVersion that it names.
func pathsReadBy(patch any, live *manifest.Object) (paths [][]string) {
	version := []string{"metadata", "resourceVersion"}
	if valueAt(asMap(patch), version) != nil {
		return [][]string{version}
	}
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	for _, entry := range asList(patch) {
		step := asMap(entry)
		read := manifest.String(step, "from")
		if step["op"] == "test" || step["path"] == pointer(version) {
			read = manifest.String(step, "path")
		}
		var path []string
		for _, key := range strings.Split(read, "/")[1:] {
			// A list is guarded whole.
			if manifest.Map(live.Object, path...) != nil {
				path = append(path, unescape.Replace(key))
			}
		}
		if len(path) > 0 && !isContent(path[0]) {
			paths = append(paths, path)
		}
	}
	return paths
}

type metaLookup = strategicpatch.LookupPatchMeta

// lenientMeta treats a field that this build's Kubernetes types lack as plain
// JSON, so that a cluster newer than the service can still be deployed to.
type lenientMeta struct{ strategicpatch.LookupPatchMeta }

func (m lenientMeta) LookupPatchMetadataForStruct(key string) (metaLookup, strategicpatch.PatchMeta, error) {
	if m.LookupPatchMeta == nil {
		return m, strategicpatch.PatchMeta{}, nil
	}
	return lenient(m.LookupPatchMeta.LookupPatchMetadataForStruct(key))
}

func (m lenientMeta) LookupPatchMetadataForSlice(key string) (metaLookup, strategicpatch.PatchMeta, error) {
	if m.LookupPatchMeta == nil {
		return m, strategicpatch.PatchMeta{}, nil
	}
	return lenient(m.LookupPatchMeta.LookupPatchMetadataForSlice(key))
}

func lenient(inner metaLookup, meta strategicpatch.PatchMeta, err error) (metaLookup, strategicpatch.PatchMeta, error) {
	if err != nil && strings.Contains(err.Error(), "unable to find api field") {
		return lenientMeta{}, strategicpatch.PatchMeta{}, nil
	}
	return lenientMeta{inner}, meta, err
}
