package store

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/clouddriver/clouddriver/internal/manifest"
)

var heldPin = Pin{Namespace: "shop", Kind: manifest.ConfigMap, Name: "prefs-v000", UID: "held"}

func (s fixture) pinned(p Pin) string {
	s.t.Helper()
	holders, err := s.Pinners(s.t.Context(), []Pin{p})
	must(s.t, err)
	if len(holders[p.UID]) == 0 {
		return ""
	}
	return holders[p.UID][0].TaskID
}

func TestAPinHoldsOneObjectOrOneNameInEveryCluster(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s fixture) {
		l, byName, otherCluster, otherKind := s.running("a"), heldPin, heldPin, heldPin
		byName.UID, otherCluster.UID, otherKind.Kind = "", "twin", manifest.Secret
		holders := func() []string { return []string{s.pinned(heldPin), s.pinned(otherCluster), s.pinned(otherKind)} }

		must(t, s.SavePlan(t.Context(), l, []byte("plan"), []Pin{heldPin}, false))
		equal(t, holders(), []string{"a", "", ""})
		must(t, s.SavePlan(t.Context(), l, []byte("plan"), []Pin{byName}, true))
		equal(t, holders(), []string{"a", "a", ""})
		s.finish(l)
		equal(t, holders(), []string{"", "", ""})
	})
}

func TestOneTaskWinsAVersionNumberAndTheOthersChangeNothing(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s fixture) {
		ctx, claim := t.Context(), Pin{Namespace: "shop", Kind: manifest.ConfigMap, Name: "prefs-v001", Family: "prefs here", Digest: "content"}
		leases, won := make([]Lease, 8), make([]bool, 8)
		for i := range leases {
			leases[i] = s.running(fmt.Sprint("task-", i))
		}
		together(t, len(leases), func(i int) error {
			err := s.SavePlan(ctx, leases[i], []byte("plan"), []Pin{heldPin, claim}, true)
			if won[i] = err == nil; errors.Is(err, ErrReserved) {
				return nil
			}
			return err
		})
		equal(t, []int{s.count("cd_tasks WHERE plan IS NOT NULL"), s.count("cd_pins")}, []int{1, 2})
		winner, later := leases[slices.Index(won, true)], s.running("later")
		for asker, want := range map[string][]Pin{winner.TaskID: nil, later.TaskID: {{Namespace: "shop", Kind: claim.Kind, Name: claim.Name, Digest: claim.Digest}}} {
			_, reserved, err := s.FamiliesAndReservations(ctx, "east", claim.Kind, "shop", map[string]string{"prefs": "prefs here", "other": "other here"}, asker)
			must(t, err)
			equal(t, reserved, want)
		}

		elsewhere := claim
		elsewhere.Family = "prefs there"
		must(t, s.SavePlan(ctx, later, []byte("plan"), []Pin{elsewhere}, true))
		s.finish(winner)
		must(t, s.SavePlan(ctx, later, []byte("plan"), []Pin{claim}, true))
	})
}

func TestARemovalCanBeWithdrawnUntilItIsFinal(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s fixture) {
		ctx, l := t.Context(), s.running("cleanup")
		finalize := func(uid string) bool {
			final, err := s.FinalizeRemovals(ctx, l, []string{uid})
			must(t, err)
			return len(final) == 1
		}
		doomed := func(uids ...string) []Removal {
			doomed, err := s.WithdrawRemovals(ctx, uids)
			must(t, err)
			return doomed
		}
		must(t, s.ProposeRemoval(ctx, l, []string{"early", "late"}))
		equal(t, finalize("late"), true)
		// A later attempt proposes and finalizes again.
		must(t, s.ProposeRemoval(ctx, l, []string{"late"}))
		equal(t, doomed("early", "late", "unknown"), []Removal{{UID: "late"}})
		equal(t, []bool{finalize("early"), finalize("late"), finalize("unknown")}, []bool{false, true, false})

		// One cleanup's refusal says nothing of another's delete.
		must(t, s.CancelRemovals(ctx, s.running("other"), []string{"late"}))
		equal(t, doomed("late"), []Removal{{UID: "late"}})
		must(t, s.ConfirmRemovals(ctx, l, []string{"late"}))
		equal(t, doomed("late"), []Removal{{UID: "late", Confirmed: true}})
		must(t, s.CancelRemovals(ctx, l, []string{"late"}))
		equal(t, doomed("late"), nil)
		equal(t, doomed(), nil)
	})
}

func TestARacingDeployAndCleanupNeverBothWin(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s fixture) {
		ctx, deploy, cleanup := t.Context(), s.running("deploy"), s.running("cleanup")
		for round := range 20 {
			pin := heldPin
			pin.UID = fmt.Sprint("uid-", round)
			var bound, deleted bool
			sides := []func() error{
				func() error {
					planErr := s.SavePlan(ctx, deploy, []byte("plan"), []Pin{pin}, true)
					doomed, err := s.WithdrawRemovals(ctx, []string{pin.UID})
					bound = len(doomed) == 0
					return errors.Join(planErr, err)
				},
				func() error {
					proposeErr := s.ProposeRemoval(ctx, cleanup, []string{pin.UID})
					holders, err := s.Pinners(ctx, []Pin{pin})
					if len(holders) == 0 && err == nil {
						var final []string
						final, err = s.FinalizeRemovals(ctx, cleanup, []string{pin.UID})
						deleted = len(final) == 1
					}
					return errors.Join(proposeErr, err)
				},
			}
			together(t, 2, func(i int) error { return sides[(i+round)%2]() })
			if bound == deleted {
				t.Fatalf("round %d: bound is %v and deleted is %v", round, bound, deleted)
			}
		}
	})
}
