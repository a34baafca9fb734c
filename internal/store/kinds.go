package store

import (
	"context"

	"github.com/clouddriver/clouddriver/internal/manifest"
)

// KindPlace is a kind in one namespace, which is empty for a cluster-scoped one.
type KindPlace struct {
	Kind      manifest.Kind `db:"kind"`
	Namespace string        `db:"namespace"`
}

// KindPlaces returns the kinds that have ever named config or an image when they
// were deployed to an account, and where.
func (s *Store) KindPlaces(ctx context.Context, account string) ([]KindPlace, error) {
	return list[KindPlace](ctx, s.engine, `SELECT DISTINCT namespace, kind FROM cd_deployments WHERE account = ? ORDER BY namespace, kind`, account)
}
