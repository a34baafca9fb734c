package applyset

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clouddriver/clouddriver/internal/change/cleanup"
	"github.com/clouddriver/clouddriver/internal/change/execute"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/version"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Prune records what becomes of the examined objects and, if the set is to be
// pruned, deletes those that may go. Config goes last, once its users have.
func (s Sets) Prune(ctx context.Context, x *execute.Execution, m *Membership) error {
	var objects, config []*candidate
	for i, change := range m.Changes() {
		switch c := &m.live[i]; {
		case change.Outcome != apiv1.Deleted:
			x.Task.Record(c.ref(), change.Outcome, change.Reason)
		case c.ref().Kind.IsConfig():
			config = append(config, c)
		default:
			objects = append(objects, c)
		}
	}
	if len(objects)+len(config) == 0 {
		return nil
	}
	if err := s.checkStillNewest(ctx, x, m); err != nil {
		return err
	}
	err := deleteObjects(ctx, x, m, objects)
	if err == nil {
		err = s.deleteConfig(ctx, x, config)
	}
	if err != nil {
		return fmt.Errorf("every object is deployed, but pruning failed: %w", err)
	}
	return nil
}

func (s Sets) deleteConfig(ctx context.Context, x *execute.Execution, config []*candidate) error {
	var candidates []cleanup.Candidate
	for _, c := range config {
		candidates = append(candidates, c.Candidate)
	}
	removed, err := s.Remove(ctx, x, candidates)
	for _, c := range config {
		c.gone = slices.Contains(removed, c.ref())
	}
	return err
}

// checkStillNewest refuses to prune by a request that a later one has replaced,
// since that may want the very objects that this one lacks.
func (s Sets) checkStillNewest(ctx context.Context, x *execute.Execution, m *Membership) error {
	later, err := x.Task.OvertakenBy(ctx, Key(m.of.Stages[m.Stages[0]].Moniker.App, m.Name))
	if err != nil {
		return err
	}
	newest, err := s.last(ctx, m.of.Account, m.Marks, "")
	if newest != nil && newest.ID > m.of.ID {
		later = newest.ID
	}
	if later != "" {
		return fault.New(fault.Conflict, "superseded: task %s was accepted later and deploys the apply set %s, so this one prunes nothing",
			later, m.Name)
	}
	return err
}

// deleteObjects goes in the reverse of a deploy's order, so that an operator is still
// there to let its resources go.
func deleteObjects(ctx context.Context, x *execute.Execution, m *Membership, objects []*candidate) error {
	const patience = time.Minute
	tier := func(c *candidate) int { return -x.Account.Traits(c.ref().Kind).Priority }
	slices.SortStableFunc(objects, func(a, b *candidate) int { return cmp.Compare(tier(a), tier(b)) })
	giveUp := time.Now().Add(patience)
	var steps []execute.Step
	for _, c := range objects {
		step := execute.Step{
			Action: execute.Delete, Target: c.Target, UID: c.Live.GetUID(), Tier: tier(c), Reason: leftTheSet,
			Options: kube.DeleteOptions{Propagation: metav1.DeletePropagationBackground},
			Decide: func(live *manifest.Object) (*kube.Write, error) {
				if reason := whyKept(c.member, live, m.of.Application); reason != "" {
					return nil, fault.New(fault.Conflict, "%s is not pruned after all: %s", c.Target, reason)
				}
				return nil, nil
			},
			WaitsFor: c.Target.String() + " to go",
			Wait: func(ctx context.Context) error {
				waiting, cancel := context.WithDeadline(ctx, giveUp)
				defer cancel()
				if err := x.Client.WaitGone(waiting, c.Target, c.Live.GetUID()); err != nil && ctx.Err() == nil {
					x.Task.Warn("%s is still being deleted", c.Target)
				}
				return context.Cause(ctx)
			},
		}
		if c.ref().Kind.Can(manifest.RunsPods | manifest.RollsOut) {
			// Its config counts as used until its pods have gone.
			step.Options.Propagation = metav1.DeletePropagationForeground
		}
		steps = append(steps, step)
	}
	results, err := x.Do(ctx, steps, &facts.Facts{})
	for i, r := range results {
		c := objects[i]
		c.gone = r.Done()
		if c.gone && c.Row != nil {
			x.Task.SaveVersions(version.Gone(*c.Row, r.At))
		}
	}
	return x.Report(results, err)
}
