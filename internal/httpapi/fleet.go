package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/clouddriver/clouddriver/internal/change/request"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/read/fleet"
	"github.com/clouddriver/clouddriver/internal/read/index"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

func (s *server) fleetRoutes() []route {
	return append(s.pageRoutes(), []route{
		{http.MethodGet, "/v1/inventory", byContent, s.listInventory},
		{http.MethodGet, "/v1/releases", byContent, s.listReleases},
		{http.MethodGet, "/v1/drift", byContent, s.listDrift},
		{http.MethodGet, "/v1/config-diff", byContent, s.getConfigDiff},
		{http.MethodGet, "/v1/timeline", byContent, s.listTimeline},
		{http.MethodGet, "/v1/orphans", byContent, s.listOrphans},
		{http.MethodPost, "/v1/plan", byContent, s.postPlan},
		{http.MethodPost, "/v1/prune", byContent, s.postPrune},
		{http.MethodPost, "/v1/accounts/:account/reindex", writeAccount, s.postReindex},
	}...)
}

func (c *call) fleetQuery() fleet.Query {
	return fleet.Query{
		Caller: c.caller, Accounts: c.queryAccounts(), Namespace: c.query("namespace"), Application: c.query("application"),
	}
}

// fleetPage is page for a source that gives only what the caller may see, and so
// is asked once, and that names the accounts which it could not read.
func fleetPage[Row, K, T any](
	c *call, fetch func(after *K, limit int) ([]Row, index.Coverage, error), key func(Row) K, item func(Row) T,
) (apiv1.List[T], error) {
	var coverage index.Coverage
	list, err := page(c,
		func(after *K, limit int) (rows []Row, err error) {
			rows, coverage, err = fetch(after, limit)
			return rows, err
		},
		key, func(row Row) (T, bool) { return item(row), true })
	list.Unreachable = coverage.Unreachable()
	list.AsOf = coverage.AsOf()
	return list, err
}

func (s *server) listReleases(c *call) (any, error) {
	return fleetPage(c,
		func(after *fleet.ReleaseKey, limit int) ([]apiv1.Release, index.Coverage, error) {
			return s.Fleet.Releases(c, c.fleetQuery(), c.query("label"), after, limit)
		},
		func(r apiv1.Release) fleet.ReleaseKey {
			return fleet.ReleaseKey{Account: r.Account, Application: r.Application}
		},
		func(r apiv1.Release) apiv1.Release { return r })
}

func (s *server) listOrphans(c *call) (any, error) {
	leftovers, err := c.flag("leftovers", false)
	if err != nil {
		return nil, err
	}
	return fleetPage(c,
		func(after *store.VersionKey, limit int) ([]fleet.Orphan, index.Coverage, error) {
			return s.Fleet.Orphans(c, c.fleetQuery(), leftovers, after, limit)
		},
		func(o fleet.Orphan) store.VersionKey { return o.Key }, func(o fleet.Orphan) apiv1.Artifact { return o.Artifact })
}

// A plan holds each object as it was sent, as it is now, and as it would be.
const copiesInPlan = 3

func (s *server) postPlan(c *call) (any, error) {
	body, err := c.body()
	if err != nil {
		return nil, err
	}
	measured, err := c.operations(body, copiesInPlan)
	if err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(c, roomTimeout)
	defer cancel()
	if s.plans.Acquire(waiting, 1) != nil {
		return nil, fault.New(fault.Unavailable, "too many plans are being made at once (clouddriver.limits.plans)")
	}
	defer s.plans.Release(1)
	return s.Dispatcher.Plan(c, c.caller, measured)
}

func (s *server) postPrune(c *call) (any, error) {
	body, err := c.smallBody("a prune request")
	if err != nil {
		return nil, err
	}
	var req apiv1.PruneRequest
	decoder := json.NewDecoder(bytes.NewReader(body))
	// A misspelt filter would otherwise widen what is deleted.
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&req); err != nil {
		return nil, fault.New(fault.Invalid, `the body must be an object such as {"account": "prod", "dryRun": false}: %w`, err)
	}
	return s.runOne(c, request.PruneOperation, req)
}

func (s *server) postReindex(c *call) (any, error) {
	acct, err := c.account()
	if err != nil {
		return nil, err
	}
	return s.runOne(c, request.ReindexOperation, map[string]string{"account": acct.Name})
}

// runOne starts a task and answers with it, finished if that does not take long.
func (s *server) runOne(c *call, operation string, detail any) (any, error) {
	wait, err := c.wait(10 * time.Second)
	if err != nil {
		return nil, err
	}
	return s.awaitOne(c, operation, detail, wait)
}

// queryAccounts returns the accounts that the query names.
func (c *call) queryAccounts() []string {
	return slices.DeleteFunc(c.queryAll("account"), func(name string) bool { return name == "" })
}
