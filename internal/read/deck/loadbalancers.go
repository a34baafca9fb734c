package deck

import (
	"context"
	"slices"

	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/cache"
)

// LoadBalancer is a Service or an Ingress. Only a Service has server groups.
type LoadBalancer struct {
	Common
	Type          string          `json:"type"`
	CloudProvider string          `json:"cloudProvider"`
	ServerGroups  []BalancedGroup `json:"serverGroups"`
}

// BalancedGroup is a server group behind a Service.
type BalancedGroup struct {
	Name          string `json:"name"`
	Account       string `json:"account"`
	Region        string `json:"region"`
	CloudProvider string `json:"cloudProvider"`
	IsDisabled    bool   `json:"isDisabled"`
	// DetachedInstances is empty. Without it, Deck counts a pod as out of service.
	DetachedInstances []string           `json:"detachedInstances"`
	Instances         []BalancedInstance `json:"instances"`
}

// BalancedInstance is a pod with the last of its health entries.
type BalancedInstance struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Zone   string `json:"zone"`
	Health Health `json:"health"`
}

var balancerNeeds = only(loadBalancers).and(manifest.ReplicaSet, manifest.StatefulSet, manifest.Pod)

func (s *scope) loadBalancer(o *cache.Object) LoadBalancer {
	balancer := LoadBalancer{s.common(o), Provider, Provider, []BalancedGroup{}}
	if o.Kind != manifest.Service {
		return balancer
	}
	for _, group := range slices.Concat(s.inNamespace(manifest.ReplicaSet, o.Namespace), s.inNamespace(manifest.StatefulSet, o.Namespace)) {
		if !serves(o, group) {
			continue
		}
		behind := BalancedGroup{group.FullName(), s.Account.Name, group.Namespace, Provider, false, []string{}, []BalancedInstance{}}
		for _, pod := range s.pods(group) {
			_, entries := healthOf(pod)
			behind.Instances = append(behind.Instances, BalancedInstance{pod.UID, pod.FullName(), pod.Namespace, entries[len(entries)-1]})
		}
		balancer.ServerGroups = append(balancer.ServerGroups, behind)
	}
	return balancer
}

// LoadBalancers returns an application's load balancers, by name.
func (r *Reader) LoadBalancers(ctx context.Context, caller *auth.Caller, application string) ([]LoadBalancer, error) {
	all, err := across(ctx, r, caller, application, balancerNeeds, func(s *scope) (balancers []LoadBalancer) {
		for _, o := range s.ofApplication(application, loadBalancers) {
			balancers = append(balancers, s.loadBalancer(o))
		}
		return balancers
	})
	slices.SortStableFunc(all, func(a, b LoadBalancer) int { return compareFolded(a.Name, b.Name) })
	return all, err
}

// LoadBalancer returns a list of that load balancer, or an empty one.
func (r *Reader) LoadBalancer(ctx context.Context, account, namespace, name string) ([]LoadBalancer, error) {
	s, err := r.readNamespace(ctx, account, namespace, balancerNeeds)
	var o *cache.Object
	if err == nil {
		o, err = s.find(loadBalancers, namespace, name)
	}
	switch {
	case fault.Is(err, fault.NotFound):
		return []LoadBalancer{}, nil
	case err != nil:
		return nil, err
	}
	return []LoadBalancer{s.loadBalancer(o)}, nil
}
