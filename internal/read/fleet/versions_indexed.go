package fleet

import (
	"context"
	"slices"
	"time"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/index"
	"github.com/clouddriver/clouddriver/internal/read/summary"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// indexLag is how far an observer that is in step may be behind its cluster.
const indexLag = 10 * time.Second

// Stored returns rows of the artifact store, each with what the fleet index knows of
// its object. It waits for no cluster, and says nothing where the index cannot tell.
func (v *Versions) Stored(ctx context.Context, rows []store.Artifact) ([]apiv1.Artifact, error) {
	var keys []store.VersionKey
	var accounts []*account.Account
	for _, row := range rows {
		acct, err := v.Accounts.Get(row.Account)
		if err != nil || !row.Kind.IsConfig() || row.DeletedAt > 0 {
			continue
		}
		keys = append(keys, row.VersionKey)
		if !slices.Contains(accounts, acct) {
			accounts = append(accounts, acct)
		}
	}
	// The coverage is read first, so that the objects are at least as new as it says.
	coverage, err := v.Index.Cover(ctx, accounts, 0)
	if err != nil {
		return nil, err
	}
	indexed, err := v.Index.Store.IndexedVersions(ctx, keys)
	if err != nil {
		return nil, err
	}
	objects := map[store.DeploymentKey]*summary.Object{}
	for _, row := range indexed {
		if objects[store.DeploymentKey{Account: row.Account, Ref: row.Ref()}], err = summary.ObjectOf(row); err != nil {
			return nil, err
		}
	}
	views := map[string]indexView{}
	for _, a := range coverage {
		if a.Err == nil {
			views[a.Name] = indexView{a, a.Limits().Unread, a.Reach()}
		}
	}
	artifacts := make([]apiv1.Artifact, len(rows))
	for i, row := range rows {
		artifacts[i] = row.API(row.Current)
		if view, covered := views[row.Account]; covered && view.holds(row.Version) {
			view.mark(&artifacts[i], row.Version, objects[store.DeploymentKey{Account: row.Account, Ref: refOfVersion(row.Version)}])
		}
	}
	return artifacts, nil
}

func refOfVersion(row store.Version) manifest.Ref {
	return manifest.Ref{Kind: row.Kind, Namespace: row.Namespace, Name: row.Reference()}
}

// indexView is how much of an account the index has.
type indexView struct {
	index.Account
	unread []manifest.Kind
	reach  []string
}

func (view indexView) holds(row store.Version) bool {
	reached := slices.Contains(view.reach, "") || slices.Contains(view.reach, row.Namespace)
	readable := !slices.Contains(view.unread, row.Kind) && view.CheckNamespace(row.Namespace) == nil
	return row.Kind.IsConfig() && row.DeletedAt == 0 && reached && readable
}

// mark takes the object that has the version's name, or nil.
func (view indexView) mark(a *apiv1.Artifact, row store.Version, o *summary.Object) {
	settled := view.AsOf.Sub(store.Time(max(row.SeenAt, row.WrittenAt, row.DeployedAt))) > indexLag
	switch {
	case o != nil && o.Config != nil && (o.UID == row.UID || settled):
		markContent(a, row, o.Config.Digest)
	case o == nil && settled:
		a.Live = apiv1.VersionGone
	}
}

// markContent takes the digest of what the cluster holds.
func markContent(a *apiv1.Artifact, row store.Version, digest string) {
	if row.IsIntact(digest) {
		a.Live = apiv1.VersionIntact
		return
	}
	a.Live, a.LiveDigest = apiv1.VersionEdited, digest
}
