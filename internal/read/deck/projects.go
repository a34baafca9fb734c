package deck

import (
	"context"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/read/cache"
	"github.com/clouddriver/clouddriver/internal/read/index"
)

// ProjectCluster is one panel of a project's dashboard.
type ProjectCluster struct {
	Account        string               `json:"account"`
	Stack          *string              `json:"stack,omitempty"`
	Detail         *string              `json:"detail,omitempty"`
	InstanceCounts InstanceCounts       `json:"instanceCounts"`
	Applications   []ProjectApplication `json:"applications"`
}

// ProjectApplication is one row of a panel.
type ProjectApplication struct {
	Application string          `json:"application"`
	LastPush    int64           `json:"lastPush,omitempty"`
	Clusters    []ProjectRegion `json:"clusters"`
}

// ProjectRegion sums an application's server groups in one namespace.
type ProjectRegion struct {
	Region         string         `json:"region"`
	LastPush       int64          `json:"lastPush"`
	InstanceCounts InstanceCounts `json:"instanceCounts"`
	// Builds has one entry, since Kubernetes objects carry no build number.
	Builds [1]Build `json:"builds"`
}

// Build lists the images that run.
type Build struct {
	BuildNumber string   `json:"buildNumber"`
	Deployed    int64    `json:"deployed"`
	Images      []string `json:"images"`
}

// covers reads a cluster's name as "app-stack-detail". One with a space has
// neither part, and only a wildcard matches it.
func (p projectCluster) covers(cluster string) bool {
	_, rest, _ := strings.Cut(cluster, "-")
	stack, detail, _ := strings.Cut(rest, "-")
	fits := func(want *string, have string) bool {
		return want == nil || *want == "*" || *want == have && !strings.Contains(cluster, " ")
	}
	return fits(p.Stack, stack) && fits(p.Detail, detail)
}

// ProjectClusters returns a panel for each cluster in Front50's project. An application
// that the caller may not read is left out, and an account that they may not read has nothing running.
func (r *Reader) ProjectClusters(ctx context.Context, caller *auth.Caller, name string) ([]ProjectCluster, error) {
	p, err := r.Front50.project(ctx, caller.User, name)
	if err != nil {
		return nil, err
	}
	var accounts []*account.Account
	for _, cluster := range p.Config.Clusters {
		if acct, err := r.Accounts.Get(cluster.Account); err == nil && !slices.Contains(accounts, acct) {
			accounts = append(accounts, acct)
		}
	}
	covered, _, err := r.Index.CoverWithContents(ctx, readable(caller, accounts), patience)
	if err != nil {
		return nil, err
	}
	read, err := gather(covered, func(h index.AccountContents) []*scope {
		var collections []cache.Collection
		for _, cluster := range p.Config.Clusters {
			for _, application := range p.applicationsOf(cluster) {
				if cluster.Account == h.Name && caller.CanApplication(application, auth.Read) {
					collections = append(collections, groupNeeds.collectionsOf(h, application)...)
				}
			}
		}
		return []*scope{r.read(ctx, h.Account, collections)}
	})
	scopes := map[string]*scope{}
	for _, s := range read {
		scopes[s.Account.Name] = s
	}

	panels := []ProjectCluster{}
	for _, cluster := range p.Config.Clusters {
		panel := ProjectCluster{
			Account: cluster.Account, Stack: cluster.Stack, Detail: cluster.Detail, Applications: []ProjectApplication{},
		}
		for _, application := range p.applicationsOf(cluster) {
			if !caller.CanApplication(application, auth.Read) {
				continue
			}
			row := ProjectApplication{Application: application, Clusters: []ProjectRegion{}}
			if s := scopes[cluster.Account]; s != nil {
				s.sum(cluster, &row, &panel.InstanceCounts)
			}
			panel.Applications = append(panel.Applications, row)
		}
		panels = append(panels, panel)
	}
	return panels, err
}

func (p project) applicationsOf(cluster projectCluster) []string {
	if len(cluster.Applications) == 0 {
		return p.Config.Applications
	}
	return cluster.Applications
}

// sum adds an application's running server groups to its row and to a total.
func (s *scope) sum(cluster projectCluster, row *ProjectApplication, total *InstanceCounts) {
	for _, group := range s.ofApplication(row.Application, serverGroups) {
		pods := s.pods(group)
		if len(pods) == 0 || s.disabled(group) || !cluster.covers(group.Moniker.Cluster) {
			continue
		}
		i, known := slices.BinarySearchFunc(row.Clusters, group.Namespace, func(r ProjectRegion, name string) int {
			return strings.Compare(r.Region, name)
		})
		if !known {
			row.Clusters = slices.Insert(row.Clusters, i, ProjectRegion{Region: group.Namespace})
		}
		region := &row.Clusters[i]
		region.LastPush, row.LastPush = max(region.LastPush, group.Created), max(row.LastPush, group.Created)
		region.Builds[0] = Build{"0", region.LastPush, distinct(append(region.Builds[0].Images, group.Images...))}
		region.InstanceCounts.add(pods)
		total.add(pods)
	}
}
