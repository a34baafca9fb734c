package observe

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/internal/store"
)

// narrowing keeps from an observer what it has no use for.
var narrowing = map[manifest.Kind]kube.Selector{
	// Only a pod that nothing controls is a workload, and these labels are the controllers'.
	manifest.Pod: {Labels: "!pod-template-hash,!rollouts-pod-template-hash,!controller-revision-hash,!job-name"},
	// Helm's records are most of the bytes of a cluster's Secrets.
	manifest.Secret: {Fields: "type!=helm.sh/release.v1"},
}

// scope is what decides which sources an observer has.
type scope struct {
	// deployedKinds are the custom kinds that the accounts have deployed.
	deployedKinds []manifest.Kind
	// deployedTo is nil until it is needed.
	deployedTo []string
	// custom are the custom resources that are wanted and served.
	custom       []kube.Resource
	discovered   time.Time
	discoveryErr error
	rediscovery  retry
	limits       summary.Limits
	// asked says that the last step called the cluster.
	asked bool
}

// reviewDeploys looks for custom kinds that the accounts have deployed, and that are not observed.
func (o *observer) reviewDeploys(ctx context.Context) {
	if o.depth < store.DepthAll || !o.deployed.Swap(false) {
		return
	}
	o.deployedTo = nil
	for _, c := range o.claims {
		kinds, err := o.Store.DeployedKinds(ctx, c.Name, "")
		if err != nil {
			o.deployed.Store(true)
			return
		}
		for _, kind := range kinds {
			if _, builtin := kind.API(); builtin || refs.Builtin(schema.ParseGroupKind(string(kind))) {
				continue
			}
			if !slices.Contains(o.deployedKinds, kind) {
				o.deployedKinds = append(o.deployedKinds, kind)
			}
			if !slices.ContainsFunc(o.custom, func(r kube.Resource) bool { return r.Wire().Is(kind) }) {
				o.discovered = time.Time{}
			}
		}
	}
}

// customKinds returns those that may be workloads, or that Deck is to show.
func (o *observer) customKinds() []manifest.Kind {
	kinds := slices.Concat(o.deployedKinds, o.configuredKinds(), []manifest.Kind{manifest.Rollout})
	for _, gk := range o.Reducer.Table.MappedKinds() {
		kinds = append(kinds, manifest.KindOf(gk))
	}
	return kinds
}

func (o *observer) configuredKinds() (kinds []manifest.Kind) {
	for _, custom := range o.settings.CustomResources {
		kinds = append(kinds, manifest.ParseKind(custom.KubernetesKind))
	}
	return kinds
}

// nextDiscovery lets the replicas, between them, ask one cluster a second which kinds it serves.
// Where no kind is wanted, the greeting that comes first still shows whether the login works.
func (o *observer) nextDiscovery() time.Time {
	if o.discoveryErr != nil {
		return o.rediscovery.at
	}
	return o.discovered.Add(max(30*time.Second, time.Duration(o.fleetSize.Load())*time.Second))
}

// discoveryDue is also true if a kind has gone since the round began.
func (o *observer) discoveryDue(began time.Time) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range o.sources {
		if kube.Status(s.failure) == http.StatusNotFound && s.triedAt.After(o.discovered) && slices.Contains(o.custom, s.Resource) {
			return true
		}
	}
	return o.nextDiscovery().Before(began)
}

func (o *observer) discover(ctx context.Context) {
	if o.depth < store.DepthAll {
		o.discovered = time.Now()
		return
	}
	wanted, mapped := o.customKinds(), o.Reducer.Table.MappedResources()
	served, unknown, err := o.client.StoredOnce(ctx)
	for _, group := range unknown {
		if slices.ContainsFunc(wanted, func(kind manifest.Kind) bool { return kind.Group() == group.Name }) {
			err = fmt.Errorf("the API group %s is not answering", group.Name)
		}
	}
	o.discovered = time.Now()
	o.discoveryErr = err
	if err != nil {
		o.rediscovery.later(shortestPause, longestPause)
		return
	}
	o.custom, o.rediscovery = nil, retry{}
	for _, r := range served {
		isWanted := slices.ContainsFunc(wanted, r.Wire().Is) ||
			slices.Contains(mapped, r.GroupVersion().WithResource(r.Resource).GroupResource())
		_, isUsual := r.Wire().API()
		if isWanted && !isUsual && (!refs.Builtin(r.GroupKind()) || slices.ContainsFunc(o.configuredKinds(), r.Wire().Is)) {
			o.custom = append(o.custom, r)
		}
	}
}

// reshape starts the sources that are wanted now, and stops the others.
func (o *observer) reshape(ctx context.Context) {
	wanted := o.wantedSources(ctx)
	o.mu.Lock()
	defer o.mu.Unlock()
	for key, s := range o.sources {
		if resource, ok := wanted[key]; !ok || resource != s.Resource {
			s.stop()
			delete(o.sources, key)
			o.sweep = true
		}
	}
	for key, resource := range wanted {
		if o.sources[key] == nil {
			stream := kube.Stream{
				Resource: resource, Namespace: key.namespace, Selector: narrowing[key.kind], MetadataOnly: !summary.NeedsContent(key.kind),
			}
			o.sources[key] = &source{Stream: stream}
		}
	}
}

func (o *observer) wantedSources(ctx context.Context) map[sourceKey]kube.Resource {
	wanted := map[sourceKey]kube.Resource{}
	o.limits = summary.Limits{}
	if len(o.settings.Namespaces) == 0 {
		wanted[sourceKey{kind: manifest.Namespace}] = kube.Builtin(manifest.Namespace)
	}
	if o.depth < store.DepthAll {
		return wanted
	}
	for _, r := range o.custom {
		o.limits.Custom = append(o.limits.Custom, r.Wire())
	}
	resources := slices.Clone(o.custom)
	for _, kind := range summary.BuiltinKinds {
		resources = append(resources, kube.Builtin(kind))
	}
	for _, r := range resources {
		kind, namespaces := r.Wire(), o.settings.Namespaces
		if o.settings.Omits(kind) {
			o.limits.Unread = append(o.limits.Unread, kind)
			continue
		}
		if len(namespaces) == 0 || !r.Namespaced {
			namespaces = []string{""}
			if r.Namespaced && o.isDenied(sourceKey{kind: kind}) && len(o.likelyNamespaces(ctx)) > 0 {
				wanted[sourceKey{kind: kind}] = r
				namespaces = o.limits.Namespaces
			}
		}
		for _, namespace := range namespaces {
			wanted[sourceKey{kind, namespace}] = r
		}
		if slices.ContainsFunc(namespaces, func(namespace string) bool { return o.isDenied(sourceKey{kind, namespace}) }) {
			o.limits.Unread = append(o.limits.Unread, kind)
		}
	}
	return wanted
}

func (o *observer) isDenied(key sourceKey) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.sources[key] != nil && o.sources[key].denied
}

// likelyNamespaces is where to look for an account that names no namespaces and may not
// list the whole cluster: in all that it can see or, failing that, in its default one
// and those that it has deployed to.
func (o *observer) likelyNamespaces(ctx context.Context) []string {
	if o.limits.Namespaces != nil {
		return o.limits.Namespaces
	}
	o.mu.Lock()
	names := slices.Collect(maps.Keys(o.sources[sourceKey{kind: manifest.Namespace}].names))
	o.mu.Unlock()
	if o.isDenied(sourceKey{kind: manifest.Namespace}) {
		names = o.deployedNamespaces(ctx)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" || o.settings.CheckNamespace(name) != nil })
	o.limits.Namespaces = slices.Compact(slices.Sorted(slices.Values(names)))
	return o.limits.Namespaces
}

func (o *observer) deployedNamespaces(ctx context.Context) []string {
	if o.deployedTo != nil {
		return slices.Clone(o.deployedTo)
	}
	names := []string{o.client.Namespace()}
	for _, c := range o.claims {
		more, err := o.Store.DeployedNamespaces(ctx, c.Name)
		if err != nil {
			// Until the database is back, what is watched stays so.
			return append(names, o.watchedNamespaces()...)
		}
		names = append(names, more...)
	}
	o.deployedTo = slices.Clone(names)
	return names
}

func (o *observer) watchedNamespaces() (names []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for key := range o.sources {
		names = append(names, key.namespace)
	}
	return names
}
