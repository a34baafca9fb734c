package client

import (
	"context"
	"iter"
	"time"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// WorkloadFilter narrows the inventory, by what a workload wants or runs. An empty field matches all.
type WorkloadFilter struct {
	// Image is a repository or the end of one, with a tag or a digest or neither; or a digest alone.
	Image string
	// Config is such as "secret/db", with or without a version.
	Config string
	// Stale asks for those on a version of config that another has superseded.
	Stale bool
	// At asks how things were then.
	At time.Time
}

// FindWorkloads is Inventory for the workloads that a filter selects.
func (c *Client) FindWorkloads(ctx context.Context, s Scope, f WorkloadFilter) iter.Seq2[apiv1.Workload, error] {
	query := s.query("image", f.Image, "config", f.Config, "at", timeParam(f.At))
	if f.Stale {
		query.Set("stale", "true")
	}
	return items[apiv1.Workload](ctx, c, "/v1/inventory", query)
}

// DriftRules say what counts as drift. The zero value counts everything.
type DriftRules struct {
	Only []apiv1.DifferenceKind
	// Ignore names what may differ: "configMap/region", "container/proxy", "deployment/tools".
	Ignore []string
}

// DriftBy is Drift under some rules.
func (c *Client) DriftBy(ctx context.Context, s Scope, rules DriftRules) iter.Seq2[apiv1.Drift, error] {
	query := s.query()
	query["ignore"] = rules.Ignore
	for _, kind := range rules.Only {
		query.Add("only", string(kind))
	}
	return items[apiv1.Drift](ctx, c, "/v1/drift", query)
}

// ConfigDiff compares a config, such as "configMap/prefs", in two places. Each needs only its
// Account. Without a Reference, it is the version that workloads there want.
func (c *Client) ConfigDiff(ctx context.Context, config string, from, to apiv1.Value) (apiv1.ConfigDiff, error) {
	return get[apiv1.ConfigDiff](ctx, c, "/v1/config-diff", params("config", config,
		"from", from.Account, "fromNamespace", from.Namespace, "fromReference", from.Reference,
		"to", to.Account, "toNamespace", to.Namespace, "toReference", to.Reference))
}

// Timeline lists, newest first, what was done to the scope's application or to an object
// such as "deployment/web", and what was seen to happen to it. An object needs one account.
// It ends as Inventory does.
func (c *Client) Timeline(ctx context.Context, s Scope, object string) iter.Seq2[apiv1.Event, error] {
	query := s.query("object", object)
	query.Del("pageSize")
	return items[apiv1.Event](ctx, c, "/v1/timeline", query)
}
