package deck

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/cache"
	"github.com/clouddriver/clouddriver/internal/read/index"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// GroupFacts are the fields that both views of a server group have.
type GroupFacts struct {
	Application   string `json:"application,omitempty"`
	Cluster       string `json:"cluster"`
	Type          string `json:"type"`
	CloudProvider string `json:"cloudProvider"`
	BuildInfo     struct {
		Images []string `json:"images"`
	} `json:"buildInfo"`
	Capacity struct {
		Desired int  `json:"desired"`
		Pinned  bool `json:"pinned"`
	} `json:"capacity"`
	InstanceCounts      InstanceCounts `json:"instanceCounts"`
	LoadBalancers       []string       `json:"loadBalancers"`
	ServerGroupManagers []ManagerRef   `json:"serverGroupManagers"`
	SecurityGroups      []string       `json:"securityGroups"`
}

// ManagerRef has a bare name, to which Deck adds the kind.
type ManagerRef struct {
	Name     string `json:"name"`
	Account  string `json:"account"`
	Location string `json:"location"`
}

// ServerGroupSummary is the view that Deck draws its clusters from.
type ServerGroupSummary struct {
	GroupFacts
	Name        string            `json:"name"`
	Account     string            `json:"account"`
	Region      string            `json:"region"`
	Moniker     spinnaker.Moniker `json:"moniker"`
	IsDisabled  bool              `json:"isDisabled"`
	CreatedTime int64             `json:"createdTime"`
	Labels      map[string]string `json:"labels,omitempty"`
	Instances   []InstanceSummary `json:"instances"`
}

// InstanceSummary is a pod. Deck finds it by ID, and builds URLs from Name.
type InstanceSummary struct {
	ID               string   `json:"id"`
	Name             string   `json:"name"`
	AvailabilityZone string   `json:"availabilityZone"`
	HealthState      string   `json:"healthState"`
	Health           []Health `json:"health"`
}

// ServerGroup is the view of Deck's detail panel.
type ServerGroup struct {
	Common
	GroupFacts
	AccountName  string     `json:"accountName"`
	Disabled     bool       `json:"disabled"`
	Instances    []Instance `json:"instances"`
	Zones        []string   `json:"zones"`
	LaunchConfig struct{}   `json:"launchConfig"`
}

// Manager is a Deployment or a Rollout.
type Manager struct {
	Common
	CloudProvider string         `json:"cloudProvider"`
	ServerGroups  []ManagedGroup `json:"serverGroups"`
}

// ManagedGroup names a server group that a Manager owns.
type ManagedGroup struct {
	Name      string            `json:"name"`
	Account   string            `json:"account"`
	Namespace string            `json:"namespace"`
	Region    string            `json:"region"`
	Moniker   spinnaker.Moniker `json:"moniker"`
}

var groupNeeds = only(serverGroups).and(manifest.Pod, manifest.Service)

// serves reports whether a Service is linked to a server group beside it. Like
// Java, it goes by what is declared and not by endpoints.
func serves(service, group *cache.Object) bool {
	if group.Kind == manifest.StatefulSet {
		return group.ServiceName == service.Name
	}
	return group.Kind == manifest.ReplicaSet && len(service.Selector) > 0 &&
		labels.ValidatedSetSelector(service.Selector).Matches(labels.Set(group.TemplateLabels))
}

func (s *scope) services(group *cache.Object) (linked []*cache.Object) {
	for _, service := range s.inNamespace(manifest.Service, group.Namespace) {
		if serves(service, group) {
			linked = append(linked, service)
		}
	}
	return linked
}

func (s *scope) disabled(group *cache.Object) bool {
	return len(group.LoadBalancers) > 0 && len(s.services(group)) == 0
}

func (s *scope) facts(group *cache.Object, pods []*cache.Object) GroupFacts {
	f := GroupFacts{
		Application: group.Moniker.App, Cluster: group.Moniker.Cluster, Type: Provider, CloudProvider: Provider,
		LoadBalancers: fullNames(s.services(group)), ServerGroupManagers: []ManagerRef{}, SecurityGroups: []string{},
	}
	f.BuildInfo.Images, f.Capacity.Desired = distinct(group.Images), group.Replicas
	f.InstanceCounts.add(pods)
	for _, name := range group.LoadBalancers {
		f.LoadBalancers = distinct(append(f.LoadBalancers, manifest.Ref{Kind: manifest.Service, Name: name}.FullName()))
	}
	for _, owner := range group.Owners {
		if categoryOf(s.Account, owner.Kind) == managers {
			f.ServerGroupManagers = append(f.ServerGroupManagers, ManagerRef{owner.Name, s.Account.Name, group.Namespace})
		}
	}
	return f
}

func (s *scope) summary(group *cache.Object) ServerGroupSummary {
	pods := s.pods(group)
	summary := ServerGroupSummary{
		GroupFacts: s.facts(group, pods), Name: group.FullName(), Account: s.Account.Name, Region: group.Namespace, Moniker: group.Moniker,
		IsDisabled: s.disabled(group), CreatedTime: group.Created, Labels: group.Labels, Instances: make([]InstanceSummary, len(pods)),
	}
	for i, pod := range pods {
		state, entries := healthOf(pod)
		for j, entry := range entries {
			entries[j] = Health{Type: entry.Type, State: entry.State}
		}
		summary.Instances[i] = InstanceSummary{pod.UID, pod.FullName(), pod.Namespace, state, entries}
	}
	return summary
}

func (s *scope) serverGroup(group *cache.Object) ServerGroup {
	pods := s.pods(group)
	full := ServerGroup{
		Common: s.common(group), GroupFacts: s.facts(group, pods), AccountName: s.Account.Name,
		Disabled: s.disabled(group), Instances: make([]Instance, len(pods)), Zones: []string{},
	}
	for i, pod := range pods {
		full.Instances[i] = s.instance(pod)
	}
	return full
}

func listGroups[V any](application string, clusters []string, view func(*scope, *cache.Object) V) func(*scope) []V {
	return func(s *scope) (views []V) {
		for _, group := range s.ofApplication(application, serverGroups) {
			if clusters == nil || slices.Contains(clusters, s.Account.Name+":"+group.Moniker.Cluster) {
				views = append(views, view(s, group))
			}
		}
		return views
	}
}

// ServerGroupSummaries returns an application's server groups. Unless clusters
// is nil, they are those in its "account:cluster" pairs.
func (r *Reader) ServerGroupSummaries(
	ctx context.Context, caller *auth.Caller, application string, clusters []string,
) ([]ServerGroupSummary, error) {
	return across(ctx, r, caller, application, groupNeeds, listGroups(application, clusters, (*scope).summary))
}

// ServerGroups is ServerGroupSummaries in the full view.
func (r *Reader) ServerGroups(ctx context.Context, caller *auth.Caller, application string, clusters []string) ([]ServerGroup, error) {
	return across(ctx, r, caller, application, groupNeeds, listGroups(application, clusters, (*scope).serverGroup))
}

// ServerGroupsByID returns those of the "account:namespace:kind name" triples
// that exist and that the caller may see.
func (r *Reader) ServerGroupsByID(ctx context.Context, caller *auth.Caller, ids []string) ([]ServerGroupSummary, error) {
	type place struct{ namespace, name string }
	var accounts []*account.Account
	wanted := map[string][]place{}
	for _, id := range ids {
		// Only an account's name can hold a colon, as those of EKS contexts do.
		parts := strings.Split(id, ":")
		n := len(parts)
		if n < 3 {
			return nil, fault.New(fault.Invalid, "the id %q is not account:namespace:name", id)
		}
		if acct, err := r.Accounts.Get(strings.Join(parts[:n-2], ":")); err == nil {
			if wanted[acct.Name] == nil {
				accounts = append(accounts, acct)
			}
			wanted[acct.Name] = append(wanted[acct.Name], place{parts[n-2], parts[n-1]})
		}
	}
	return gather(readable(caller, accounts), func(acct *account.Account) (summaries []ServerGroupSummary) {
		var collections []cache.Collection
		for _, p := range wanted[acct.Name] {
			if p.namespace != "" {
				collections = append(collections, groupNeeds.collectionsIn(acct, p.namespace)...)
			}
		}
		waiting, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		s := r.read(waiting, index.Account{Account: acct}, collections)
		for _, p := range wanted[acct.Name] {
			if group, err := s.find(serverGroups, p.namespace, p.name); err == nil && caller.CanSee(acct.Name, group.Moniker.App) {
				summaries = append(summaries, s.summary(group))
			}
		}
		return summaries
	})
}

// ServerGroup returns one server group, if the caller may read the application
// that it belongs to.
func (r *Reader) ServerGroup(ctx context.Context, caller *auth.Caller, account, namespace, name string) (*ServerGroup, error) {
	s, err := r.readNamespace(ctx, account, namespace, groupNeeds)
	if err != nil {
		return nil, err
	}
	group, err := s.find(serverGroups, namespace, name)
	if err == nil && group.Moniker.App != "" {
		err = caller.CheckApplication(group.Moniker.App, auth.Read)
	}
	if err != nil {
		return nil, err
	}
	return new(s.serverGroup(group)), nil
}

func (s *scope) managedGroup(group *cache.Object) ManagedGroup {
	moniker := group.Moniker
	// Deck's Undo sends this as the revision, so a sequence copied from the manager must not win.
	moniker.Sequence = cmp.Or(group.Revision, moniker.Sequence)
	return ManagedGroup{group.FullName(), s.Account.Name, group.Namespace, group.Namespace, moniker}
}

// Managers returns an application's server group managers.
func (r *Reader) Managers(ctx context.Context, caller *auth.Caller, application string) ([]Manager, error) {
	return across(ctx, r, caller, application, only(managers, serverGroups).and(manifest.ReplicaSet), func(s *scope) (all []Manager) {
		for _, o := range s.ofApplication(application, managers) {
			manager := Manager{s.common(o), Provider, []ManagedGroup{}}
			for _, kind := range kindsIn(s.Account, serverGroups) {
				for _, group := range s.shown(s.OwnedBy(kind, o.Ref)) {
					manager.ServerGroups = append(manager.ServerGroups, s.managedGroup(group))
				}
			}
			all = append(all, manager)
		}
		return all
	})
}
