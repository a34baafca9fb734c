package summary

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/clouddriver/clouddriver/internal/change/usage"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/health"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/manifest/traffic"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Runner is the part of an object that may run pods.
type Runner struct {
	Template Template `json:"template"`
	// Borrows names the object that has a Rollout's template.
	Borrows *Owner `json:"borrows,omitzero"`
	// Pods and Ready count those that it has made itself.
	Pods  int `json:"pods,omitzero"`
	Ready int `json:"ready,omitzero"`
	// Mixed holds its pods by what they run, where they may differ from its template.
	// PodSelector says that they must be read for that, and Unsure that they have not been.
	Mixed       []Revision `json:"mixed,omitzero"`
	PodSelector string     `json:"-"`
	Unsure      bool       `json:"unsure,omitzero"`
	// Balanced says that it has the annotation which names its Services.
	Balanced bool `json:"balanced,omitzero"`
	// Active is the hash of the ReplicaSet that a blue/green Rollout sends traffic to.
	Active string `json:"active,omitzero"`
	// Own is nil for the parts that controllers stamp out.
	Own *Own `json:"own,omitzero"`
}

// Own is what a workload says of itself, beside its pods.
type Own struct {
	// Base is the name without a version, and Number the version or -1.
	Base    string            `json:"base"`
	Number  int               `json:"number"`
	Created int64             `json:"created"`
	Labels  map[string]string `json:"labels,omitzero"`
	// Replicas is spec.replicas, or 0.
	Replicas int          `json:"replicas,omitzero"`
	Health   apiv1.Health `json:"health"`
	Message  string       `json:"message,omitzero"`
	// Updating says that its controller has pods left to replace, or has not seen the last of the new ones ready.
	Updating bool `json:"updating,omitzero"`
	// Spec compares with that of a revision's Sighting.
	Spec string `json:"spec,omitzero"`
	// WrittenBy and ChangedBy are the marks of our tasks.
	WrittenBy string `json:"writtenBy,omitzero"`
	ChangedBy string `json:"changedBy,omitzero"`
	// Writer is the field manager that last changed it, whoever that was, and WrittenAt says when.
	Writer    string `json:"writer,omitzero"`
	WrittenAt int64  `json:"writtenAt,omitzero"`
}

// Template is what a pod is given to run.
type Template struct {
	Labels  map[string]string `json:"labels,omitzero"`
	Images  []Image           `json:"images,omitzero"`
	Configs []Use             `json:"configs,omitzero"`
	// Default is the container that kubectl's annotation names.
	Default string `json:"default,omitzero"`
}

// Image is a field that names an image. Container may be empty in a custom resource.
type Image struct {
	Container string `json:"container,omitzero"`
	Image     string `json:"image"`
	Init      bool   `json:"init,omitzero"`
}

// Use is a ConfigMap or Secret that a template names.
type Use struct {
	Kind manifest.Kind `json:"kind"`
	// Namespace is set only if the reference names its own.
	Namespace string `json:"namespace,omitzero"`
	Name      string `json:"name"`
	// Optional says that every reference to it is.
	Optional bool `json:"optional,omitzero"`
	// The rest is set only in a Workload. With no Digest, the object does not exist or is Unreadable.
	Digest     string `json:"digest,omitzero"`
	Unreadable bool   `json:"unreadable,omitzero"`
	// SupersededBy is the version that was deployed last, if that is another.
	SupersededBy string `json:"supersededBy,omitzero"`
	Edited       bool   `json:"edited,omitzero"`
	Reapplied    bool   `json:"reapplied,omitzero"`
	PerAccount   bool   `json:"perAccount,omitzero"`
}

func (r Reducer) runnerOf(obj *manifest.Lazy, o *Object) *Runner {
	obj.Load("status")
	status := manifest.Map(obj.Object.Object, "status")
	isPart := o.Controller != nil && o.Kind.Can(manifest.IsRevision)
	if usage.Finished(obj.Object) || isPart && o.Kind == manifest.ReplicaSet && manifest.Count(status, "replicas") == 0 {
		return nil
	}
	obj.Load()
	runner := &Runner{Template: r.templateOf(obj.Object), Active: manifest.String(status, "blueGreen", "activeSelector")}
	if apiVersion, kind, name, ok := health.WorkloadRef(obj.Object); ok {
		runner.Borrows = &Owner{Kind: manifest.KindOf(schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind()), Name: name}
	}
	// An annotation that cannot be read names no Service.
	services, _ := traffic.Services(obj.Object)
	runner.Balanced = len(services) > 0
	var uniform bool
	runner.Pods, runner.Ready, uniform = countPods(obj.Object, isPart)
	if !uniform && runner.Pods > 0 {
		runner.PodSelector, runner.Unsure = podSelectorOf(obj.Object), true
	}
	if !isPart {
		runner.Own = r.ownOf(obj)
	}
	return runner
}

// countPods also reports whether all of them are sure to run the object's template.
func countPods(obj *manifest.Object, isPart bool) (pods, ready int, uniform bool) {
	count := func(field string) int { return manifest.Count(obj.Object, "status", field) }
	observed := int64(count("observedGeneration")) >= obj.GetGeneration()
	switch manifest.RefOf(obj).Kind {
	case manifest.ReplicaSet:
		// Nothing replaces the pods of one whose template is edited.
		return count("replicas"), count("readyReplicas"), isPart || obj.GetGeneration() <= 1
	case manifest.StatefulSet:
		return count("replicas"), count("readyReplicas"), observed && count("updatedReplicas") == count("replicas")
	case manifest.DaemonSet:
		scheduled := count("currentNumberScheduled")
		return scheduled, count("numberReady"), observed && count("updatedNumberScheduled") == scheduled
	case manifest.Job:
		return count("active"), count("ready"), true
	case manifest.Pod:
		if manifest.TrueCondition(obj, "Ready") != nil {
			return 1, 1, true
		}
		return 1, 0, true
	}
	return 0, 0, true
}

// isUpdating also sees a change that leaves the images and the config as they are, such as one of a variable.
func isUpdating(obj *manifest.Object) bool {
	status := manifest.Map(obj.Object, "status")
	behind := func(updated, all string) bool { return manifest.Count(status, updated) < manifest.Count(status, all) }
	switch manifest.RefOf(obj).Kind {
	case manifest.Deployment:
		return behind("updatedReplicas", "replicas")
	case manifest.DaemonSet:
		return behind("updatedNumberScheduled", "currentNumberScheduled")
	case manifest.StatefulSet:
		// Under OnDelete the current revision may never catch up.
		changing := manifest.String(status, "currentRevision") != manifest.String(status, "updateRevision")
		return behind("updatedReplicas", "replicas") || changing && behind("readyReplicas", "replicas")
	}
	return false
}

func podSelectorOf(obj *manifest.Object) string {
	var selector metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Map(obj.Object, "spec", "selector"), &selector) != nil {
		return ""
	}
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil {
		return ""
	}
	return parsed.String()
}

func (r Reducer) ownOf(obj *manifest.Lazy) *Own {
	sighting := revision.NewSighting(obj.Object, r.Health.Of(obj.Object, nil))
	own := &Own{
		Base: obj.GetName(), Number: -1, Created: obj.GetCreationTimestamp().UnixMilli(),
		Labels: manifest.Texts(obj.Object.Object, "metadata", "labels"), Replicas: manifest.Count(obj.Object.Object, "spec", "replicas"),
		Health: sighting.Health, Message: sighting.Message, Spec: sighting.Spec, Updating: isUpdating(obj.Object),
		WrittenBy: manifest.Annotation(obj.Object, manifest.WrittenBy), ChangedBy: manifest.Annotation(obj.Object, manifest.ChangedBy),
	}
	if writer, at := obj.Writer(kube.IsOwnManager); !at.IsZero() {
		own.Writer, own.WrittenAt = writer, at.UnixMilli()
	}
	if base, number, ok := manifest.SplitVersion(own.Base); ok && manifest.Annotation(obj.Object, manifest.ArtifactName) == base {
		own.Base, own.Number = base, number
	}
	return own
}

func (r Reducer) templateOf(obj *manifest.Object) Template {
	metadata := manifest.Map(manifest.Template(obj), "metadata")
	if manifest.RefOf(obj).Kind == manifest.Pod {
		metadata = manifest.Map(obj.Object, "metadata")
	}
	t := Template{
		Labels: manifest.Texts(metadata, "labels"), Default: manifest.String(metadata, "annotations", "kubectl.kubernetes.io/default-container"),
	}
	for _, site := range r.Table.Find(obj) {
		switch site.Type {
		case refs.Image:
			image := Image{site.Container, site.Name, strings.Contains(site.Path, "initContainers[")}
			if !slices.Contains(t.Images, image) {
				t.Images = append(t.Images, image)
			}
		case refs.ConfigMap, refs.Secret:
			kind := manifest.KindOfArtifact(string(site.Type))
			t.use(Use{Kind: kind, Namespace: site.Namespace, Name: site.Name, Optional: site.Optional})
		}
	}
	return t
}

func (t *Template) use(use Use) {
	if i := slices.IndexFunc(t.Configs, use.names); i >= 0 {
		t.Configs[i].Optional = t.Configs[i].Optional && use.Optional
	} else {
		t.Configs = append(t.Configs, use)
	}
}

func (u Use) names(other Use) bool {
	return u.Kind == other.Kind && u.Namespace == other.Namespace && u.Name == other.Name
}

// In returns what the use names, for a template in some namespace.
func (u Use) In(namespace string) manifest.Ref {
	return manifest.Ref{Kind: u.Kind, Namespace: cmp.Or(u.Namespace, namespace), Name: u.Name}
}

// runsIn reports whether a pod has the template's images and config. A webhook may
// have added others, or have put a mirror's name before an image's.
func (t Template) runsIn(pod Template) bool {
	lacksImage := func(wanted Image) bool {
		return !slices.ContainsFunc(pod.Images, func(has Image) bool {
			return has.Image == wanted.Image || strings.HasSuffix(has.Image, "/"+wanted.Image)
		})
	}
	lacksConfig := func(wanted Use) bool { return !slices.ContainsFunc(pod.Configs, wanted.names) }
	return !slices.ContainsFunc(t.Images, lacksImage) && !slices.ContainsFunc(t.Configs, lacksConfig)
}

// AddPod counts a pod among those of an object that has a PodSelector, if it is one of them.
func (r Reducer) AddPod(o *Object, pod *manifest.Lazy) {
	pod.Load()
	if owner := metav1.GetControllerOfNoCopy(pod); owner == nil || string(owner.UID) != o.UID || pod.GetDeletionTimestamp() != nil {
		return
	}
	var differing *Template
	if has := r.templateOf(pod.Object); !o.Runner.Template.runsIn(has) {
		// Every cluster mounts its own CA into every pod.
		has.Configs = slices.DeleteFunc(has.Configs, func(use Use) bool { return use.Name == manifest.ClusterCA })
		differing = &has
	}
	mixed := o.Runner.Mixed
	i := slices.IndexFunc(mixed, func(rev Revision) bool { return rev.Template.fingerprint() == differing.fingerprint() })
	if i < 0 {
		i = len(mixed)
		mixed = append(mixed, Revision{Name: o.Name, Template: differing})
	}
	_, ready, _ := countPods(pod.Object, true)
	mixed[i].Pods++
	mixed[i].Ready += ready
	o.Runner.Mixed = mixed
}

// fingerprint covers the images and the config, and is empty for nil.
func (t *Template) fingerprint() string {
	if t == nil {
		return ""
	}
	var parts []string
	for _, image := range t.Images {
		parts = append(parts, image.Image)
	}
	for _, use := range t.Configs {
		parts = append(parts, string(use.Kind), use.Name, use.Digest)
	}
	return revision.Hash(parts...)
}

// Same reports whether two templates have the same images and config.
func (t *Template) Same(other Template) bool { return t.fingerprint() == other.fingerprint() }

// Runs returns what a revision's terms know the template by.
func (t *Template) Runs() string {
	var images, configMaps []string
	for _, image := range t.Images {
		images = append(images, image.Image)
	}
	for _, use := range t.Configs {
		if use.Kind == manifest.ConfigMap {
			configMaps = append(configMaps, use.Name)
		}
	}
	return revision.Fingerprint(images, configMaps)
}
