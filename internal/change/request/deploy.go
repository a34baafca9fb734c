package request

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/hook"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// Offer is the artifacts that a request brings for binding, nearest first.
type Offer struct {
	Required, Optional []spinnaker.Artifact
	// Off says that only objects of the request itself are to be bound.
	Off bool
}

// Deploy is deployManifest, or runJob, which is a deploy of one Job.
type Deploy struct {
	// Manifests are normalized, with lists expanded and any namespace override
	// applied. Each has an apiVersion, a kind, and a name or generateName.
	Manifests []*manifest.Object
	Moniker   spinnaker.Moniker
	Offer     Offer
	// Versioned, if set, overrides the default of each kind.
	Versioned *bool
	// Services are the names of Services that are to send traffic to workloads.
	Services      []string
	EnableTraffic bool
	// Selector is nil if every manifest is to be deployed.
	Selector               labels.Selector
	AllowNothingSelected   bool
	SkipSpecTemplateLabels bool
	IsJob                  bool
	// TakesOver says that a rollout strategy will take traffic from older versions.
	TakesOver bool
	Options   apiv1.DeployOptions
}

// Touches implements Detail.
func (d *Deploy) Touches() []manifest.Ref { return refsOf(d.Manifests) }

func refsOf(objects []*manifest.Object) []manifest.Ref {
	refs := make([]manifest.Ref, len(objects))
	for i, obj := range objects {
		refs[i] = manifest.RefOf(obj)
	}
	return refs
}

func decodeDeploy(f fields) Detail {
	moniker := f.object("moniker")
	d := &Deploy{
		Moniker: spinnaker.Moniker{
			App: moniker.text("app"), Cluster: moniker.text("cluster"),
			Stack: moniker.optionalText("stack"), Detail: moniker.optionalText("detail"), Sequence: moniker.count("sequence"),
		},
		Offer:                  f.offer("optionalArtifacts"),
		Versioned:              f.optionalBool("versioned"),
		Services:               f.services("services"),
		EnableTraffic:          f.boolean("enableTraffic", true),
		Selector:               f.selector(),
		AllowNothingSelected:   f.boolean("allowNothingSelected", false),
		SkipSpecTemplateLabels: f.boolean("skipSpecTemplateLabels", false),
		TakesOver:              slices.Contains([]string{"RED_BLACK", "BLUE_GREEN", "HIGHLANDER"}, f.text("strategy")),
		Options:                f.deployOptions(),
	}
	entries := f.objects("manifests")
	if len(entries) == 0 && f.has("manifest") {
		entries = []fields{f.object("manifest")}
	} else if f.value("manifests") == nil {
		f.fail("manifests", "is missing")
	}
	d.Manifests = manifests(entries, f.namespace("namespaceOverride"))

	if strategy := f.text("strategy"); strategy == "RED_BLACK" || strategy == "BLUE_GREEN" {
		for _, obj := range d.Manifests {
			if limit, ok := manifest.HistoryLimit(obj); ok && limit < 2 {
				f.fail("strategy", "%s keeps the previous version, but %s has a max-version-history of %d",
					strategy, manifest.RefOf(obj), limit)
			}
		}
	}
	return d
}

func decodeRunJob(f fields) Detail {
	d := &Deploy{
		Moniker: spinnaker.Moniker{App: f.text("application")}, Offer: f.offer("optionalArtifacts"),
		EnableTraffic: true, IsJob: true,
	}
	if !f.has("manifest") {
		f.fail("manifest", "is missing")
		return d
	}
	d.Manifests = manifests([]fields{f.object("manifest")}, f.namespace("namespace"))
	if len(d.Manifests) != 1 || manifest.RefOf(d.Manifests[0]).Kind != manifest.Job {
		f.fail("manifest", "must be one Job")
		return d
	}
	job := d.Manifests[0]
	manifest.Annotate(job, manifest.Recreate, "true")
	delete(manifest.Map(job.Object, "metadata", "annotations"), manifest.Replace)
	delete(manifest.Map(job.Object, "metadata", "annotations"), manifest.ServerSideApply)
	return d
}

func (f fields) offer(optionalKey string) Offer {
	if !f.boolean("enableArtifactBinding", true) {
		return Offer{Off: true}
	}
	return Offer{Required: f.artifacts("requiredArtifacts"), Optional: f.artifacts(optionalKey)}
}

// manifests expands List, and typed lists such as ConfigMapList, at any depth.
func manifests(entries []fields, namespaceOverride string) (objects []*manifest.Object) {
	for _, f := range entries {
		kind := f.text("kind")
		_, hasItems := f.values["items"].([]any)
		switch {
		case strings.EqualFold(kind, "List"):
			objects = append(objects, manifests(f.objects("items"), namespaceOverride)...)
		case strings.HasSuffix(kind, "List") && hasItems && manifest.String(f.values, "metadata", "name") == "":
			items := f.objects("items")
			for _, item := range items {
				// An API server leaves these out of a typed list's items.
				if item.values != nil && !item.has("kind") {
					item.values["kind"], item.values["apiVersion"] = strings.TrimSuffix(kind, "List"), f.values["apiVersion"]
				}
			}
			objects = append(objects, manifests(items, namespaceOverride)...)
		case kind == "" && f.values["type"] == "remote/map/base64":
			f.fail("", "is a pointer into Orca's entity store, which is not supported; turn that store off")
		case f.values != nil && len(f.values) == 0:
			// An empty YAML document, which is what Helm makes of a disabled template.
		default:
			if obj := f.manifest(namespaceOverride); *f.err == nil {
				objects = append(objects, obj)
			}
		}
	}
	return objects
}

func (f fields) manifest(namespaceOverride string) *manifest.Object {
	kind, apiVersion, metadata := f.requiredText("kind"), f.requiredText("apiVersion"), f.object("metadata")
	if gv, err := schema.ParseGroupVersion(apiVersion); err != nil || gv.Version == "" {
		f.fail("apiVersion", "%q is not a group and version", apiVersion)
	}
	name, prefix := metadata.text("name"), metadata.text("generateName")
	if name == "" && prefix == "" {
		metadata.fail("name", "is missing from this %s", kind)
	}
	if err := manifest.CheckName(name + prefix); err != nil {
		metadata.fail("name", "%v", err)
	}
	if len(name) > validation.DNS1123SubdomainMaxLength {
		metadata.fail("name", "is longer than %d characters", validation.DNS1123SubdomainMaxLength)
	}
	namespace := namespaceOverride
	if namespace == "" {
		namespace = metadata.namespace("namespace")
	}
	if *f.err != nil {
		return nil
	}

	obj := &manifest.Object{Object: f.values}
	manifest.Normalize(obj)
	obj.SetKind(kind)
	obj.SetName(name)
	obj.SetNamespace(namespace)
	template := fields{values: manifest.Map(manifest.Template(obj), "metadata"), path: f.path + ".spec.template.metadata", err: f.err}
	for _, meta := range []fields{metadata, template} {
		meta.object("labels").onlyText()
		meta.object("annotations").onlyText()
	}
	if _, err := hook.Wave(obj, false); err != nil {
		metadata.fail("annotations", "%s: %v", manifest.RefOf(obj), err)
	}
	if manifest.RefOf(obj).Kind.IsConfig() {
		for _, key := range []string{"data", "stringData", "binaryData"} {
			f.object(key).onlyText()
		}
	}
	return obj
}

func (f fields) onlyText() {
	for key, value := range f.values {
		if _, ok := value.(string); !ok {
			f.wrongType(key, "text (put it in quotes)")
		}
	}
}

var selectorOperators = map[string]selection.Operator{
	"EQUALS": selection.Equals, "NOT_EQUALS": selection.NotEquals, "CONTAINS": selection.In,
	"NOT_CONTAINS": selection.NotIn, "EXISTS": selection.Exists, "NOT_EXISTS": selection.DoesNotExist,
}

// selector reads labelSelectors. It returns nil if they would match everything.
func (f fields) selector() labels.Selector {
	var requirements []labels.Requirement
	for _, s := range f.object("labelSelectors").objects("selectors") {
		kind := strings.ToUpper(s.requiredText("kind"))
		if kind == "ANY" {
			continue
		}
		operator, known := selectorOperators[kind]
		if !known {
			s.fail("kind", "must be ANY, EQUALS, NOT_EQUALS, CONTAINS, NOT_CONTAINS, EXISTS or NOT_EXISTS")
		}
		values := s.texts("values")
		switch operator {
		case selection.Equals, selection.NotEquals:
			values = values[:min(1, len(values))]
		case selection.Exists, selection.DoesNotExist:
			values = nil
		}
		requirement, err := labels.NewRequirement(s.requiredText("key"), operator, values)
		if err != nil {
			s.fail("", "%v", err)
			continue
		}
		requirements = append(requirements, *requirement)
	}
	if len(requirements) == 0 {
		return nil
	}
	return labels.NewSelector().Add(requirements...)
}

// Cleanup is cleanupArtifacts.
type Cleanup struct {
	// Manifests are those of a deploy's result that limit their history.
	Manifests []*manifest.Object
}

// Touches implements Detail.
func (c *Cleanup) Touches() []manifest.Ref { return refsOf(c.Manifests) }

func decodeCleanup(f fields) Detail {
	c := &Cleanup{}
	for _, entry := range f.objects("manifests") {
		obj := &manifest.Object{Object: entry.values}
		manifest.Normalize(obj)
		if _, limited := manifest.HistoryLimit(obj); limited && manifest.Annotation(obj, manifest.ArtifactType) != "" {
			entry.requiredText("kind")
			if err := manifest.CheckName(entry.object("metadata").requiredText("name")); err != nil {
				entry.fail("metadata.name", "%v", err)
			}
			entry.object("metadata").namespace("namespace")
			c.Manifests = append(c.Manifests, obj)
		}
	}
	return c
}
