package fleet

import (
	"context"
	"slices"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/task"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Reindexed counts what a reindex found.
type Reindexed struct {
	// Live versions include the Adopted ones, whose rows were missing or behind.
	// Gone are rows that had no object.
	Live, Adopted, Gone int
	// Warnings say where it could not look.
	Warnings    []string
	corrections []store.Version
}

// Reindex brings an account's rows in line with its cluster, outside any task.
// It changes nothing in the cluster, and is safe beside running deploys.
func Reindex(ctx context.Context, source *facts.Source, acct *account.Account) (Reindexed, error) {
	r, err := compareWithCluster(ctx, source, acct)
	if err != nil {
		return r, err
	}
	return r, source.Store.SaveVersions(ctx, r.corrections)
}

// ReindexAsTask is Reindex for a task, which stores the rows and lists them.
func ReindexAsTask(ctx context.Context, source *facts.Source, run *task.Run, acct *account.Account) error {
	r, err := compareWithCluster(ctx, source, acct)
	if err != nil {
		return err
	}
	run.SaveVersions(r.corrections...)
	for _, row := range r.corrections {
		reason := "its row was missing or behind, and has been adopted from the cluster"
		if row.DeletedAt > 0 {
			reason = "it is no longer in the cluster, and its row now says so"
		}
		run.Record(refOfVersion(row), apiv1.Unchanged, reason)
	}
	for _, warning := range r.Warnings {
		run.Warn("%s", warning)
	}
	run.Log("Found %d versions, of which %d were adopted; %d have gone", r.Live, r.Adopted, r.Gone)
	return nil
}

func compareWithCluster(ctx context.Context, source *facts.Source, acct *account.Account) (r Reindexed, err error) {
	g, err := source.Look(acct)
	if err != nil {
		return r, err
	}
	survey, err := source.NewSurvey(ctx, acct.Name, "")
	if err != nil {
		return r, err
	}
	for _, kind := range versionedKinds(acct, survey) {
		if err := g.List(ctx, survey, kind, ""); err != nil {
			return r, err
		}
	}
	corrections, err := survey.Corrections(ctx, source.Store)
	if err != nil {
		return r, err
	}
	slices.SortStableFunc(corrections, func(a, b store.Version) int { return compareKeys(a.VersionKey, b.VersionKey) })
	for i, row := range corrections {
		if i+1 < len(corrections) && corrections[i+1].VersionKey == row.VersionKey {
			// Another object has its name, and that one's row replaces it.
			continue
		}
		r.corrections = append(r.corrections, row)
		if row.DeletedAt > 0 {
			r.Gone++
		} else {
			r.Adopted++
		}
	}
	for _, family := range survey.Families {
		r.Live += len(family.Seen)
	}
	r.Warnings = survey.Warnings
	return r, nil
}

// versionedKinds leaves out a kind that only an annotation versions and that the
// store has never seen. Its next deploy adopts it.
func versionedKinds(acct *account.Account, stored *facts.Survey) []manifest.Kind {
	kinds := manifest.VersionedKinds()
	for _, custom := range acct.CustomResources {
		if custom.Versioned {
			kinds = append(kinds, manifest.ParseKind(custom.KubernetesKind))
		}
	}
	for name := range stored.Families {
		kinds = append(kinds, name.Kind)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}
