package httpapi

import (
	"time"
	"unicode"

	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/httpapi/ui"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/fleet"
	"github.com/clouddriver/clouddriver/internal/read/index"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// placeQuery applies the filters on accounts and namespaces, so that a look at a few accounts has no others observed.
func (c *call) placeQuery() fleet.Query {
	namespace := c.filter("namespace")
	return fleet.Query{
		Caller: c.caller, OnlyAccount: c.filter("account").Matches,
		OnlyNamespace: namespace.Matches, Namespace: namespace.Exact(),
	}
}

// pageQuery adds the filter on applications. An exact one costs only that application's rows.
func (c *call) pageQuery() fleet.Query {
	q, application := c.placeQuery(), c.filter("application")
	q.Only = application.Matches
	if c.caller.CanApplication(application.Exact(), auth.Read) {
		q.Application = application.Exact()
	}
	return q
}

func (s *server) matrixPage(c *call) (ui.Page, error) {
	matrix, err := ui.NewMatrix(c.req.URL.Query())
	if err != nil {
		return ui.Page{}, err
	}
	coverage, err := s.Fleet.Groups(c, c.pageQuery(), fleet.Rules{}, nil, matrix.Add)
	page := matrix.Page()
	page.Unreachable = coverage.Unreachable()
	return page, err
}

func (s *server) matrixRows(c *call, visit func(fleet.Group) bool) ([]apiv1.Unreachable, error) {
	matrix, err := ui.NewMatrix(c.req.URL.Query())
	if err != nil {
		return nil, err
	}
	coverage, err := s.Fleet.Groups(c, c.pageQuery(), fleet.Rules{}, nil,
		func(g fleet.Group) bool { return !matrix.Lists(g) || visit(g) })
	return coverage.Unreachable(), err
}

func (s *server) group(c *call) (*fleet.Group, []apiv1.Unreachable, error) {
	key := fleet.GroupKey{
		Application: c.query("application"), Kind: c.query("kind"), Name: c.query("name"), Namespace: c.query("in"),
	}
	q := c.placeQuery()
	q.Application = key.Application
	group, coverage, err := s.Fleet.Group(c, q, key)
	if err == nil && group == nil {
		err = fault.New(fault.NotFound, "no account that can be read runs %s %s now", key.Kind, key.Name)
	}
	return group, coverage.Unreachable(), err
}

func (s *server) workloadPage(c *call) (page ui.Page, err error) {
	group, unreachable, err := s.group(c)
	if err == nil {
		err = s.Fleet.NameKeys(c, c.caller, &group.Drift)
	}
	if err == nil {
		page, err = ui.Workload(*group, c.req.URL.Query())
	}
	if err != nil {
		return page, err
	}
	page.Unreachable = unreachable
	page.Tasks, err = linkableTasks(c, group.Workloads, func(w apiv1.Workload) string { return w.TaskID })
	return page, err
}

func (s *server) workloadRows(c *call, visit func(fleet.Group) bool) ([]apiv1.Unreachable, error) {
	group, unreachable, err := s.group(c)
	if err == nil {
		visit(*group)
	}
	return unreachable, err
}

// eachRelease visits those of the accounts that follow one, which may be empty.
func (s *server) eachRelease(
	c *call, account string, visit func(apiv1.Release) bool,
) (unreachable []apiv1.Unreachable, _ error) {
	// The first batch is about a page. Whoever wants more may want them all.
	const first, further = 250, 2000
	after := &fleet.ReleaseKey{Account: account, Application: string(unicode.MaxRune)}
	for atOnce := first; ; atOnce = further {
		releases, coverage, err := s.Fleet.Releases(c, c.pageQuery(), "", after, atOnce)
		if err != nil {
			return nil, err
		}
		unreachable = withUnreachable(unreachable, coverage.Unreachable())
		for _, r := range releases {
			if !visit(r) {
				return unreachable, nil
			}
			after.Account = r.Account
			after.Application = r.Application
		}
		if len(releases) < atOnce {
			return unreachable, nil
		}
	}
}

func (s *server) releasesPage(c *call) (ui.Page, error) {
	grid, err := ui.NewReleases(c.req.URL.Query(), c.pageQuery().Application != "")
	if err != nil {
		return ui.Page{}, err
	}
	unreachable, err := s.eachRelease(c, grid.Skips(), grid.Add)
	page := grid.Page()
	page.Unreachable = unreachable
	return page, err
}

func (s *server) releaseRows(c *call, visit func(apiv1.Release) bool) ([]apiv1.Unreachable, error) {
	grid, err := ui.NewReleases(c.req.URL.Query(), false)
	if err != nil {
		return nil, err
	}
	return s.eachRelease(c, "", func(r apiv1.Release) bool { return !grid.Lists(r) || visit(r) })
}

func (s *server) foundWorkloads(c *call) (list apiv1.List[apiv1.Workload], err error) {
	image, config := c.filter("image"), c.filter("config")
	asked := fleet.Question{RowText: ui.SearchText(image, config)}
	if len(image) > 0 {
		asked.OnlyImage = image.MatchesImage
	}
	if len(config) > 0 {
		asked.OnlyConfig = config.MatchesConfig
	}
	if asked.Stale, asked.At, err = c.staleOrPast(); err != nil {
		return list, err
	}
	return s.inventory(c, c.pageQuery(), asked)
}

func (s *server) findPage(c *call) (ui.Page, error) {
	list, err := s.foundWorkloads(c)
	page := ui.Find(list)
	page.Unreachable = list.Unreachable
	return page, err
}

func (s *server) accountDifferences(c *call) (list apiv1.List[apiv1.Drift], err error) {
	q := c.pageQuery()
	q.Accounts = []string{c.query("from"), c.query("to")}
	q.OnlyAccount = nil
	if q.Accounts[0] == "" || q.Accounts[1] == "" || q.Accounts[0] == q.Accounts[1] {
		return list, fault.New(fault.Invalid, "from and to must name two different accounts")
	}
	return s.drift(c, q, fleet.Rules{Everywhere: true})
}

func (s *server) comparePage(c *call) (ui.Page, error) {
	accounts, err := s.Fleet.Visible(fleet.Query{Caller: c.caller})
	names := make([]string, len(accounts))
	for i, acct := range accounts {
		names[i] = acct.Name
	}
	from, to := c.query("from"), c.query("to")
	if err != nil || from == "" || to == "" || from == to {
		return ui.Compare("", "", names, apiv1.List[apiv1.Drift]{}), err
	}
	list, err := s.accountDifferences(c)
	page := ui.Compare(from, to, names, list)
	page.Unreachable = list.Unreachable
	return page, err
}

func (s *server) configDiffPage(c *call) (ui.Page, error) {
	d, err := s.configDiff(c)
	return ui.ConfigDiff(d), err
}

func (s *server) applicationEvents(c *call) (apiv1.List[apiv1.Event], error) {
	q := c.placeQuery()
	q.Application = c.query("of")
	return s.timeline(c, q, manifest.Ref{})
}

func (s *server) timelinePage(c *call) (ui.Page, error) {
	events, err := s.applicationEvents(c)
	page := ui.Timeline(c.query("of"), events)
	page.Unreachable = events.Unreachable
	return page, err
}

// subject returns the object that a page under an account is of, and a query for its place.
func (c *call) subject() (manifest.Ref, fleet.Query, error) {
	ref := manifest.Ref{Kind: manifest.ParseKind(c.query("kind")), Namespace: c.query("in"), Name: c.query("name")}
	q := fleet.Query{Caller: c.caller, Accounts: []string{c.param("account")}, Namespace: ref.Namespace}
	if ref.Kind == "" || ref.Name == "" {
		return ref, q, fault.New(fault.Invalid, "give the object's kind and name, and its namespace as in")
	}
	return ref, q, nil
}

func (s *server) objectEvents(c *call) (apiv1.List[apiv1.Event], error) {
	ref, q, err := c.subject()
	if err != nil {
		return apiv1.List[apiv1.Event]{}, err
	}
	return s.timeline(c, q, ref)
}

func (s *server) objectTimelinePage(c *call) (ui.Page, error) {
	ref, q, err := c.subject()
	if err != nil {
		return ui.Page{}, err
	}
	events, err := s.timeline(c, q, ref)
	page := ui.ObjectTimeline(c.param("account"), ref.API(), events)
	page.Unreachable = events.Unreachable
	return page, err
}

func (s *server) coverage(c *call) (index.Coverage, error) {
	// The page can say that an account is loading, so it waits only for one that is quick.
	const patience = 2 * time.Second
	accounts, err := s.Fleet.Visible(c.placeQuery())
	if err != nil {
		return nil, err
	}
	return s.Index.Cover(c, accounts, patience)
}

func (s *server) accountsPage(c *call) (ui.Page, error) {
	coverage, err := s.coverage(c)
	if err != nil {
		return ui.Page{}, err
	}
	return ui.Accounts(coverage, c.req.URL.Query())
}

func (s *server) accountRows(c *call, visit func(index.Account) bool) ([]apiv1.Unreachable, error) {
	coverage, err := s.coverage(c)
	for _, a := range coverage {
		if !visit(a) {
			break
		}
	}
	return nil, err
}
