package summary

import (
	"testing"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

func TestTheHistoryFollowsHealthWithoutARowForEachPod(t *testing.T) {
	type moment struct {
		health      apiv1.Health
		pods, ready int
		newRow      bool
	}
	const stable, progressing, failed = apiv1.HealthStable, apiv1.HealthProgressing, apiv1.HealthFailed
	for name, tc := range map[string]struct {
		kind    manifest.Kind
		moments []moment
	}{
		"it settles":     {manifest.Deployment, []moment{{progressing, 1, 1, true}, {stable, 1, 1, true}, {stable, 1, 1, false}}},
		"it is scaled":   {manifest.Deployment, []moment{{stable, 1, 1, true}, {progressing, 5, 1, false}, {stable, 5, 5, false}, {stable, 2, 2, false}}},
		"it breaks down": {manifest.Deployment, []moment{{stable, 2, 2, true}, {progressing, 2, 1, false}, {progressing, 2, 0, true}, {failed, 2, 0, true}, {stable, 2, 2, true}}},
		"a CronJob runs": {manifest.CronJob, []moment{{stable, 1, 1, true}, {stable, 0, 0, false}, {stable, 1, 1, false}}},
	} {
		var last store.IndexRow
		for i, m := range tc.moments {
			w := &Workload{
				Ref: manifest.Ref{Kind: tc.kind, Name: "web"}, Own: Own{Health: m.health, Replicas: m.pods},
				Running: []Revision{{Pods: m.pods, Ready: m.ready}},
			}
			row := w.historyRow(last)
			stored, err := WorkloadOf(row)
			if err != nil {
				t.Fatal(err)
			}
			if isNew := row.Text != last.Text; isNew != m.newRow || isNew && stored.Health != m.health {
				t.Errorf("%s, moment %d: the row says %s, and its being new is %v", name, i, stored.Health, isNew)
			}
			// A cause would be a line of the timeline.
			if (stored.Cause != nil) != (i == 0) && m.newRow {
				t.Errorf("%s, moment %d: the cause is %+v", name, i, stored.Cause)
			}
			last = row
		}
	}
}
