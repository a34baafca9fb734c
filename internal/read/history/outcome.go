package history

import (
	"cmp"
	"context"
	"hash/crc32"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/health"
	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

const (
	// A watched revision is looked at ever less often, and given up after watchFor,
	// which leaves room for a canary that is paused overnight.
	lookEvery        = 2 * time.Second
	lookAtLeastEvery = 5 * time.Minute
	watchFor         = 72 * time.Hour

	purgeEvery    = time.Hour
	mostWatched   = 20000
	lookersAtOnce = 16
	mostRefreshed = 2 * lookersAtOnce
	// laterConsulted bounds the revisions that are asked how they found an object.
	laterConsulted = 50
)

// Run looks for outcomes and purges old revisions, until ctx ends.
func (h *Reader) Run(ctx context.Context) {
	due := map[string]time.Time{}
	var purged time.Time
	for poll.Sleep(ctx, lookEvery) == nil {
		h.warn(ctx, "cannot look for the outcomes of revisions", h.lookAtWatched(ctx, due))
		if time.Since(purged) >= min(purgeEvery, time.Duration(h.Settings.Retention)) && h.Place().Rank == 0 {
			purged = time.Now()
			_, err := h.Store.PurgeRevisions(ctx, h.Store.Now().Add(-time.Duration(h.Settings.Retention)), h.Settings.Keep)
			h.warn(ctx, "cannot purge old revisions", err)
		}
	}
}

// warn leaves an absent database to the task queue, which already warns of it.
func (h *Reader) warn(ctx context.Context, message string, err error) {
	if err != nil && ctx.Err() == nil && !fault.Is(err, fault.Unavailable) {
		h.Log.Warn(message, "error", err)
	}
}

// lookAtWatched keeps in due when each revision is next worth a look.
func (h *Reader) lookAtWatched(ctx context.Context, due map[string]time.Time) error {
	watches, err := h.Store.Watches(ctx, mostWatched)
	if err != nil {
		return err
	}
	now, place := h.Store.Now(), h.Place()
	before := maps.Clone(due)
	clear(due)
	var ids []string
	for _, w := range watches {
		age := now.Sub(store.Time(w.CreatedAt))
		if int(crc32.ChecksumIEEE([]byte(w.ID))>>1)%place.Count != place.Rank || age < lookEvery {
			continue
		}
		due[w.ID] = before[w.ID]
		if !now.Before(due[w.ID]) {
			due[w.ID] = now.Add(min(age/2, lookAtLeastEvery))
			ids = append(ids, w.ID)
		}
	}
	for chunk := range slices.Chunk(ids, 8*lookersAtOnce) {
		revisions := make([]*revision.Revision, len(chunk))
		err := safe.Each(chunk, lookersAtOnce, func(i int, id string) (err error) {
			revisions[i], err = Get(ctx, h.Store, id)
			return err
		})
		if err == nil {
			err = h.settle(ctx, revisions)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Refresh brings the outcomes of the first few unsettled revisions up to date, for a
// caller who is waiting. One that cannot be looked at stays as it is.
func (h *Reader) Refresh(ctx context.Context, revisions []*revision.Revision) {
	const patience = 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	unsettled := slices.DeleteFunc(slices.Clone(revisions), func(r *revision.Revision) bool { return !r.Watched })
	h.warn(ctx, "cannot store the outcomes of revisions", h.settle(ctx, unsettled[:min(len(unsettled), mostRefreshed)]))
}

// settle judges revisions in place, and stores the verdicts that are final.
func (h *Reader) settle(ctx context.Context, revisions []*revision.Revision) error {
	var mu sync.Mutex
	var settled []store.Revision
	err := safe.Each(revisions, lookersAtOnce, func(_ int, r *revision.Revision) error {
		verdict, err := h.judge(ctx, r)
		if err != nil {
			return err
		}
		r.Outcome, r.Reason = verdict.Outcome, verdict.Reason
		if verdict.Final || h.Store.Now().Sub(store.Time(r.CreatedAt)) > watchFor {
			mu.Lock()
			defer mu.Unlock()
			settled = append(settled, r.Revision)
		}
		return nil
	})
	if h.Store.ReadOnly() {
		return err
	}
	return cmp.Or(h.Store.SaveOutcomes(ctx, settled), err)
}

// judge asks the later revisions first, which often spares the cluster a call.
func (h *Reader) judge(ctx context.Context, r *revision.Revision) (revision.Verdict, error) {
	later, err := List(ctx, h.Store, store.RevisionFilter{
		Account: r.Account, Application: r.Application, After: r.ID, OldestFirst: true, Limit: laterConsulted,
	})
	if verdict := r.Judge(nil, later); err != nil || verdict.Final {
		return verdict, err
	}
	live := map[manifest.Ref]*revision.Sighting{}
	for _, o := range r.Awaited() {
		obj, status, err := h.read(ctx, r.Account, o.Ref())
		switch {
		case fault.Is(err, fault.Unavailable) || ctx.Err() != nil:
			return r.Judge(live, later), nil
		case err != nil:
		case obj == nil:
			live[o.Ref()] = nil
		default:
			live[o.Ref()] = revision.NewSighting(obj, status)
		}
	}
	return r.Judge(live, later), nil
}

// read returns nil for an object that is known not to exist. It gives up soon.
func (h *Reader) read(ctx context.Context, accountName string, ref manifest.Ref) (obj *manifest.Object, status health.Status, err error) {
	acct, err := h.Accounts.Get(accountName)
	if err != nil {
		return nil, status, err
	}
	client, err := acct.Client()
	if err != nil {
		return nil, status, err
	}
	ctx, done := client.FailFast(ctx)
	defer done()
	_, t, err := acct.Locate(ctx, ref)
	if err == nil {
		obj, err = client.Get(ctx, t)
	}
	if obj != nil {
		status, err = h.Live.Status(ctx, client, obj)
	}
	return obj, status, err
}

// refreshAll is Refresh for a choice that depends on outcomes. It also looks again
// at the newest revision, however long ago its watch ended.
func (h *Reader) refreshAll(ctx context.Context, revisions []*revision.Revision) error {
	var unsettled []*revision.Revision
	for i, r := range revisions {
		if r.Watched || i == 0 && r.Outcome == apiv1.RevisionApplied {
			unsettled = append(unsettled, r)
		}
	}
	return h.settle(ctx, unsettled)
}
