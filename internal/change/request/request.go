// Package request decodes the body of POST /kubernetes/ops into typed
// operations. It refuses whatever is wrong on its face, naming the field, and
// ignores unknown keys, because Orca sends a stage's whole context.
//
// A body is measured before it is decoded, so that one past the limits is refused
// at the cost of its bytes alone.
package request

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// Operation is one entry of a request.
type Operation struct {
	// Name is the entry's key: "deployManifest".
	Name    string
	Account string
	// Application is empty if the entry does not say.
	Application string
	// Detail is a pointer to one of this package's operation types.
	Detail Detail
	// DryRun says that the caller wants nothing written; see RefuseDryRun.
	DryRun bool
	// EarlierRun is empty unless Orca has restarted the stage.
	EarlierRun EarlierRun
}

// Detail is what an operation is to do.
type Detail interface {
	// Touches returns the objects that it names, as far as it names them.
	Touches() []manifest.Ref
}

var decoders = map[string]func(fields) Detail{
	"deployManifest":         decodeDeploy,
	"runJob":                 decodeRunJob,
	"cleanupArtifacts":       decodeCleanup,
	"deleteManifest":         decodeDelete,
	"patchManifest":          decodePatch,
	"scaleManifest":          decodeScale,
	"resizeServerGroup":      decodeResize,
	"undoRolloutManifest":    decodeUndo,
	"pauseRolloutManifest":   func(f fields) Detail { return &Pause{f.target(), true} },
	"resumeRolloutManifest":  func(f fields) Detail { return &Pause{f.target(), false} },
	"rollingRestartManifest": func(f fields) Detail { return &Restart{f.target()} },
	"enableManifest":         func(f fields) Detail { return &Traffic{f.target(), f.services("loadBalancers"), true} },
	"disableManifest":        func(f fields) Detail { return &Traffic{f.target(), f.services("loadBalancers"), false} },
	"destroyJob":             func(fields) Detail { return &DestroyJob{} },
}

// Names returns the operations that Orca's stages can send, sorted.
func Names() []string { return slices.Sorted(maps.Keys(decoders)) }

// Decode reads a JSON array of one-key objects. All must name one account.
func (b *Body) Decode() ([]Operation, error) {
	entries, err := b.entries()
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return nil, fault.New(fault.Invalid, `the body holds no operation; it must be a list such as [{"deployManifest": {...}}]`)
	}
	var operations []Operation
	objects := 0
	for i, entry := range entries {
		wrapper, _ := entry.(map[string]any)
		if len(wrapper) != 1 {
			return nil, fault.New(fault.Invalid, "entry %d of the body must be an object with one key, the operation's name", i)
		}
		for name, value := range wrapper {
			op, err := decodeOperation(name, value)
			if err != nil {
				return nil, err
			}
			op.DryRun = op.DryRun || b.DryRun
			operations = append(operations, op)
			objects += max(1, len(op.Detail.Touches()))
		}
		if first, this := operations[0].Account, operations[i].Account; first != this {
			return nil, fault.New(fault.Invalid, "one request cannot name both account %s and account %s", first, this)
		}
	}
	if objects > b.limits.Objects {
		return nil, tooManyObjects(objects, b.limits)
	}
	return operations, nil
}

func tooManyObjects(objects int, limits config.Limits) error {
	return fault.New(fault.Invalid, "the request holds %d objects, and the limit is %d (clouddriver.limits.objects)",
		objects, limits.Objects)
}

func decodeOperation(name string, value any) (op Operation, err error) {
	decode := decoders[name]
	if decode == nil {
		decode = ownOperations[name]
	}
	if decode == nil {
		known := append(Names(), slices.Sorted(maps.Keys(ownOperations))...)
		return op, fault.New(fault.Invalid, "unknown operation %q; the operations are %s", shorten(name), strings.Join(known, ", "))
	}
	values, ok := value.(map[string]any)
	if !ok {
		return op, fault.New(fault.Invalid, "%s: must be an object", name)
	}
	f := fields{values: values, path: name, err: &err, operation: name}
	op = Operation{Name: name, Account: f.text("account")}
	if op.Account == "" {
		op.Account = f.text("credentials")
	}
	if op.Account == "" {
		f.fail("account", "is missing")
	}
	// These keys only label the task, so a stage may use them for anything.
	op.Application = cmp.Or(manifest.String(values, "moniker", "app"), manifest.String(values, "application"), manifest.String(values, "app"))
	op.DryRun = hasDryRun(values) || hasDryRun(manifest.Map(values, "options"))
	op.EarlierRun = earlierRunOf(values)
	op.Detail = decode(f)
	return op, err
}

// entries builds the body's list, with only what is read of each operation.
func (b *Body) entries() ([]any, error) {
	r := newReader(b.Text, b.stored)
	if r.peek() != '[' {
		r.raw()
		return nil, r.end()
	}
	entries := r.list(func() any {
		if r.peek() != '{' {
			return r.value()
		}
		return r.object(r.operation)
	})
	return entries, r.end()
}

func (r *reader) operation(name string) any {
	if r.peek() != '{' {
		return r.value()
	}
	values := map[string]any{}
	r.bracket()
	for r.more() {
		switch key := r.unquote(r.raw()); {
		case key == katoTasksKey:
			values[key] = r.staleTasks()
		case isRead(name, key):
			values[key] = r.value()
		default:
			r.raw()
		}
	}
	return values
}

func (f fields) namespace(key string) string {
	namespace := strings.TrimSpace(f.text(key))
	if namespace == "" || namespace == "_" {
		return ""
	}
	if len(content.IsDNS1123Label(namespace)) > 0 {
		f.fail(key, "%q is not a valid namespace", namespace)
	}
	return namespace
}

func (f fields) ref(nameKey, namespaceKey string) manifest.Ref {
	ref, err := manifest.ParseRef(f.namespace(namespaceKey), f.requiredText(nameKey))
	if err != nil {
		f.fail(nameKey, "%v", err)
	}
	return ref
}

// services reads a list of "service web" as a list of names.
func (f fields) services(key string) (names []string) {
	f.each(key, func(entry fields, key string) {
		ref := entry.ref(key, "")
		if ref.Kind != manifest.Service {
			entry.fail(key, "only a Service can send traffic, not %s", ref)
		}
		names = append(names, ref.Name)
	})
	return names
}

// artifacts drops those with no type, as Java does.
func (f fields) artifacts(key string) (artifacts []spinnaker.Artifact) {
	for _, a := range f.objects(key) {
		if artifact := a.artifact(); artifact.Type != "" {
			artifacts = append(artifacts, artifact)
		}
	}
	return artifacts
}

func (f fields) artifact() spinnaker.Artifact {
	manifest.ParseNumbers(f.value("metadata"))
	return spinnaker.Artifact{
		Type: f.text("type"), Name: f.text("name"), Version: f.text("version"), Location: f.text("location"),
		Reference: f.longText("reference"), ArtifactAccount: f.text("artifactAccount"), Provenance: f.text("provenance"),
		UUID: f.text("uuid"), CustomKind: f.boolean("customKind", false), Metadata: f.object("metadata").values,
	}
}

// Artifact reads the body of PUT /artifacts/fetch. As in Java, a subPath
// beside the known keys counts as metadata.
func (b *Body) Artifact() (artifact spinnaker.Artifact, err error) {
	r := newReader(b.Text, b.stored)
	values, _ := r.value().(map[string]any)
	err = r.err
	f := fields{values: values, path: "artifact", err: &err}
	f.requiredText("type")
	if f.has("subPath") {
		manifest.EnsureMap(values, "metadata")["subPath"] = f.text("subPath")
	}
	artifact = f.artifact()
	return artifact, err
}
