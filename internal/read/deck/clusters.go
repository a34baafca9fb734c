package deck

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/cache"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// ClusterSummary names the parts of a cluster.
type ClusterSummary struct {
	Name          string            `json:"name"`
	Account       string            `json:"account"`
	Moniker       spinnaker.Moniker `json:"moniker"`
	ServerGroups  []string          `json:"serverGroups"`
	LoadBalancers []string          `json:"loadBalancers"`
}

// Cluster is the server groups of one name in an account, in any namespace.
type Cluster struct {
	Name          string            `json:"name"`
	AccountName   string            `json:"accountName"`
	Application   string            `json:"application"`
	Type          string            `json:"type"`
	Moniker       spinnaker.Moniker `json:"moniker"`
	ServerGroups  []ServerGroup     `json:"serverGroups"`
	LoadBalancers []LoadBalancer    `json:"loadBalancers"`
}

// clusters maps each of an application's clusters to its server groups. A
// manager alone makes a cluster with none.
func (s *scope) clusters(application string) map[string][]*cache.Object {
	clusters := map[string][]*cache.Object{}
	for _, o := range s.ofApplication(application, managers) {
		clusters[o.Moniker.Cluster] = nil
	}
	for _, o := range s.ofApplication(application, serverGroups) {
		clusters[o.Moniker.Cluster] = append(clusters[o.Moniker.Cluster], o)
	}
	return clusters
}

// servicesOf returns the Services that are linked to any of the groups, each once.
func (s *scope) servicesOf(groups []*cache.Object) (services []*cache.Object) {
	for _, group := range groups {
		for _, service := range s.services(group) {
			if !slices.Contains(services, service) {
				services = append(services, service)
			}
		}
	}
	return services
}

func fullNames(objects []*cache.Object) []string {
	names := make([]string, len(objects))
	for i, o := range objects {
		names[i] = o.FullName()
	}
	return distinct(names)
}

// ClusterNames maps each account to the names of an application's clusters there.
func (r *Reader) ClusterNames(ctx context.Context, caller *auth.Caller, application string) (map[string][]string, error) {
	covered, coverage, err := r.Index.CoverWithContents(ctx, readable(caller, r.Accounts.All()), patience)
	names := map[string][]string{}
	for _, h := range covered {
		for _, place := range h.Of(application) {
			if clusters := clustersAt(h, place); len(clusters) > 0 {
				names[h.Name] = distinct(append(clusters, names[h.Name]...))
			}
		}
	}
	if err == nil && len(names) == 0 {
		err = coverage.CheckEmpty()
	}
	return names, err
}

// Clusters returns an application's clusters in one account, if it has any.
func (r *Reader) Clusters(ctx context.Context, application, account string) ([]ClusterSummary, error) {
	s, err := r.readApplication(ctx, account, application, only(managers, serverGroups).and(manifest.Service))
	if err != nil {
		return nil, err
	}
	var summaries []ClusterSummary
	for name, groups := range s.clusters(application) {
		moniker := spinnaker.Moniker{App: application, Cluster: name}
		summaries = append(summaries, ClusterSummary{name, account, moniker, fullNames(groups), fullNames(s.servicesOf(groups))})
	}
	if len(summaries) == 0 {
		return nil, s.missing("application %s has no clusters in account %s", application, account)
	}
	slices.SortFunc(summaries, func(a, b ClusterSummary) int { return strings.Compare(a.Name, b.Name) })
	return summaries, nil
}

// Cluster returns one cluster. Without expand, its lists are empty.
func (r *Reader) Cluster(ctx context.Context, application, account, name string, expand bool) (*Cluster, error) {
	n := only(managers, serverGroups)
	if expand {
		n = n.and(manifest.Pod, manifest.Service)
	}
	s, err := r.readApplication(ctx, account, application, n)
	if err != nil {
		return nil, err
	}
	groups, ok := s.clusters(application)[name]
	if !ok {
		return nil, s.missing("application %s has no cluster %q in account %s", application, name, account)
	}
	moniker := spinnaker.Moniker{App: application, Cluster: name}
	cluster := &Cluster{name, account, application, Provider, moniker, []ServerGroup{}, []LoadBalancer{}}
	if expand {
		for _, group := range groups {
			cluster.ServerGroups = append(cluster.ServerGroups, s.serverGroup(group))
		}
		for _, service := range s.servicesOf(groups) {
			cluster.LoadBalancers = append(cluster.LoadBalancers, s.loadBalancer(service))
		}
	}
	return cluster, nil
}

// Target says which of a cluster's server groups in a namespace is wanted.
type Target struct {
	Namespace string
	// Name is one of Spinnaker's, such as "current" or "oldest_asg_dynamic".
	Name        string
	OnlyEnabled bool
	// ValidateOldest refuses to call a cluster's only server group its oldest.
	ValidateOldest bool
}

// Pick returns the server group that a target names.
func (c *Cluster) Pick(t Target) (*ServerGroup, error) {
	groups := slices.DeleteFunc(slices.Clone(c.ServerGroups), func(g ServerGroup) bool {
		return g.Namespace != t.Namespace || t.OnlyEnabled && g.Disabled
	})
	sequence := func(g ServerGroup) int { return *cmp.Or(g.Moniker.Sequence, new(-1)) }
	// Newest first. Creation times are in whole seconds, so they often tie.
	slices.SortFunc(groups, func(a, b ServerGroup) int {
		return cmp.Or(cmp.Compare(b.CreatedTime, a.CreatedTime), cmp.Compare(sequence(b), sequence(a)), strings.Compare(b.Name, a.Name))
	})
	index := -1
	switch strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(t.Name), "_dynamic"), "_asg") {
	case "current", "newest":
		index = 0
	case "previous", "ancestor":
		index = 1
	case "oldest":
		if len(groups) > 1 || !t.ValidateOldest {
			index = len(groups) - 1
		}
	case "largest":
		slices.SortStableFunc(groups, func(a, b ServerGroup) int { return cmp.Compare(len(b.Instances), len(a.Instances)) })
		index = 0
	case "fail":
		index = 0
		if len(groups) > 1 {
			return nil, fault.New(fault.Conflict, "cluster %q has %d server groups in namespace %s, and the target allows only one",
				c.Name, len(groups), t.Namespace)
		}
	}
	if index < 0 || index >= len(groups) {
		return nil, fault.New(fault.NotFound, "cluster %q has no server group in namespace %s for the target %q",
			c.Name, t.Namespace, t.Name)
	}
	return &groups[index], nil
}
