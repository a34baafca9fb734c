package deck

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/cache"
)

// Query is a search. Page and PageSize are at least 1.
type Query struct {
	Text string
	// Types are categories, Kubernetes kinds, "applications", "clusters" or "projects".
	Types          []string
	Page, PageSize int
	// Account, Region and Stack are Deck's filters. Each that is set must match in
	// full, in the results that have such a field.
	Account, Region, Stack string
}

func passes(filter, value string) bool { return filter == "" || strings.EqualFold(filter, value) }

func (q Query) admits(o *cache.Object) bool {
	return passes(q.Region, o.Namespace) && passes(q.Stack, *cmp.Or(o.Moniker.Stack, new("")))
}

// SearchPage is one page of results, each a Hit or a document of Front50's.
type SearchPage struct {
	Query        string `json:"query"`
	Platform     string `json:"platform"`
	PageNumber   int    `json:"pageNumber"`
	PageSize     int    `json:"pageSize"`
	TotalMatches int    `json:"totalMatches"`
	Results      []any  `json:"results"`
}

// Hit is an object, a cluster or an application that matches.
type Hit struct {
	Type           category      `json:"type"`
	Provider       string        `json:"provider"`
	Name           string        `json:"name"`
	Application    string        `json:"application,omitempty"`
	Cluster        string        `json:"cluster,omitempty"`
	Account        string        `json:"account,omitempty"`
	Accounts       []string      `json:"accounts,omitempty"`
	Namespace      string        `json:"namespace,omitempty"`
	Region         string        `json:"region,omitempty"`
	KubernetesKind manifest.Kind `json:"kubernetesKind,omitempty"`
	Group          manifest.Kind `json:"group,omitempty"`
	// Deck reads an object's name from the one of these that fits its type.
	ServerGroup  string `json:"serverGroup,omitempty"`
	LoadBalancer string `json:"loadBalancer,omitempty"`
	InstanceID   string `json:"instanceId,omitempty"`
	ID           string `json:"id,omitempty"`
}

// results counts every match, and keeps those of one page.
type results struct {
	*SearchPage
	text  string
	asked Query
}

func (r results) add(hit func() any) {
	if r.TotalMatches/r.PageSize == r.PageNumber-1 {
		r.Results = append(r.Results, hit())
	}
	r.TotalMatches++
}

func (r results) matches(fields ...string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return strings.Contains(strings.ToLower(field), r.text) })
}

// Search finds what the caller may see whose names hold the text, in any case.
func (r *Reader) Search(ctx context.Context, caller *auth.Caller, q Query) (*SearchPage, error) {
	// Java reports "aws" whenever it has merged several sources, which is always.
	found := results{&SearchPage{q.Text, "aws", q.Page, q.PageSize, 0, []any{}}, strings.ToLower(q.Text), q}
	for _, typ := range distinct(q.Types) {
		var err error
		switch strings.ToLower(typ) {
		case "applications":
			err = r.searchApplications(ctx, caller, found)
		case "clusters":
			err = r.searchClusters(ctx, caller, found)
		case "projects":
			err = r.searchProjects(ctx, caller, found)
		default:
			err = r.searchObjects(ctx, caller, typ, found)
		}
		if err != nil {
			return nil, err
		}
	}
	return found.SearchPage, nil
}

func (r *Reader) searchClusters(ctx context.Context, caller *auth.Caller, found results) error {
	applications, err := r.Applications(ctx, caller)
	for _, app := range applications {
		for _, account := range slices.Sorted(maps.Keys(app.ClusterNames)) {
			for _, cluster := range app.ClusterNames[account] {
				if passes(found.asked.Account, account) && found.matches(cluster, app.Name, account) {
					found.add(func() any {
						return Hit{
							Type: "clusters", Provider: Provider, Name: cluster, Application: app.Name, Cluster: cluster, Account: account,
						}
					})
				}
			}
		}
	}
	return err
}

// searchApplications prefers Front50's record of an application, which has its
// owner, and does without Front50 when that fails.
func (r *Reader) searchApplications(ctx context.Context, caller *auth.Caller, found results) error {
	hits := map[string]any{}
	accounts := map[string][]string{}
	applications, unread := r.Applications(ctx, caller)
	for _, app := range applications {
		if name := strings.ToLower(app.Name); found.matches(name) {
			accounts[name] = slices.Sorted(maps.Keys(app.ClusterNames))
			hits[name] = Hit{Type: "applications", Provider: Provider, Name: app.Name, Application: app.Name, Accounts: accounts[name]}
		}
	}
	records, err := r.Front50.search(ctx, caller.User, "applications", url.Values{"name": {found.Query}})
	if err != nil {
		r.Log.Warn("searching without Front50's applications", "error", err)
	}
	for _, record := range records {
		if name := strings.ToLower(manifest.String(record, "name")); name != "" && caller.CanApplication(name, auth.Read) {
			record["application"], record["type"], record["url"] = name, "applications", "/applications/"+url.PathEscape(name)
			record["accounts"], hits[name] = distinct(accounts[name]), record
		}
	}
	for _, name := range slices.Sorted(maps.Keys(hits)) {
		filter := found.asked.Account
		if filter == "" || slices.ContainsFunc(accounts[name], func(account string) bool { return passes(filter, account) }) {
			found.add(func() any { return hits[name] })
		}
	}
	if len(hits) > 0 {
		return nil
	}
	return unread
}

func (r *Reader) searchProjects(ctx context.Context, caller *auth.Caller, found results) error {
	projects, err := r.Front50.search(ctx, caller.User, "projects", url.Values{"name": {found.Query}, "applications": {found.Query}})
	readable := func(application string) bool { return caller.CanApplication(application, auth.Read) }
	for _, project := range projects {
		if project != nil && hideApplications(project, readable, found.matches) {
			project["type"], project["url"] = "projects", "/projects/"+url.PathEscape(manifest.String(project, "id"))
			found.add(func() any { return project })
		}
	}
	return err
}

// hideApplications takes out of Front50's project the applications that are not readable. It
// returns false if the search matches only one of those, since the hit would confirm its name.
func hideApplications(project map[string]any, readable func(string) bool, matches func(...string) bool) bool {
	shown, hidden := []string{manifest.String(project, "name")}, []string{}
	hides := func(value any) bool {
		application, _ := value.(string)
		if application == "" || readable(application) {
			shown = append(shown, application)
			return false
		}
		hidden = append(hidden, application)
		return true
	}
	config := manifest.Map(project, "config")
	dropFrom(config, "applications", hides)
	dropFrom(config, "pipelineConfigs", func(value any) bool {
		pipeline, _ := value.(map[string]any)
		return hides(pipeline["application"])
	})
	dropFrom(config, "clusters", func(value any) bool {
		cluster, _ := value.(map[string]any)
		// A cluster that names no application would stand for all of them.
		return dropFrom(cluster, "applications", hides)
	})
	return matches(shown...) || !matches(hidden...)
}

// dropFrom deletes from the list under a key, and reports whether that has emptied it.
func dropFrom(document map[string]any, key string, drops func(any) bool) (emptied bool) {
	list, _ := document[key].([]any)
	if len(list) == 0 {
		return false
	}
	list = slices.DeleteFunc(list, drops)
	document[key] = list
	return len(list) == 0
}
