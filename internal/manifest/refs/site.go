// Package refs finds and rewrites the places where a Kubernetes object names a
// ConfigMap, a Secret, an image or a scale target.
//
// Binding, cleanup and inventory all read one Table, so they cannot disagree
// about what an object uses. A Site is reported only where the structure of the
// object says that the field is a reference, never because its text looks like
// a name. Objects are user input: any field may be null or of the wrong type.
//
// A name inside free text, or in a custom field that nobody mapped, is not a
// site. Mentions finds the likely ones for a warning and Contains finds every
// one for cleanup, but neither can rewrite them.
package refs

import "strings"

// Type is the Spinnaker artifact type of what a site names.
type Type string

// The last three occur only as the target of a HorizontalPodAutoscaler.
const (
	ConfigMap   Type = "kubernetes/configMap"
	Secret      Type = "kubernetes/secret"
	Image       Type = "docker/image"
	Deployment  Type = "kubernetes/deployment"
	ReplicaSet  Type = "kubernetes/replicaSet"
	StatefulSet Type = "kubernetes/statefulSet"
)

// Site is one field that names something.
type Site struct {
	Type Type
	// Name is the text of the field when it was found, and is never empty.
	Name string
	// Namespace is set only when the site names its own. Otherwise the
	// object's applies; for a cluster-scoped object that may be any.
	Namespace string
	// Path locates the field: spec.template.spec.volumes[0].configMap.name.
	Path string
	// Key is like Path, but addresses list entries by name where they have one
	// (volumes[name=prefs]), so that it matches the same site of the live
	// object. An entry whose name is the reference itself keeps its index,
	// because binding changes that name.
	Key string
	// Container is the name of the container, for images and environment.
	Container string
	// Optional says that the reference is marked "optional: true".
	Optional bool
	// Essential says that a pod cannot start without what is named.
	Essential bool
	// BoundByJava says that Java Clouddriver binds this site too.
	BoundByJava bool
	// ProtectOnly sites count as a use, but are never rewritten.
	ProtectOnly bool

	slot slot
}

// Set rewrites the field in the object that the site was found in. It leaves a
// ProtectOnly site alone, and does not update s.Name.
func (s Site) Set(name string) {
	switch {
	case s.ProtectOnly:
	case s.slot.list != nil:
		s.slot.list[s.slot.index] = name
	case s.slot.owner != nil:
		s.slot.owner[s.slot.key] = name
	}
}

// ImageName returns an image reference without its tag and digest. It does not
// add a default registry: pipelines match artifacts on the name as written.
func ImageName(image string) string {
	name, _, _ := strings.Cut(image, "@")
	// A colon before the last slash belongs to the registry's port.
	if colon := strings.LastIndexByte(name, ':'); colon > strings.LastIndexByte(name, '/') {
		return name[:colon]
	}
	return name
}
