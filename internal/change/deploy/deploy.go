// Package deploy plans Deploy (Manifest) and Run Job, and reports on them.
//
// A plan is a pure function of the request, the facts and the time. A version is
// only ever created, never patched into being.
package deploy

import (
	"cmp"
	"context"
	"fmt"

	"github.com/clouddriver/clouddriver/internal/change/applyset"
	"github.com/clouddriver/clouddriver/internal/change/bind"
	"github.com/clouddriver/clouddriver/internal/change/execute"
	"github.com/clouddriver/clouddriver/internal/change/request"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/health"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/task"
	"github.com/clouddriver/clouddriver/internal/version"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// Deployer holds what every deploy shares.
type Deployer struct {
	Executor *execute.Executor
	Binding  bind.Policy
	// Reuse keeps the version of unchanged content.
	Reuse bool
	// ManagedBy is the value of the managed-by label. When it is empty, none of
	// Spinnaker's labels is written.
	ManagedBy string
	Health    *health.Rules
	Watcher   Watcher
	Sets      applyset.Sets
	// Disable takes a workload's traffic away.
	Disable func(context.Context, *execute.Execution, kube.Target) error
}

func (d *Deployer) begin(x *execute.Execution) *deployment {
	return &deployment{
		Deployer: d, account: x.Account, client: x.Client, key: x.Task.Key, at: x.At(), hidden: x.Task.Hidden,
		digest: d.Executor.Store.Keys().Digest, warn: x.Task.Warn,
	}
}

// Deploy plans a request and carries it out.
func (d *Deployer) Deploy(ctx context.Context, x *execute.Execution, req *request.Deploy) (*spinnaker.Result, error) {
	dep := d.begin(x)
	dep.useRequest(req)
	return dep.run(ctx, x)
}

// Redeploy deploys revisions again. Its sender's right to them has been checked.
func (d *Deployer) Redeploy(ctx context.Context, x *execute.Execution, req *request.Redeploy) (*spinnaker.Result, error) {
	loaded, err := d.Load(ctx, x.Account, req, func(*revision.Revision) error { return nil })
	if err != nil {
		return nil, err
	}
	dep := d.begin(x)
	if err := dep.useRevisions(ctx, loaded); err != nil {
		return nil, err
	}
	return dep.run(ctx, x)
}

func (d *deployment) run(ctx context.Context, x *execute.Execution) (*spinnaker.Result, error) {
	carried, err := execute.Run(ctx, x, d.change(x))
	if !carried.Planned || task.Interrupted(err) {
		return nil, err
	}
	p, results := carried.Plan, carried.Results
	d.record(x, p, results, err == nil)
	err = x.Report(results, err)
	err = cmp.Or(d.deleteHooks(ctx, x, p, results, err == nil), err)
	if err == nil {
		err = d.takeOver(ctx, x, p, results)
	}
	if err := d.conclude(ctx, x, p, results, err); err != nil {
		return nil, err
	}
	return d.resultOf(p, results), nil
}

// conclude prunes, and leaves the revision. It returns how the deploy has ended.
func (d *deployment) conclude(ctx context.Context, x *execute.Execution, p *plan, results []execute.Result, failure error) error {
	r := d.draftOf(p, x.Task.NewRevision(d.operation))
	wrote := r.fill(d, p, results)
	if task.Interrupted(failure) || len(p.Steps) == 0 || failure != nil && !wrote {
		return failure
	}
	// A task that has run out of time must still say what its set holds.
	sets, err := d.Sets.Open(context.WithoutCancel(ctx), r.Revision, p.Unselected)
	if err != nil {
		return err
	}
	for _, membership := range sets {
		if failure == nil {
			failure = d.prune(ctx, x, p, results, membership)
		}
		r.Leftovers = append(r.Leftovers, membership.Leftovers()...)
	}
	if len(sets) > 0 {
		// Pruning may have seen the objects stable.
		r.fill(d, p, results)
	}
	return cmp.Or(r.save(x, failure), failure)
}

func (d *deployment) prune(
	ctx context.Context, x *execute.Execution, p *plan, results []execute.Result, membership *applyset.Membership,
) error {
	if err := d.Sets.Examine(ctx, d.account, membership); err != nil {
		return err
	}
	if membership.Deletes() {
		if err := d.awaitRest(ctx, x, p, results); err != nil {
			return fmt.Errorf("every object is deployed, and nothing is pruned: %w", err)
		}
	}
	return d.Sets.Prune(ctx, x, membership)
}

func (d *deployment) resultOf(p *plan, results []execute.Result) *spinnaker.Result {
	result := &spinnaker.Result{Manifests: []map[string]any{}, CreatedArtifacts: []spinnaker.Artifact{}, BoundArtifacts: p.Binding.Artifacts}
	var deployed []manifest.Ref
	for i, s := range p.Steps {
		// Orca would wait for an object that has gone, or is about to.
		if s.deleted || s.settled && (results[i].Object == nil || revision.Expires(s.object())) {
			continue
		}
		result.Manifests = append(result.Manifests, shown(cmp.Or(results[i].Object, s.object())))
		result.CreatedArtifacts = append(result.CreatedArtifacts, s.Artifact)
		deployed = append(deployed, s.Target.Ref())
	}
	result.ManifestNamesByNamespace = manifest.NamesByNamespace(deployed)
	if d.req.IsJob {
		result.DeployedNamesByLocation = result.ManifestNamesByNamespace
	}
	return result
}

// shown is an object as a result has it. A large one is not given twice, as its
// last-applied annotation would: Orca copies the result into the pipeline.
func shown(obj *manifest.Object) map[string]any {
	const large = 32 << 10
	content := manifest.Redacted(obj)
	if len(manifest.Annotation(obj, manifest.LastApplied)) > large && manifest.RefOf(obj).Kind != manifest.Secret {
		content["metadata"] = manifest.MetadataOnly(obj).Object["metadata"]
	}
	return content
}

// record tells the task of the plan's decisions, and has their rows stored.
func (d *deployment) record(x *execute.Execution, p *plan, results []execute.Result, succeeded bool) {
	x.Warn(p.warnings())
	run := x.Task
	run.RecordBindings(p.bindings())
	for _, skipped := range p.Skipped {
		run.Record(skipped.Ref, apiv1.Skipped, skipped.Reason)
	}
	for i, s := range p.Steps {
		r, ref := results[i], s.Target.Ref()
		// An object that failed to become stable has been written all the same.
		if !r.Done() && (r.Outcome == "" || r.Object == nil) {
			continue
		}
		if s.Version != nil {
			row := d.versionRow(s, r, succeeded)
			if r.Outcome == apiv1.Created {
				row.TaskID, row.User = run.TaskID, run.User
			}
			run.SaveVersions(row)
		}
		if s.Bindings != nil {
			run.SaveDeployment(store.Deployment{
				Account: d.account.Name, Namespace: ref.Namespace, Kind: ref.Kind, Name: s.BaseName,
				TaskID: run.TaskID, User: run.User, DeployedAt: d.at, Bindings: manifest.Encode(s.Bindings),
			})
		}
	}
}

func (d *deployment) versionRow(s *step, r execute.Result, succeeded bool) store.Version {
	ref, v := s.Target.Ref(), s.Version
	row := store.Version{
		VersionKey:  store.VersionKey{Account: d.account.Name, Name: s.BaseName, Kind: ref.Kind, Namespace: ref.Namespace, Number: v.Number},
		UID:         string(r.Object.GetUID()),
		Digest:      v.Digest,
		Application: manifest.ApplicationOf(r.Object),
		CreatedAt:   r.Object.GetCreationTimestamp().UnixMilli(),
		SeenAt:      r.At.UnixMilli(),
	}
	if !v.WasCurrent {
		row.WrittenAt = v.DeployedAt
	}
	if r.Outcome == apiv1.Created && ref.Kind.IsConfig() {
		if stored := d.digest(r.Object); stored != v.Digest {
			row.StoredDigest = stored
		}
	}
	if succeeded {
		row.DeployedAt = v.DeployedAt
		row.Deploys = v.Earlier.Merge(version.NotedOn(r.Object)).Merge(s.deploy()).Encode()
	}
	return row
}
