package fleet

import (
	"context"
	"maps"
	"slices"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// AddLastChanges adds to each version who last changed it through this service, or made it current again.
func (v *Versions) AddLastChanges(ctx context.Context, artifacts []apiv1.Artifact) error {
	terms := make([]string, len(artifacts))
	for i, a := range artifacts {
		terms[i] = revision.ChangedTerm(a.Account, manifest.Ref{Kind: manifest.KindOfArtifact(a.Type), Namespace: a.Namespace, Name: a.Reference})
	}
	newest, err := v.Store.NewestByTerm(ctx, terms)
	if err != nil {
		return err
	}
	lines, err := v.Store.Headlines(ctx, slices.Collect(maps.Values(newest)))
	for i, term := range terms {
		if line, known := lines[newest[term]]; known {
			artifacts[i].LastChange = changeBy(line)
		}
	}
	return err
}

func changeBy(line store.Revision) *apiv1.LastChange {
	return &apiv1.LastChange{At: store.Time(line.CreatedAt), User: line.User, Operation: line.Operation, Revision: line.ID}
}
