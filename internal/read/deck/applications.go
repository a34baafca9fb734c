package deck

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/index"
	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/internal/store"
)

// ApplicationSummary is an entry of the list of applications.
type ApplicationSummary struct {
	Name       string     `json:"name"`
	Attributes Attributes `json:"attributes"`
	// ClusterNames has a key for each account, even one whose clusters are not known.
	ClusterNames map[string][]string `json:"clusterNames"`
}

// Attributes must be present, or Gate's whole refresh fails.
type Attributes struct {
	Name           string `json:"name"`
	CloudProviders string `json:"cloudProviders,omitempty"`
}

// Application is one application with its clusters, by account.
type Application struct {
	Name       string                   `json:"name"`
	Attributes Attributes               `json:"attributes"`
	Clusters   map[string][]ClusterStub `json:"clusters"`
}

// ClusterStub names a cluster. Its lists are empty, as Java's are.
type ClusterStub struct {
	Name          string   `json:"name"`
	Provider      string   `json:"provider"`
	ServerGroups  []string `json:"serverGroups"`
	LoadBalancers []string `json:"loadBalancers"`
}

// clustersAt returns the clusters that an application has in one place. A lone Service makes none.
func clustersAt(h index.AccountContents, place index.Place) (clusters []string) {
	if h.CheckNamespace(place.Namespace) != nil {
		return nil
	}
	for kind, names := range place.Kinds {
		for _, name := range names {
			if !slices.Contains(clusters, name) && isCluster(h, kind) {
				clusters = append(clusters, name)
			}
		}
	}
	return clusters
}

func isCluster(h index.AccountContents, kind manifest.Kind) bool {
	if len(h.CustomResources) == 0 {
		return slices.Contains(usualKinds[managers], kind) || slices.Contains(usualKinds[serverGroups], kind)
	}
	return slices.ContainsFunc(kindsIn(h.Account.Account, managers, serverGroups), kind.Is)
}

// applicationList is the list of applications, with what it was made from. Gate and Fiat poll for it, and it seldom changes.
type applicationList struct {
	accounts  []*account.Account
	contents  []*index.Contents
	presences []store.Presence

	applications []ApplicationSummary
	encoded      func() (json.RawMessage, error)
}

// newApplicationList lists every application that has a cluster, and those that presences add.
func newApplicationList(covered []index.AccountContents, presences []store.Presence) *applicationList {
	r := &applicationList{presences: presences}
	summaries := map[string]*ApplicationSummary{}
	note := func(key, spelling, account string, clusters []string) {
		if summaries[key] == nil {
			summaries[key] = &ApplicationSummary{ClusterNames: map[string][]string{}}
		}
		// Of several spellings, the same one must win each time.
		s := summaries[key]
		s.Name = max(s.Name, spelling)
		s.ClusterNames[account] = distinct(append(clusters, s.ClusterNames[account]...))
	}
	for _, h := range covered {
		r.accounts = append(r.accounts, h.Account.Account)
		r.contents = append(r.contents, h.Contents)
		for _, place := range h.Places {
			if clusters := clustersAt(h, place); len(clusters) > 0 {
				note(place.Application, place.Name, h.Name, clusters)
			}
		}
	}
	for _, p := range presences {
		note(summary.Fold(p.Application), p.Application, p.Account, nil)
	}
	r.applications = make([]ApplicationSummary, 0, len(summaries))
	for _, key := range slices.Sorted(maps.Keys(summaries)) {
		summaries[key].Attributes.Name = summaries[key].Name
		r.applications = append(r.applications, *summaries[key])
	}
	r.encoded = sync.OnceValues(func() (json.RawMessage, error) { return json.Marshal(r.applications) })
	return r
}

func (r *applicationList) isOf(covered []index.AccountContents, presences []store.Presence) bool {
	if r == nil || len(covered) != len(r.contents) || !slices.Equal(presences, r.presences) {
		return false
	}
	for i, h := range covered {
		if h.Account.Account != r.accounts[i] || h.Contents != r.contents[i] {
			return false
		}
	}
	return true
}

// currentList returns the current list. For an account that has never been read, that has what was deployed there.
func (r *Reader) currentList(ctx context.Context) (*applicationList, index.Coverage, error) {
	covered, coverage, err := r.Index.CoverWithContents(ctx, r.Accounts.All(), patience)
	if err != nil {
		return nil, nil, err
	}
	unread := slices.DeleteFunc(slices.Clone(coverage), func(a index.Account) bool { return !a.AsOf.IsZero() })
	presences, err := r.Store.Presences(ctx, unread.Names())
	current := r.lastList.Load()
	if !current.isOf(covered, presences) {
		current = newApplicationList(covered, presences)
		r.lastList.Store(current)
	}
	switch {
	case len(current.applications) == 0:
		err = cmp.Or(err, coverage.CheckEmpty())
	case fault.Is(err, fault.Unavailable):
		// The contents are the last from before the database went away.
		err = nil
	}
	return current, coverage, err
}

// AllApplications returns the JSON of every ApplicationSummary, whoever asks. With whole,
// it fails while any account has yet to answer or fail for the first time.
func (r *Reader) AllApplications(ctx context.Context, whole bool) (json.RawMessage, error) {
	current, coverage, err := r.currentList(ctx)
	if i := slices.IndexFunc(coverage, func(a index.Account) bool { return a.Loading }); whole && i >= 0 {
		err = fault.New(fault.Unavailable, "the list of applications is not complete yet: %w", coverage[i].Err)
	}
	if err != nil {
		return nil, err
	}
	return current.encoded()
}

// Applications returns those that the caller may read, in the accounts that they may.
func (r *Reader) Applications(ctx context.Context, caller *auth.Caller) ([]ApplicationSummary, error) {
	current, _, err := r.currentList(ctx)
	if err != nil {
		return nil, err
	}
	allowed := []ApplicationSummary{}
	for _, app := range current.applications {
		if caller.CanApplication(app.Name, auth.Read) {
			app.ClusterNames = maps.Clone(app.ClusterNames)
			maps.DeleteFunc(app.ClusterNames, func(account string, _ []string) bool { return !caller.CanAccount(account, auth.Read) })
			allowed = append(allowed, app)
		}
	}
	return allowed, nil
}

// Application returns an application that has a cluster.
func (r *Reader) Application(ctx context.Context, caller *auth.Caller, name string) (*Application, error) {
	app := &Application{name, Attributes{name, Provider}, map[string][]ClusterStub{}}
	names, err := r.ClusterNames(ctx, caller, name)
	if err != nil {
		return nil, err
	}
	for account, clusters := range names {
		for _, cluster := range clusters {
			app.Clusters[account] = append(app.Clusters[account], ClusterStub{cluster, Provider, []string{}, []string{}})
		}
	}
	if len(app.Clusters) == 0 {
		return nil, fault.New(fault.NotFound, "Application does not exist (name: %s)", name)
	}
	return app, nil
}
