package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/store"
)

// distinct keeps one pin for each object: the first that says more than its name.
// It drops names that no object can have.
func distinct(pins []store.Pin) (unique []store.Pin) {
	index := map[manifest.Ref]int{}
	for _, pin := range pins {
		i, seen := index[pin.Ref()]
		switch {
		case len(pin.Name) > validation.DNS1123SubdomainMaxLength || len(pin.Namespace) > validation.DNS1123LabelMaxLength:
		case !seen:
			index[pin.Ref()] = len(unique)
			unique = append(unique, pin)
		case unique[i] == store.PinByName(pin.Ref()):
			unique[i] = pin
		}
	}
	return unique
}

// checkPins fails with ErrStale if pinned config has gone or changed.
func checkPins(known *facts.Facts, pins []store.Pin) (first error) {
	for _, pin := range pins {
		if pin.UID == "" || !pin.Kind.IsConfig() {
			continue
		}
		t := kube.Builtin(pin.Kind).At(pin.Namespace, pin.Name)
		live, err := known.Usable(t)
		switch {
		case err != nil:
		case live == nil || string(live.GetUID()) != pin.UID:
			err = fmt.Errorf("%s has been deleted: %w", t, ErrStale)
		case pin.Content != "" && known.Digest(live) != pin.Content:
			err = fmt.Errorf("%s has been edited: %w", t, ErrStale)
		}
		if first == nil {
			first = err
		}
	}
	return first
}

// stopDeletes stops any delete of what the task has pinned. It fails with ErrStale if
// it is too late for one.
func (x *Execution) stopDeletes(ctx context.Context, pins []store.Pin, states []*state) error {
	byUID := map[string]store.Pin{}
	var uids []string
	for _, pin := range pins {
		if pin.UID != "" {
			byUID[pin.UID] = pin
			uids = append(uids, pin.UID)
		}
	}
	removals, err := x.executor.Store.WithdrawRemovals(ctx, uids)
	if err != nil {
		return err
	}
	var stale error
	for _, removal := range removals {
		pin := byUID[removal.UID]
		if i := slices.IndexFunc(states, func(s *state) bool { return s.Target.Ref() == pin.Ref() && !s.Shared }); i >= 0 {
			// The step writes it afresh. If it is still there, that write makes the
			// delete fail its precondition.
			states[i].keptUID = removal.UID
			continue
		}
		back, err := x.cameBack(ctx, pin, removal)
		if err != nil {
			return err
		}
		if !back {
			x.beingDeleted = append(x.beingDeleted, removal.UID)
			stale = fmt.Errorf("%s is being deleted: %w", pin.Ref(), ErrStale)
		}
	}
	return stale
}

// cameBack reports whether an object that was deleted exists again, as after a
// restore of the cluster.
func (x *Execution) cameBack(ctx context.Context, pin store.Pin, removal store.Removal) (bool, error) {
	if !removal.Confirmed {
		return false, nil
	}
	t, err := x.Client.Locate(ctx, pin.Ref())
	if err != nil {
		return false, err
	}
	live, err := x.Client.Get(ctx, t)
	if live == nil || string(live.GetUID()) != pin.UID || live.GetDeletionTimestamp() != nil {
		return false, err
	}
	return true, x.executor.Store.ForgetRemovals(ctx, []string{pin.UID})
}

// Propose announces that the task may delete those objects, and returns the
// unfinished tasks that need each, by UID. A task that pins one from now on
// withdraws the proposal.
func (x *Execution) Propose(ctx context.Context, objects []store.Pin) (map[string][]store.Pinner, error) {
	if err := x.Task.Stored(ctx); err != nil {
		return nil, err
	}
	var uids []string
	for _, object := range objects {
		uids = append(uids, object.UID)
	}
	if err := x.executor.Store.ProposeRemoval(ctx, x.Task.Lease, uids); err != nil {
		return nil, err
	}
	return x.executor.Store.Pinners(ctx, objects)
}

// Finalize commits the task to those deletes that have not been withdrawn, and returns them.
func (x *Execution) Finalize(ctx context.Context, uids []string) ([]string, error) {
	return x.executor.Store.FinalizeRemovals(ctx, x.Task.Lease, uids)
}

// Settle records what became of finalized deletes. One that got no answer may
// yet happen, so it stays final.
func (x *Execution) Settle(ctx context.Context, results []Result) error {
	var confirmed, cancelled []string
	for _, r := range results {
		switch {
		case r.Outcome != "":
			confirmed = append(confirmed, string(r.UID))
		case !r.MayYetHappen:
			cancelled = append(cancelled, string(r.UID))
		}
	}
	db := x.executor.Store
	return errors.Join(db.ConfirmRemovals(ctx, x.Task.Lease, confirmed), db.CancelRemovals(ctx, x.Task.Lease, cancelled))
}
