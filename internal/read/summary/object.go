// Package summary decides what the fleet index holds: what is kept of each object,
// and the rows that are worked out from those. It does no I/O, and keeps no value
// of a ConfigMap or Secret.
//
// The JSON of its types is stored, so it only ever grows.
package summary

import (
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/health"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/version"
)

// Object is what is kept of a live object.
type Object struct {
	manifest.Ref `json:"-"`
	UID          string `json:"uid"`
	Moniker
	// Stated says that it has the annotation for its application, and Ignored the one that hides it from Deck.
	Stated  bool `json:"stated,omitzero"`
	Ignored bool `json:"ignored,omitzero"`
	// Inherited is the moniker that a Job takes from its CronJob.
	Inherited  *Moniker `json:"inherited,omitzero"`
	Controller *Owner   `json:"controller,omitzero"`

	Config *Config `json:"config,omitzero"`
	// Selector is a Service's.
	Selector map[string]string `json:"selector,omitzero"`
	// Runner is nil for what has finished, and for a revision that has no pods.
	Runner *Runner `json:"runner,omitzero"`
}

// Moniker is what Deck files an object under.
type Moniker struct {
	App     string `json:"app,omitzero"`
	Cluster string `json:"cluster,omitzero"`
	Stack   string `json:"stack,omitzero"`
}

// Owner is the object that manages another.
type Owner struct {
	Kind manifest.Kind `json:"kind"`
	Name string        `json:"name"`
	UID  string        `json:"uid"`
}

// Reducer makes Objects.
type Reducer struct {
	Table  *refs.Table
	Health *health.Rules
	Digest version.Digester
}

// Reduce decodes no more of an object than it keeps. It returns nil for a pod that is no workload of its own.
func (r Reducer) Reduce(obj *manifest.Lazy) *Object {
	o := identify(obj.Object)
	switch {
	case o.Kind == manifest.Pod && o.Controller != nil:
		return nil
	case o.Kind.IsConfig():
		o.Config = r.configOf(obj, o.Stated)
	case o.Kind == manifest.Service:
		obj.Load("spec")
		o.Selector = manifest.Texts(obj.Object.Object, "spec", "selector")
	case MayRun(o.Kind):
		o.Runner = r.runnerOf(obj, o)
	}
	return o
}

// BuiltinKinds are those that the index holds, beside namespaces and custom kinds.
var BuiltinKinds = append(manifest.KindsThat(manifest.RunsPods),
	manifest.ConfigMap, manifest.Secret, manifest.Service, manifest.Ingress, manifest.NetworkPolicy)

// Holds reports whether the index holds a kind, if an account's settings name it. Of pods it has only some.
func Holds(kind manifest.Kind) bool {
	_, builtin := kind.API()
	return !builtin || slices.Contains(BuiltinKinds, kind)
}

// NeedsContent reports whether more than the metadata of a kind is read.
func NeedsContent(kind manifest.Kind) bool {
	return MayRun(kind) || kind.IsConfig() || kind == manifest.Service
}

// MayRun reports whether a kind's objects may be workloads.
func MayRun(kind manifest.Kind) bool {
	_, builtin := kind.API()
	return !builtin || kind.Can(manifest.RunsPods)
}

// identify keeps what an object's metadata says.
func identify(obj *manifest.Object) *Object {
	moniker, stated := manifest.ShownMoniker(obj)
	o := &Object{
		Ref: manifest.RefOf(obj), UID: string(obj.GetUID()),
		Moniker: Moniker{App: store.Clip(moniker.App), Cluster: store.Clip(moniker.Cluster)},
		Stated:  stated, Ignored: strings.EqualFold(manifest.Annotation(obj, manifest.CachingIgnore), "true"),
	}
	if moniker.Stack != nil {
		o.Stack = store.Clip(*moniker.Stack)
	}
	if owner := metav1.GetControllerOfNoCopy(obj); owner != nil {
		kind := manifest.KindOf(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind())
		o.Controller = &Owner{kind, owner.Name, string(owner.UID)}
	}
	return o
}

// Fold returns an application's name as the index has it.
func Fold(application string) string { return store.Clip(strings.ToLower(application)) }

// Filed returns the moniker that Deck shows the object under.
func (o *Object) Filed() Moniker {
	if o.Inherited != nil {
		return *o.Inherited
	}
	return o.Moniker
}

// Encode returns JSON that is the same for equal values.
func Encode(value any) []byte {
	// Our types always encode, and their texts were decoded as valid.
	text, _ := jsonv2.Marshal(value, jsonv2.Deterministic(true))
	return text
}

// ObjectOf decodes a row of store.IndexObjects.
func ObjectOf(row store.IndexRow) (*Object, error) {
	o := &Object{Ref: row.Ref()}
	return o, jsonv2.Unmarshal(row.Detail, o)
}

// Limits is what an observer may not see of its account.
type Limits struct {
	// Unread are the kinds that the account omits, or that its cluster refuses in some namespace.
	Unread []manifest.Kind `json:"unread,omitzero"`
	// Namespaces are where an account that may not list the whole cluster is read.
	Namespaces []string `json:"namespaces,omitzero"`
	// Custom are the custom kinds that are observed, as the cluster spells them.
	Custom []manifest.Kind `json:"custom,omitzero"`
	// ServerVersion is as the cluster gives it.
	ServerVersion string `json:"serverVersion,omitzero"`
	// GreetedAt is when the cluster last answered, in epoch milliseconds. It is set only if nothing is watched.
	GreetedAt int64 `json:"greetedAt,omitzero"`
}
