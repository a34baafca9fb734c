package observe

import (
	"errors"
	"testing"
	"time"

	"github.com/clouddriver/clouddriver/internal/store"
)

func TestRowsAreDatedByTheirOldestSource(t *testing.T) {
	now, earlier, down := time.UnixMilli(100_000), time.UnixMilli(60_000), errors.New("down")
	for name, c := range map[string]struct {
		before   store.Pace
		batch    batch
		wantPace store.Pace
		wantAsOf int64
	}{
		"all are following":            {store.Halted, batch{since: now}, store.InStep, 100_000},
		"a watch has ended":            {store.InStep, batch{lagging: true, since: earlier}, store.Lagging, 60_000},
		"a kind has been listed again": {store.Lagging, batch{lagging: true, since: earlier}, store.Lagging, 60_000},
		"a kind has been added":        {store.InStep, batch{lagging: true}, store.Lagging, 100_000},
		"it has gone away":             {store.InStep, batch{failure: down, lagging: true, since: earlier}, store.Halted, 60_000},
		"it stays away":                {store.Halted, batch{failure: down, since: now}, store.Halted, 5},
		"a successor has no answer":    {store.Halted, batch{failure: down, lagging: true}, store.Halted, 5},
	} {
		got := paced(store.IndexState{Pace: c.before, AsOf: 5}, c.batch, now, now.Sub(c.batch.since))
		if got.Pace != c.wantPace || got.AsOf != c.wantAsOf {
			t.Errorf("%s: pace %d as of %d, want %d as of %d", name, got.Pace, got.AsOf, c.wantPace, c.wantAsOf)
		}
	}
}

func TestOnlyABusyClustersChangesWait(t *testing.T) {
	const took = 300 * time.Millisecond
	var writing writePacer
	now := time.Now()
	var rests []time.Duration
	for range 20 {
		rests = append(rests, writing.spend(took, now))
		now = now.Add(rests[len(rests)-1] + took)
	}
	if first, last := rests[0], rests[len(rests)-1]; first != 50*time.Millisecond || last != 9*took {
		t.Errorf("rests = %v, want 50ms at first and %s in the end", rests, 9*took)
	}
}
