package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"strings"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Scope narrows Inventory, Drift, Orphans and Releases. An empty field matches
// all that the user may read.
type Scope struct {
	Accounts    []string
	Namespace   string
	Application string
}

func (s Scope) query(more ...string) url.Values {
	query := params(append(more, "namespace", s.Namespace, "application", s.Application, "pageSize", largestPage)...)
	query["account"] = s.Accounts
	return query
}

// UnreachableError ends a list that could not cover some accounts. The items
// before it are all that the others have.
type UnreachableError struct {
	Accounts []apiv1.Unreachable
}

func (e *UnreachableError) Error() string {
	var parts []string
	for _, u := range e.Accounts {
		parts = append(parts, "account "+u.Account+" could not be read: "+u.Error)
	}
	return strings.Join(parts, "; ")
}

// Inventory lists the live top-level workloads. It pages as Tasks does, and may
// end with an *UnreachableError.
func (c *Client) Inventory(ctx context.Context, s Scope) iter.Seq2[apiv1.Workload, error] {
	return c.FindWorkloads(ctx, s, WorkloadFilter{})
}

// Drift lists the workloads that differ between accounts, or are not as they
// should be. It ends as Inventory does.
func (c *Client) Drift(ctx context.Context, s Scope) iter.Seq2[apiv1.Drift, error] {
	return c.DriftBy(ctx, s, DriftRules{})
}

// Orphans lists the versions that are not current and that nothing uses. It ends
// as Inventory does.
func (c *Client) Orphans(ctx context.Context, s Scope) iter.Seq2[apiv1.Artifact, error] {
	return items[apiv1.Artifact](ctx, c, "/v1/orphans", s.query())
}

// OrphansAndLeftovers is Orphans with the versions that a prune takes only on request.
func (c *Client) OrphansAndLeftovers(ctx context.Context, s Scope) iter.Seq2[apiv1.Artifact, error] {
	return items[apiv1.Artifact](ctx, c, "/v1/orphans", s.query("leftovers", "true"))
}

// Plan says what Deploy would do now, and writes nothing. An object that the
// cluster would reject is not an error, but a change whose outcome is Failed.
func (c *Client) Plan(ctx context.Context, req DeployRequest) (apiv1.Plan, error) {
	return c.PlanOperation(ctx, req.Operation())
}

// PlanOperation is Plan for a deployManifest, runJob, deployRevision or rebindConfig.
func (c *Client) PlanOperation(ctx context.Context, op Operation) (apiv1.Plan, error) {
	return call[apiv1.Plan](ctx, c, http.MethodPost, "/v1/plan", nil, op.body())
}

// Prune deletes an account's orphans, and waits as Wait does. It is a dry run
// unless the request says otherwise.
func (c *Client) Prune(ctx context.Context, req apiv1.PruneRequest) (*Result, error) {
	return c.run(ctx, "/v1/prune", "", req)
}

// Reindex rebuilds an account's part of the artifact store from its cluster, and
// waits as Wait does.
func (c *Client) Reindex(ctx context.Context, account string) (*Result, error) {
	return c.run(ctx, route("v1", "accounts", account, "reindex"), "", nil)
}
