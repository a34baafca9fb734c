package history

import (
	"cmp"
	"context"
	"slices"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/store"
)

// FollowRebinds is revision.FollowRebinds with the recent history since the revisions.
// It returns those lines, newest first, or none if no rebind is among them.
func FollowRebinds(ctx context.Context, s *store.Store, revisions []*revision.Revision, only []manifest.Ref) ([]*revision.Revision, error) {
	oldest := revisions[0]
	rebinds, err := List(ctx, s, store.RevisionFilter{
		Term: revision.RotationTerm(oldest.Account, oldest.Application), After: oldest.ID, Limit: depth,
	})
	if err != nil || len(rebinds) == 0 {
		return nil, err
	}
	deploys, err := List(ctx, s, store.RevisionFilter{
		Account: oldest.Account, Application: oldest.Application, Deploys: true, After: oldest.ID, Limit: depth,
	})
	if err != nil {
		return nil, err
	}
	lines := slices.Concat(rebinds, deploys)
	slices.SortFunc(lines, func(a, b *revision.Revision) int { return cmp.Compare(b.ID, a.ID) })
	revision.FollowRebinds(revisions, only, lines)
	return lines, nil
}
