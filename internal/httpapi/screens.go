package httpapi

import (
	"net/http"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/read/deck"
)

func (s *server) screenRoutes() []route {
	const (
		get     = http.MethodGet
		app     = "/applications/:application"
		cluster = app + "/clusters/:account/:cluster"
		object  = "/:account/:location/:name"
	)
	r := s.Screens
	routes := slices.Concat([]route{
		// Gate and Fiat ask with no user, and Fiat's own answers are made from this one.
		{get, "/applications", open, s.listApplications},
		{get, app, readApplication, func(c *call) (any, error) { return r.Application(c, c.caller, c.param("application")) }},
		{get, app + "/clusters", readApplication, func(c *call) (any, error) {
			return r.ClusterNames(c, c.caller, c.param("application"))
		}},
		{get, app + "/clusters/:account", readBoth, func(c *call) (any, error) {
			return r.Clusters(c, c.param("application"), c.param("account"))
		}},
		{get, cluster, readBoth, func(c *call) (any, error) {
			found, err := s.cluster(c)
			return []*deck.Cluster{found}, err
		}},
		{get, cluster + "/:provider", readBoth, func(c *call) (any, error) { return s.cluster(c) }},
		{get, cluster + "/:provider/:location/serverGroups/target/:target", readBoth, s.getTargetServerGroup},
		{get, app + "/serverGroups", readApplication, s.listApplicationServerGroups},
		{get, app + "/serverGroups" + object, readAccount, s.getServerGroup},
		{get, "/serverGroups", byContent, s.listServerGroups},
		{get, "/serverGroups" + object, readAccount, s.getServerGroup},
		{get, app + "/serverGroupManagers", readApplication, func(c *call) (any, error) {
			return r.Managers(c, c.caller, c.param("application"))
		}},
		{get, app + "/loadBalancers", readApplication, func(c *call) (any, error) {
			return r.LoadBalancers(c, c.caller, c.param("application"))
		}},
		{get, "/kubernetes/loadBalancers" + object, readAccount, func(c *call) (any, error) {
			return r.LoadBalancer(c, c.param("account"), c.param("location"), c.param("name"))
		}},
		{get, app + "/rawResources", readApplication, func(c *call) (any, error) {
			return r.RawResources(c, c.caller, c.param("application"))
		}},
		{get, "/instances" + object, readAccount, func(c *call) (any, error) {
			return r.Instance(c, c.param("account"), c.param("location"), c.param("name"))
		}},
		{get, "/securityGroups", byContent, func(c *call) (any, error) { return r.AllSecurityGroups(c, c.caller) }},
		{get, "/securityGroups/:account", readAccount, s.listSecurityGroups},
		{get, "/securityGroups/:account/:provider", readAccount, s.listSecurityGroups},
		// The router allows one name for a segment: here it holds a group's name.
		{get, "/securityGroups/:account/:provider/:location", readAccount, s.listSecurityGroups},
		{get, "/securityGroups/:account/:provider/:location/:name", readAccount, s.getSecurityGroup},
		{get, "/search", byContent, s.search},
		{get, "/projects/:project/clusters", byContent, func(c *call) (any, error) {
			return r.ProjectClusters(c, c.caller, c.param("project"))
		}},
	}, s.registryRoutes(), emptyRoutes())
	for i := range routes {
		routes[i].handle = withETag(withAge(routes[i].handle))
	}
	return routes
}

// emptyRoutes are those of other clouds, which Gate passes on whatever the install has.
func emptyRoutes() []route {
	routes := []route{
		{http.MethodGet, "/networks", anyUser, constant(struct{}{})},
		{http.MethodGet, "/tags/:id", anyUser, func(c *call) (any, error) {
			return nil, fault.New(fault.NotFound, "there are no entity tags, so none has the id %q", c.param("id"))
		}},
	}
	for _, path := range []string{
		"/installedPlugins", "/cache/introspection", "/kubernetes/loadBalancers",
		"/tags", "/applications/:application/functions", "/functions",
		"/networks/:provider", "/subnets", "/subnets/:provider", "/certificates",
		"/certificates/:provider", "/keyPairs", "/instanceTypes", "/storage",
	} {
		routes = append(routes, route{http.MethodGet, path, anyUser, constant([]string{})})
	}
	return routes
}

func otherProvider(name string) bool { return name != "" && !strings.EqualFold(name, deck.Provider) }

func (c *call) checkProvider() error {
	if otherProvider(c.param("provider")) {
		return fault.New(fault.NotFound, "there is no provider %q, only %s", c.param("provider"), deck.Provider)
	}
	return nil
}

func (s *server) listApplications(c *call) (any, error) {
	restricted, err := c.flag("restricted", true)
	if err != nil {
		return nil, err
	}
	expand, err := c.flag("expand", true)
	if err != nil {
		return nil, err
	}
	if !restricted {
		// Only Fiat asks without expand, and it denies access to whatever is left out.
		return s.Screens.AllApplications(c, !expand)
	}
	if err := c.identify(); err != nil {
		return nil, err
	}
	return s.Screens.Applications(c, c.caller)
}

func (s *server) cluster(c *call) (*deck.Cluster, error) {
	expand, err := c.flag("expand", true)
	if err == nil {
		err = c.checkProvider()
	}
	if err != nil {
		return nil, err
	}
	return s.Screens.Cluster(c, c.param("application"), c.param("account"), c.param("cluster"),
		expand || c.param("target") != "")
}

func (s *server) getTargetServerGroup(c *call) (_ any, err error) {
	target := deck.Target{Namespace: c.param("location"), Name: c.param("target")}
	if target.OnlyEnabled, err = c.flag("onlyEnabled", false); err != nil {
		return nil, err
	}
	if target.ValidateOldest, err = c.flag("validateOldest", true); err != nil {
		return nil, err
	}
	cluster, err := s.cluster(c)
	if err != nil {
		return nil, err
	}
	return cluster.Pick(target)
}

func (s *server) listApplicationServerGroups(c *call) (any, error) {
	expand, err := c.flag("expand", false)
	switch {
	case err != nil:
		return nil, err
	case otherProvider(c.query("cloudProvider")):
		return []deck.ServerGroup{}, nil
	case expand:
		return s.Screens.ServerGroups(c, c.caller, c.param("application"), c.queryList("clusters"))
	}
	return s.Screens.ServerGroupSummaries(c, c.caller, c.param("application"), c.queryList("clusters"))
}

func (s *server) listServerGroups(c *call) (any, error) {
	applications, ids, summaries := c.queryList("applications"), c.queryList("ids"), []deck.ServerGroupSummary{}
	switch {
	case (len(applications) > 0) == (len(ids) > 0):
		return nil, fault.New(fault.Invalid, "give either applications or ids, and not both")
	case otherProvider(c.query("cloudProvider")):
		return summaries, nil
	case len(ids) > 0:
		return s.Screens.ServerGroupsByID(c, c.caller, ids)
	}
	for _, application := range applications {
		if !c.caller.CanApplication(application, auth.Read) {
			continue
		}
		more, err := s.Screens.ServerGroupSummaries(c, c.caller, application, nil)
		if err != nil {
			return nil, err
		}
		summaries = append(summaries, more...)
	}
	return summaries, nil
}

func (s *server) getServerGroup(c *call) (any, error) {
	return s.Screens.ServerGroup(c, c.caller, c.param("account"), c.param("location"), c.param("name"))
}

// listSecurityGroups nests provider and namespace, less those that the request names.
func (s *server) listSecurityGroups(c *call) (_ any, err error) {
	groups, name, region := deck.SecurityGroupsByNamespace{}, c.param("location"), c.query("region")
	if !otherProvider(c.param("provider")) {
		if groups, err = s.Screens.SecurityGroups(c, c.caller, c.param("account"), name); err != nil {
			return nil, err
		}
	}
	inner, count := any(groups), len(groups)
	if region != "" && name == "" {
		inner, count = append([]deck.SecurityGroupSummary{}, groups[region]...), len(groups[region])
	}
	switch {
	case c.param("provider") != "":
		return inner, nil
	case count == 0:
		return struct{}{}, nil
	}
	return map[string]any{deck.Provider: inner}, nil
}

func (s *server) getSecurityGroup(c *call) (any, error) {
	if err := c.checkProvider(); err != nil {
		return nil, err
	}
	return s.Screens.SecurityGroup(c, c.param("account"), c.param("location"), c.param("name"))
}

func (s *server) search(c *call) (_ any, err error) {
	q := deck.Query{Text: c.query("q"), Types: c.queryList("type")}
	q.Account = c.query("account")
	q.Region = c.query("region")
	q.Stack = c.query("stack")
	if len(q.Types) == 0 {
		return nil, fault.New(fault.Invalid, "type is missing: say what to search, such as serverGroups")
	}
	if q.Page, err = c.queryNumber("page", 1, 1); err != nil {
		return nil, err
	}
	if q.PageSize, err = c.queryNumber("pageSize", 1, 10000); err != nil {
		return nil, err
	}
	page, err := s.Screens.Search(c, c.caller, q)
	return []*deck.SearchPage{page}, err
}
