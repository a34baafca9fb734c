package history

import (
	"cmp"
	"context"
	"slices"

	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Describe adds to tasks what their revisions say: the outcome and, from those that
// the reader may see, the reason and what was deployed.
func (h *Reader) Describe(ctx context.Context, tasks []apiv1.Task, maySee func(*revision.Revision) bool) error {
	var ids []string
	byID := map[string]*apiv1.Task{}
	for i, t := range tasks {
		if t.Revision != "" {
			ids = append(ids, t.ID)
			byID[t.ID] = &tasks[i]
		}
	}
	rows, err := h.Store.RevisionsOf(ctx, ids)
	if err != nil {
		return err
	}
	revisions, err := revision.DecodeAll(rows)
	if err != nil {
		return err
	}
	// Whoever has waited for a task reads it as it ends, and should not wait for its cluster again.
	h.Refresh(ctx, slices.DeleteFunc(slices.Clone(revisions), func(r *revision.Revision) bool {
		return h.Store.Now().Sub(byID[r.TaskID()].FinishedAt) < lookEvery
	}))
	for _, r := range revisions {
		t := byID[r.TaskID()]
		if worst := store.WorstOutcome(t.Outcome, r.Outcome); worst != t.Outcome {
			t.Outcome, t.Reason = worst, ""
		}
		if !maySee(r) {
			continue
		}
		if r.Outcome == t.Outcome {
			t.Reason = cmp.Or(t.Reason, r.Reason)
		}
		t.Release = cmp.Or(r.Release, t.Release)
		t.Images = slices.Compact(slices.Sorted(slices.Values(append(t.Images, r.API().Images...))))
	}
	return nil
}

// Unsettled looks again at the newest of the selected revisions whose outcome is still
// awaited, as far as Refresh does, and reports whether any has none yet.
func (h *Reader) Unsettled(ctx context.Context, filter store.RevisionFilter) (bool, error) {
	filter.Watched, filter.Limit = true, mostRefreshed+1
	revisions, err := List(ctx, h.Store, filter)
	h.Refresh(ctx, revisions)
	return slices.ContainsFunc(revisions, func(r *revision.Revision) bool { return r.Outcome == apiv1.RevisionApplied }), err
}
