package request

import (
	"time"

	"github.com/clouddriver/clouddriver/internal/duration"
	"github.com/clouddriver/clouddriver/internal/manifest"
)

// The operations that routes under /v1 start. No stage of Orca's sends them.
const (
	PruneOperation   = "pruneArtifacts"
	ReindexOperation = "reindexArtifacts"
)

// ownOperations are those that are no stage of Orca's.
var ownOperations = map[string]func(fields) Detail{
	PruneOperation:    decodePrune,
	RedeployOperation: decodeRedeploy,
	rebindOperation:   decodeRebind,
	ReindexOperation:  func(fields) Detail { return &Reindex{} },
}

// Prune deletes the versions of config that nothing needs.
type Prune struct {
	// Namespace and Application are empty for all.
	Namespace, Application string
	MinAge                 time.Duration
	DryRun, Leftovers      bool
}

// Touches stands for the namespace's config, so that the account's limits are checked.
func (p *Prune) Touches() []manifest.Ref {
	if p.Namespace == "" {
		return nil
	}
	return []manifest.Ref{{Kind: manifest.ConfigMap, Namespace: p.Namespace}}
}

func decodePrune(f fields) Detail {
	p := &Prune{
		Namespace: f.namespace("namespace"), Application: f.text("application"),
		MinAge: 24 * time.Hour, DryRun: f.boolean("dryRun", true),
	}
	p.Leftovers = f.boolean("leftovers", false)
	if p.Namespace == "" && f.has("namespace") {
		// A script's slip must not widen a prune to every namespace.
		f.fail("namespace", "%q is not a valid namespace", f.text("namespace"))
	}
	if f.has("minAge") {
		var err error
		if p.MinAge, err = duration.Parse(f.text("minAge")); err != nil || p.MinAge < 0 {
			f.fail("minAge", "must be a duration such as 72h or 90d, not %q", f.text("minAge"))
		}
	}
	return p
}

// Reindex rebuilds an account's rows in the artifact store from its cluster.
type Reindex struct{}

// Touches returns nothing, since a reindex only reads.
func (*Reindex) Touches() []manifest.Ref { return nil }
