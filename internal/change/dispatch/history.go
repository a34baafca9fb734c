package dispatch

import (
	"cmp"
	"context"
	"slices"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/change/applyset"
	"github.com/clouddriver/clouddriver/internal/change/deploy"
	"github.com/clouddriver/clouddriver/internal/change/execute"
	"github.com/clouddriver/clouddriver/internal/change/request"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/health"
	"github.com/clouddriver/clouddriver/internal/ownership"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/task"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// load reads the revisions of a deployRevision, and checks them as Check does a
// request's own manifests.
func (d *Dispatcher) load(
	ctx context.Context, caller *auth.Caller, acct *account.Account, req *request.Redeploy,
) (*deploy.Redeploy, error) {
	loaded, err := d.Deployer.Load(ctx, acct, req, func(r *revision.Revision) error {
		return caller.CheckSee("revision "+r.ID, r.Account, r.Applications()...)
	})
	if err == nil {
		err = checkNamespaces(acct, loaded.Touches())
	}
	if fault.Is(err, fault.Unavailable) {
		return nil, err
	}
	return loaded, fault.Wrap(fault.Invalid, err)
}

// addRevisions completes a submission with what only the store knows of it.
func (d *Dispatcher) addRevisions(
	ctx context.Context, caller *auth.Caller, acct *account.Account, op request.Operation, sub *task.Submission,
) error {
	req, ok := op.Detail.(*request.Redeploy)
	if !ok {
		return nil
	}
	loaded, err := d.load(ctx, caller, acct, req)
	if err != nil {
		return err
	}
	// Decoded JSON takes several times the room of its text.
	const decodedPerByte = 8
	sub.Size += decodedPerByte * loaded.Size()
	sub.Application = cmp.Or(loaded.Application(), sub.Application)
	sub.Writes = slices.Concat(sub.Writes, keysOf(acct, loaded.Touches()), setKeys(loaded.Stages(acct)...))
	return nil
}

func setKeys(stages ...revision.Stage) (keys []string) {
	for _, stage := range stages {
		if stage.Options.ApplySet != "" {
			keys = append(keys, applyset.Key(stage.Moniker.App, stage.Options.ApplySet))
		}
	}
	return keys
}

// addToHistory puts an operation other than a deploy into the history, if it has changed
// anything. An object's own application decides who may see it, so each gets a line.
func (d *Dispatcher) addToHistory(x *execute.Execution, op request.Operation, failure error) error {
	switch op.Detail.(type) {
	case *request.Deploy, *request.Redeploy:
		return nil
	}
	ownerOf := func(r execute.Result) string { return manifest.ApplicationOf(r.Before) }
	changed := slices.DeleteFunc(slices.Clone(x.Reported()), func(r execute.Result) bool {
		return r.Outcome == "" || r.Outcome == apiv1.Unchanged
	})
	// What has no application goes with the first that there is.
	first := x.Task.NewRevision(op.Name).Application
	if i := slices.IndexFunc(changed, func(r execute.Result) bool { return ownerOf(r) != "" }); i >= 0 {
		first = ownerOf(changed[i])
	}
	var lines []*revision.Revision
	for _, r := range changed {
		owner := cmp.Or(ownerOf(r), first, ownership.Of(r.Before))
		at := slices.IndexFunc(lines, func(line *revision.Revision) bool { return line.Application == owner })
		if at < 0 {
			at = len(lines)
			lines = append(lines, &revision.Revision{Revision: x.Task.NewRevision(op.Name)})
			lines[at].Application = owner
		}
		lines[at].Objects = append(lines[at].Objects, d.entryOf(op, r))
	}
	for _, line := range lines {
		switch {
		case failure == nil:
		case len(line.Objects) == len(x.Reported()):
			line.Outcome, line.Reason = apiv1.RevisionFailed, failure.Error()
		default:
			// The failure names every object, and some may be another application's.
			line.Outcome, line.Reason = apiv1.RevisionFailed, "task "+x.Task.TaskID+" failed, and says why"
		}
		line.HideOthers(x.Task.Ledger())
		row, err := line.Encode(nil)
		if err != nil {
			return err
		}
		x.Task.SaveRevision(row)
	}
	return nil
}

func (d *Dispatcher) entryOf(op request.Operation, r execute.Result) revision.Object {
	o := revision.Object{Change: apiv1.Change{Object: r.Target.Ref().API(), Outcome: r.Outcome, Reason: r.Reason}}
	if r.Action == execute.Patch && r.Before != nil && health.Judges(r.Before) {
		// The deploy that wrote it may not have been seen stable yet.
		o.Found = revision.NewSighting(r.Before, d.Deployer.Health.Of(r.Before, nil))
	}
	if r.Object == nil || r.Action == execute.Delete {
		return o
	}
	sites := d.Deployer.Binding.Table.Find(r.Object)
	o.Images = revision.ImagesAt(sites)
	// A scale or a restart must not vouch for an edit that it found.
	switch op.Detail.(type) {
	case *request.Patch, *request.Undo, *request.Rebind:
		o.Note(r.Object, sites)
	}
	rebind, isRebind := op.Detail.(*request.Rebind)
	for _, site := range sites {
		name, _, _ := manifest.SplitVersion(site.Name)
		if isRebind && name == rebind.Ref.Name && manifest.KindOfArtifact(string(site.Type)).Is(rebind.Ref.Kind) {
			o.Uses = append(o.Uses, revision.Use{
				Field: site.Path, Type: string(site.Type), Name: name, Reference: site.Name,
				Rule: apiv1.RuleCurrent, Reason: "it was rebound",
			})
		}
	}
	return o
}
