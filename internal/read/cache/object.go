package cache

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/manifest/traffic"
	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// Object is what Deck shows of a live object. Readers share it, and must not change it.
type Object struct {
	manifest.Ref
	APIVersion, UID string
	// Created is in epoch milliseconds.
	Created int64
	Labels  map[string]string
	Moniker spinnaker.Moniker
	// Stated says that it has the annotation for its application, and Ignored the one that hides it.
	Stated, Ignored bool
	Owners          []Owner

	Images []string
	// Replicas is spec.replicas, or 0.
	Replicas       int
	TemplateLabels map[string]string
	// Revision is a ReplicaSet's place in its manager's history.
	Revision *int
	// LoadBalancers are the Services that the traffic annotation names.
	LoadBalancers []string
	// ServiceName is a StatefulSet's.
	ServiceName string
	// Selector is a Service's.
	Selector map[string]string
	// Phase and Containers are a pod's.
	Phase      string
	Containers []Container
	// Inbound and Outbound are a NetworkPolicy's.
	Inbound, Outbound []Port
}

// Owner is one owner reference.
type Owner struct {
	Kind       manifest.Kind
	Name, UID  string
	Controller bool
}

// Container is the status of one of a pod's containers, other than init containers.
type Container struct {
	Name  string
	Ready bool
}

// Port is a number or a name. With neither, it is every port of its protocol.
type Port struct {
	Protocol, Name string
	Number, End    int
}

// Controller returns the owner that manages o, if it has one.
func (o *Object) Controller() (Owner, bool) {
	for _, owner := range o.Owners {
		if owner.Controller {
			return owner, true
		}
	}
	return Owner{}, false
}

// bytes is about what the object takes, with its entries in an index.
func (o *Object) bytes() int64 {
	const fixed, perMap, perEntry = 800, 300, 24
	size := fixed + len(o.Name) + len(o.Moniker.App) + len(o.Moniker.Cluster) + 64*len(o.Containers)
	for _, image := range o.Images {
		size += perEntry + len(image)
	}
	for _, texts := range []map[string]string{o.Labels, o.TemplateLabels, o.Selector} {
		size += perMap * ((len(texts) + 7) / 8)
		for key, value := range texts {
			size += perEntry + len(key) + len(value)
		}
	}
	return int64(size)
}

// identify keeps what an object's metadata says.
func identify(obj *manifest.Object) *Object {
	o := &Object{
		Ref: manifest.RefOf(obj), APIVersion: obj.GetAPIVersion(), UID: string(obj.GetUID()),
		Created: obj.GetCreationTimestamp().UnixMilli(), Labels: manifest.Texts(obj.Object, "metadata", "labels"),
		Ignored: strings.EqualFold(manifest.Annotation(obj, manifest.CachingIgnore), "true"),
	}
	o.Moniker, o.Stated = manifest.ShownMoniker(obj)
	for _, ref := range obj.GetOwnerReferences() {
		kind := manifest.KindOf(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind())
		o.Owners = append(o.Owners, Owner{kind, ref.Name, string(ref.UID), ref.Controller != nil && *ref.Controller})
	}
	return o
}

func (c *Caches) reduce(lazy *manifest.Lazy) *Object {
	obj := lazy.Object
	o := identify(obj)
	if o.Kind == manifest.Pod {
		lazy.Load("status")
		o.Phase = manifest.String(obj.Object, "status", "phase")
		for _, status := range manifest.Maps(obj.Object, "status", "containerStatuses") {
			o.Containers = append(o.Containers, Container{manifest.String(status, "name"), status["ready"] == true})
		}
		return o
	}
	lazy.Load("spec")
	switch spec := manifest.Map(obj.Object, "spec"); {
	case o.Kind == manifest.Service:
		o.Selector = manifest.Texts(spec, "selector")
	case o.Kind == manifest.NetworkPolicy:
		o.Inbound, o.Outbound = ports(spec, "ingress"), ports(spec, "egress")
	case summary.MayRun(o.Kind):
		o.Revision, o.ServiceName = manifest.RevisionOf(obj), manifest.String(spec, "serviceName")
		o.Replicas = manifest.Count(spec, "replicas")
		o.TemplateLabels = manifest.Texts(spec, "template", "metadata", "labels")
		// An annotation that cannot be read names no Service.
		o.LoadBalancers, _ = traffic.Services(obj)
		for _, site := range c.opts.Table.Find(obj) {
			if site.Type == refs.Image {
				o.Images = append(o.Images, site.Name)
			}
		}
	}
	return o
}

func ports(spec map[string]any, direction string) (all []Port) {
	for _, rule := range manifest.Maps(spec, direction) {
		for _, entry := range manifest.Maps(rule, "ports") {
			port := Port{
				Protocol: manifest.String(entry, "protocol"), Name: manifest.String(entry, "port"),
				Number: manifest.Count(entry, "port"), End: manifest.Count(entry, "endPort"),
			}
			if !slices.Contains(all, port) {
				all = append(all, port)
			}
		}
	}
	return all
}
