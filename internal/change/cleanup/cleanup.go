// Package cleanup deletes old versions: beyond max-version-history, or in a prune.
//
// It never deletes a current version unasked, a version that an unfinished task
// has pinned, or config that anything refers to, and it keeps whatever it cannot
// be sure of. The task's history says why each version stayed. It does not promise
// that the limit is met: the next cleanup looks again.
//
// A task pins each version that it binds before it relies on it. A cleanup announces
// its candidates in the store, and then checks pins, current versions and users, in
// that order. So either the cleanup keeps a version, or the deploy learns that it is
// going and plans again without it. That holds across replicas, and across accounts
// that share a cluster.
package cleanup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/change/execute"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/change/request"
	"github.com/clouddriver/clouddriver/internal/change/usage"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/task"
	"github.com/clouddriver/clouddriver/internal/version"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// Cleaner holds what every cleanup shares.
type Cleaner struct{ *facts.Source }

// Clean removes the old versions of the objects that a deploy returned. It
// stores no plan, because doing it again has no second effect.
func (c *Cleaner) Clean(ctx context.Context, x *execute.Execution, req *request.Cleanup) (*spinnaker.Result, error) {
	g, err := x.Look()
	if err != nil {
		return nil, err
	}
	found, err := facts.Solve(ctx, g, func(known *facts.Facts) (candidates, error) { return findCandidates(known, x.Account, req), nil })
	if err != nil {
		return nil, err
	}
	x.Task.SaveVersions(g.Facts.Corrections()...)
	x.Warn(found.warnings)
	removed, err := c.Remove(ctx, x, slices.Collect(maps.Values(found.byTarget)))
	return &spinnaker.Result{ManifestNamesByNamespace: manifest.NamesByNamespace(removed)}, err
}

type candidates struct {
	byTarget map[kube.Target]Candidate
	warnings []string
}

func findCandidates(known *facts.Facts, acct *account.Account, req *request.Cleanup) candidates {
	found := candidates{byTarget: map[kube.Target]Candidate{}}
	var deployed []kube.Target
	for _, obj := range req.Manifests {
		ref := manifest.RefOf(obj)
		if manifest.IsVersion(obj) && manifest.Annotation(obj, manifest.Group) != "" {
			found.warnings = append(found.warnings,
				fmt.Sprintf(`%s is versioned, so its %s has no effect; annotate it with %s: "false"`,
					ref, manifest.Group, manifest.Versioned))
		}
		t, err := known.Locate(ref)
		if err == nil {
			err = acct.Check(t.Ref())
		}
		var old []Candidate
		if err == nil {
			deployed = append(deployed, t)
			old, err = beyondLimit(known, t, obj)
		}
		if err != nil {
			found.warnings = append(found.warnings, fmt.Sprintf("keeping every version of %s: %v", ref, err))
		}
		for _, candidate := range old {
			found.byTarget[candidate.Target] = candidate
		}
	}
	for _, t := range deployed {
		delete(found.byTarget, t)
	}
	return found
}

func pinsOf(candidates []Candidate) (pins []store.Pin) {
	for _, candidate := range candidates {
		pins = append(pins, store.PinOf(candidate.Live))
	}
	return pins
}

// Examine gathers the evidence on candidates without announcing them, so it
// suits a report and never a delete.
func (c *Cleaner) Examine(ctx context.Context, acct *account.Account, candidates []Candidate) (Evidence, error) {
	holders, err := c.Store.Pinners(ctx, pinsOf(candidates))
	if err != nil {
		return Evidence{}, err
	}
	return c.examine(ctx, acct, candidates, holders)
}

// examine follows the reading of pins. A task that had pinned a candidate is then
// either still seen to, or has ended: its users are in the cluster, and its
// current version in the store.
func (c *Cleaner) examine(
	ctx context.Context, acct *account.Account, candidates []Candidate, holders map[string][]store.Pinner,
) (e Evidence, err error) {
	e = Evidence{Holders: holders, Users: usage.Users{}, Unknown: map[string]error{}}
	var uids []string
	for _, candidate := range candidates {
		uids = append(uids, candidate.uid())
	}
	if e.CurrentFor, err = c.Store.CurrentFor(ctx, uids); err != nil {
		return e, err
	}
	undecided := map[string][]manifest.Ref{}
	for _, candidate := range candidates {
		if ref := candidate.Target.Ref(); ref.Kind.IsConfig() && Verdict(acct.Name, candidate, e) == "" {
			undecided[ref.Namespace] = append(undecided[ref.Namespace], ref)
		}
	}
	for namespace, config := range undecided {
		users, err := c.Usage.ScanUntilUsed(ctx, acct, namespace, config)
		if task.Interrupted(err) {
			return e, err
		}
		maps.Copy(e.Users, users)
		e.Unknown[namespace] = err
	}
	return e, nil
}

// Remove deletes those candidates that nothing needs, and records why the others stay.
// A refused delete is an error only for a dropped one, which was asked for by name.
func (c *Cleaner) Remove(ctx context.Context, x *execute.Execution, candidates []Candidate) (removed []manifest.Ref, err error) {
	if len(candidates) == 0 {
		return nil, nil
	}
	slices.SortFunc(candidates, func(a, b Candidate) int { return cmp.Compare(a.Target.String(), b.Target.String()) })
	holders, err := x.Propose(ctx, pinsOf(candidates))
	if err != nil {
		return nil, err
	}
	evidence, err := c.examine(ctx, x.Account, candidates, holders)
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return nil, err
	}
	kept := map[string]string{}
	var unneeded []string
	for _, candidate := range candidates {
		if reason := Verdict(x.Account.Name, candidate, evidence); reason != "" {
			kept[candidate.uid()] = reason
		} else {
			unneeded = append(unneeded, candidate.uid())
		}
	}
	results, err := deleteAll(ctx, x, candidates, unneeded)
	if err != nil {
		return nil, err
	}

	var refusal error
	for _, candidate := range candidates {
		ref := candidate.Target.Ref()
		r, final := results[candidate.uid()]
		if r.Outcome == "" {
			x.Task.Record(ref, apiv1.Kept, cmp.Or(kept[candidate.uid()], whyNotDeleted(r, final)))
			switch {
			case r.Err == nil || errors.Is(r.Err, errRedeployed):
			case candidate.Dropped:
				refusal = cmp.Or(refusal, r.Err)
			default:
				// The deploy has succeeded, and should not fail for a leftover.
				x.Task.Warn("%v", r.Err)
			}
			continue
		}
		x.Task.Record(ref, apiv1.Deleted, "")
		removed = append(removed, ref)
		if candidate.Row != nil && len(candidate.Live.GetFinalizers()) == 0 {
			x.Task.SaveVersions(version.Gone(*candidate.Row, r.At))
		}
	}
	if err := x.Task.Cancelled(); err != nil {
		return removed, fmt.Errorf("%w, after %d of %d deletes", err, len(removed), len(results))
	}
	return removed, refusal
}

var errRedeployed = errors.New(redeployed)

// deleteAll returns the result of each delete that no deploy has withdrawn, by
// UID. It fails only if the attempt must end.
func deleteAll(ctx context.Context, x *execute.Execution, candidates []Candidate, uids []string) (map[string]execute.Result, error) {
	final, err := x.Finalize(ctx, uids)
	if err != nil {
		return nil, err
	}
	slices.Sort(final)
	var steps []execute.Step
	var seen facts.Facts
	for _, candidate := range candidates {
		if _, ok := slices.BinarySearch(final, candidate.uid()); !ok {
			continue
		}
		seen.Objects.Set(candidate.Target, candidate.Live, nil)
		steps = append(steps, execute.Step{
			Action: execute.Delete, Target: candidate.Target, UID: candidate.Live.GetUID(), Shared: true,
			// A deploy that ended after the candidates were chosen holds no pin, and
			// its config may have no user yet.
			Decide: func(live *manifest.Object) (*kube.Write, error) {
				if candidate.differsFrom(live) {
					return nil, errRedeployed
				}
				return nil, nil
			},
		})
	}
	results, err := x.Do(ctx, steps, &seen)
	if task.Interrupted(err) || ctx.Err() != nil {
		return nil, cmp.Or(err, context.Cause(ctx))
	}
	byUID := map[string]execute.Result{}
	for _, r := range results {
		byUID[string(r.UID)] = r
	}
	return byUID, x.Settle(ctx, results)
}

func whyNotDeleted(r execute.Result, final bool) string {
	switch {
	case !final:
		return "a task has just bound it"
	case errors.Is(r.Err, errRedeployed):
		return redeployed
	case r.MayYetHappen:
		return "the cluster did not confirm the delete"
	case r.Err != nil:
		return "the cluster refused to delete it"
	}
	return "the cleanup stopped before its turn"
}
