package client

import (
	"context"
	"iter"
	"strconv"
	"time"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// RevisionFilter narrows Revisions. An empty field matches everything.
type RevisionFilter struct {
	Account     string
	Application string
	Release     string
	User        string
	// Image is a whole reference, or a repository.
	Image        string
	Since, Until time.Time
	// PageSize is how many to fetch at a time. Zero leaves it to the service.
	PageSize int
}

// Revisions lists the history, newest first. It pages as Tasks does.
func (c *Client) Revisions(ctx context.Context, f RevisionFilter) iter.Seq2[apiv1.Revision, error] {
	query := params("account", f.Account, "application", f.Application, "release", f.Release,
		"user", f.User, "image", f.Image, "since", timeParam(f.Since), "until", timeParam(f.Until))
	if f.PageSize > 0 {
		query.Set("pageSize", strconv.Itoa(f.PageSize))
	}
	return items[apiv1.Revision](ctx, c, "/v1/revisions", query)
}

// Revision returns one revision with its manifests. If diffFrom names another,
// Diff leads from that one to this.
func (c *Client) Revision(ctx context.Context, id, diffFrom string) (apiv1.RevisionDetail, error) {
	return get[apiv1.RevisionDetail](ctx, c, route("v1", "revisions", id), params("diff", diffFrom))
}

// RollbackQuery says where to roll back. With neither To nor Undo, it means the
// last good release with other content, and after that the one before.
type RollbackQuery struct {
	Account     string
	Application string
	// Namespace, if set, leaves out what the application has in others.
	Namespace string
	// To is a revision or a release to go to.
	To string
	// Undo is a revision to take back, in favour of what it replaced.
	Undo string
}

// SelectRollback returns the revisions that DeployRevision needs for a roll-back.
// If there are none, the *spinnaker.Error says why.
func (c *Client) SelectRollback(ctx context.Context, q RollbackQuery) (apiv1.Selection, error) {
	path := route("v1", "accounts", q.Account, "applications", q.Application, "rollback")
	return get[apiv1.Selection](ctx, c, path, params("namespace", q.Namespace, "to", q.To, "undo", q.Undo))
}

// PromotionQuery says what to promote.
type PromotionQuery struct {
	// Account is the one to promote from.
	Account     string
	Application string
	// Namespace, if set, leaves out what the application has in others.
	Namespace string
	// Release is a revision or a release. Empty means what the account runs.
	Release string
}

// SelectPromotion is SelectRollback for a deploy to other accounts.
func (c *Client) SelectPromotion(ctx context.Context, q PromotionQuery) (apiv1.Selection, error) {
	path := route("v1", "accounts", q.Account, "applications", q.Application, "promotion")
	return get[apiv1.Selection](ctx, c, path, params("namespace", q.Namespace, "release", q.Release))
}

// RevisionRequest deploys revisions again, to their own account or to another.
type RevisionRequest struct {
	Account string
	// Revisions are the ids of one application's revisions, which are deployed as one.
	Revisions []string
	// Only is a Selection's. If it is set, no other object is deployed, and none is pruned.
	Only []apiv1.Part
	// Namespace, if set, replaces the namespace of every manifest.
	Namespace string
	// Keep names what stays as the account has it: "configMap region".
	Keep []string
	// Options that are left out are the revision's, and then the account's defaults.
	Options apiv1.DeployOptions
	// RequestID is as in Operation.
	RequestID string
}

// Operation returns the request as Submit and PlanOperation take it.
func (r RevisionRequest) Operation() Operation {
	op := Operation{Name: "deployRevision", RequestID: r.RequestID, Fields: map[string]any{
		"account":           r.Account,
		"revisions":         r.Revisions,
		"namespaceOverride": r.Namespace,
		"keep":              r.Keep,
		"only":              r.Only,
	}}
	return op.with(r.Options)
}

// DeployRevision returns as Deploy does, and WaitStable and Cleanup follow likewise.
func (c *Client) DeployRevision(ctx context.Context, req RevisionRequest) (*Result, error) {
	return c.Run(ctx, req.Operation())
}

// Releases lists what each account runs of the scope's application. If label is
// set, that label of a workload names its release. It ends as Inventory does.
func (c *Client) Releases(ctx context.Context, s Scope, label string) iter.Seq2[apiv1.Release, error] {
	return items[apiv1.Release](ctx, c, "/v1/releases", s.query("label", label))
}
