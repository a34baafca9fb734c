package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/change/execute"
	"github.com/clouddriver/clouddriver/internal/change/request"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/diff"
	"github.com/clouddriver/clouddriver/internal/manifest/imagetag"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Viewer is who a preview is for.
type Viewer struct {
	// Hidden are the accounts that the request names and they may not read.
	Hidden []string
	// MayRead reports whether they may see an application's content, as a diff shows it.
	MayRead func(application string) bool
}

// Preview makes the plan that Deploy would, and has the cluster judge each write
// in a dry run. It writes nothing, to the store either.
func (d *Deployer) Preview(ctx context.Context, acct *account.Account, req *request.Deploy, viewer Viewer) (*apiv1.Plan, error) {
	dep, err := d.beginPreview(acct, viewer)
	if err != nil {
		return nil, err
	}
	dep.useRequest(req)
	return dep.preview(ctx, viewer)
}

// PreviewRedeploy is Preview for Redeploy.
func (d *Deployer) PreviewRedeploy(ctx context.Context, acct *account.Account, req *Redeploy, viewer Viewer) (*apiv1.Plan, error) {
	dep, err := d.beginPreview(acct, viewer)
	if err == nil {
		err = dep.useRevisions(ctx, req)
	}
	if err != nil {
		return nil, err
	}
	return dep.preview(ctx, viewer)
}

func (d *Deployer) beginPreview(acct *account.Account, viewer Viewer) (*deployment, error) {
	client, err := acct.Client()
	db := d.Executor.Store
	return &deployment{
		Deployer: d, account: acct, client: client, key: uuid.NewString(), at: db.Now().UnixMilli(),
		hidden: viewer.Hidden, digest: db.Keys().Digest,
	}, err
}

func (d *deployment) preview(ctx context.Context, viewer Viewer) (*apiv1.Plan, error) {
	acct, client := d.account, d.client
	var mu sync.Mutex
	var fromCluster []string
	ctx = kube.WithWarnings(kube.WithPatience(ctx, 3*time.Second), func(message string) {
		mu.Lock()
		defer mu.Unlock()
		fromCluster = append(fromCluster, message)
	})

	changes := make([]apiv1.PlannedChange, len(d.sources))
	p, err := execute.Preview(ctx, d.Executor, acct, d.change(nil), func(p *plan, i int, r execute.Result) (err error) {
		s, base := p.Steps[i], r.Before
		if s.current != "" && s.current != s.Target.Name {
			if base, err = client.Get(ctx, s.Target.Named(s.current)); err != nil {
				return err
			}
		}
		changes[i] = plannedChange(s, r)
		changes[i].Wave = p.waveName(s)
		if viewer.MayRead(manifest.ApplicationOf(base)) {
			changes[i].Diff = diff.Unified(base, cmp.Or(r.Object, s.object()))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}

	answer := &apiv1.Plan{
		Account: acct.Name, Changes: []apiv1.PlannedChange{},
		Bindings: append([]apiv1.Binding{}, p.bindings()...), Warnings: append([]string{}, p.warnings()...),
	}
	for _, skipped := range p.Skipped {
		change := apiv1.Change{Object: skipped.Ref.API(), Outcome: apiv1.Skipped, Reason: skipped.Reason}
		answer.Changes = append(answer.Changes, apiv1.PlannedChange{Change: change, Checked: true})
	}
	answer.Changes = append(answer.Changes, changes[:len(p.Steps)]...)
	for _, s := range p.Steps {
		for _, image := range imagetag.Of(d.Binding.Table.Find(s.object())) {
			if doubt := imagetag.Doubt(image); doubt != "" {
				answer.Warnings = append(answer.Warnings, fmt.Sprintf("%s: %s", s.Target, doubt))
			}
		}
	}
	slices.Sort(fromCluster)
	answer.Warnings = append(answer.Warnings, slices.Compact(fromCluster)...)
	return answer, d.compareWithHistory(ctx, p, changes, answer)
}

// compareWithHistory adds what would be dropped, and whether the account has it all already.
func (d *deployment) compareWithHistory(ctx context.Context, p *plan, changes []apiv1.PlannedChange, answer *apiv1.Plan) error {
	if len(p.Steps) == 0 {
		return nil
	}
	planned := d.draftOf(p, store.Revision{Account: d.account.Name})
	sets, err := d.Sets.Open(ctx, planned.Revision, p.Unselected)
	if err != nil {
		return err
	}
	prunes := false
	for _, membership := range sets {
		if err := d.Sets.Examine(ctx, d.account, membership); err != nil {
			return err
		}
		if err := d.Sets.KeepUsedConfig(ctx, d.account, membership); err != nil {
			return err
		}
		answer.Dropped = append(answer.Dropped, membership.Changes()...)
		prunes = prunes || membership.Deletes()
	}
	if !prunes {
		answer.SameAs, err = d.sameAs(ctx, planned, p, changes)
	}
	return err
}

func plannedChange(s *step, r execute.Result) apiv1.PlannedChange {
	change := apiv1.PlannedChange{
		Change:  apiv1.Change{Object: s.Target.Ref().API(), Outcome: r.Outcome, Reason: s.Reason},
		Checked: r.Err == nil && r.Unchecked == nil,
	}
	if s.Version != nil {
		change.Version = manifest.FormatVersion(s.Version.Number)
	}
	switch doubt := r.Unchecked; {
	case r.Err != nil:
		change.Outcome, change.Reason = apiv1.Failed, r.Err.Error()
	case doubt != nil && doubt.Until != nil:
		change.Reason = fmt.Sprintf("the cluster cannot check it until %s has been applied", doubt.Until)
	case doubt != nil && doubt.NoDryRun:
		change.Reason = fmt.Sprintf("the cluster cannot check it in a dry run: %v", doubt.Refusal)
	case doubt != nil:
		change.Outcome = apiv1.Failed
		change.Reason = fmt.Sprintf("%v. A deploy would write the objects before it, in case one of them cures this", doubt.Refusal)
	case s.Generated:
		change.Reason = "the deploy will generate another ending for the name"
	case r.Before != nil && r.Outcome == apiv1.Created:
		change.Reason = "the existing object is deleted first"
	}
	return change
}
