package fleet

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/clouddriver/clouddriver/internal/change/cleanup"
	"github.com/clouddriver/clouddriver/internal/change/execute"
	"github.com/clouddriver/clouddriver/internal/change/request"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/task"
	"github.com/clouddriver/clouddriver/internal/version"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Prune deletes the versions of config that are not current and that nothing
// needs, and on request the leftovers. It reads the cluster, never a cache, and deletes
// as a cleanup does. It stores no plan, because doing it again has no second effect.
func Prune(ctx context.Context, cleaner *cleanup.Cleaner, x *execute.Execution, req *request.Prune) error {
	g, err := x.Look()
	if err != nil {
		return err
	}
	survey, err := cleaner.NewSurvey(ctx, x.Account.Name, req.Namespace)
	if err != nil {
		return err
	}
	for _, kind := range configKinds {
		if err := g.List(ctx, survey, kind, req.Namespace); err != nil {
			return err
		}
	}
	for _, warning := range survey.Warnings {
		x.Task.Warn("%s", warning)
	}
	if !req.DryRun {
		// A row outlives its object, so that an artifact which names a deleted
		// version can still be bound by its content.
		corrections, err := survey.Corrections(ctx, cleaner.Store)
		if err != nil {
			return err
		}
		x.Task.SaveVersions(corrections...)
	}

	var left leftovers
	if req.Leftovers {
		left, err = findLeftovers(ctx, cleaner.Source, x.Account, survey, req.Namespace)
		if task.Interrupted(err) {
			return err
		}
		if err != nil {
			x.Task.Warn("%v", err)
		}
	}
	all := findSuperseded(survey, req.Application, left)
	isLast := func(v superseded) bool { return v.leftOver == apiv1.LeftOverAbandoned }
	p := pruner{cleaner, x, req, g.Facts.Now, map[manifest.Ref]bool{}}
	if err := p.remove(ctx, slices.DeleteFunc(slices.Clone(all), isLast)); err != nil {
		return err
	}
	return p.remove(ctx, slices.DeleteFunc(all, func(v superseded) bool { return !isLast(v) }))
}

type pruner struct {
	cleaner *cleanup.Cleaner
	x       *execute.Execution
	req     *request.Prune
	now     time.Time
	// gone holds what has been deleted or, in a dry run, would be.
	gone map[manifest.Ref]bool
}

func (p pruner) remove(ctx context.Context, versions []superseded) error {
	var old []superseded
	for _, v := range versions {
		if reason := p.spared(v); reason != "" {
			p.x.Task.Record(refOfVersion(v.Version), apiv1.Kept, reason)
		} else {
			old = append(old, v)
		}
	}
	remove := p.cleaner.Remove
	if p.req.DryRun {
		remove = p.rehearse
	}
	for _, group := range byNamespace(old) {
		removed, err := remove(ctx, p.x, candidatesOf(group))
		for _, ref := range removed {
			p.gone[ref] = true
		}
		for _, v := range group {
			if ref := refOfVersion(v.Version); p.gone[ref] && v.leftOver != "" {
				p.x.Task.Warn("%s is left over: %s", ref, loss(v))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// spared returns why a version stays whether or not it is used, or "".
func (p pruner) spared(v superseded) string {
	minAge, now := p.req.MinAge, p.now
	stays := func(older version.Found) bool { return !p.gone[refOfVersion(older.Version)] }
	switch {
	case v.heldBy > 0:
		return fmt.Sprintf("it is among the %d most recent, which max-version-history keeps", v.heldBy)
	case minAge > 0 && now.Sub(store.Time(max(v.CreatedAt, v.DeployedAt))) < minAge:
		return fmt.Sprintf("it was made or deployed less than %s ago (minAge)", minAge)
	case v.leftOver == apiv1.LeftOverAbandoned && slices.ContainsFunc(v.older, stays):
		return "an older version stays, and would become the current one"
	}
	return ""
}

// rehearse records what a prune would do now, and writes nothing.
func (p pruner) rehearse(ctx context.Context, x *execute.Execution, candidates []cleanup.Candidate) (unneeded []manifest.Ref, err error) {
	evidence, err := p.cleaner.Examine(ctx, x.Account, candidates)
	if err != nil {
		return nil, err
	}
	for _, candidate := range candidates {
		ref := candidate.Target.Ref()
		if reason := cleanup.Verdict(x.Account.Name, candidate, evidence); reason != "" {
			x.Task.Record(ref, apiv1.Kept, reason)
			continue
		}
		x.Task.Record(ref, apiv1.Skipped, "it would be deleted, but this is a dry run")
		unneeded = append(unneeded, ref)
	}
	return unneeded, nil
}
