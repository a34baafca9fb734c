// Package dispatch turns a request into a task: it decodes it, checks what can
// be checked without a cluster, and pairs each operation with the code that
// carries it out. Only for a rebind does it ask the cluster what would be written.
package dispatch

import (
	"cmp"
	"context"
	"strings"
	"unicode"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/change/cleanup"
	"github.com/clouddriver/clouddriver/internal/change/deploy"
	"github.com/clouddriver/clouddriver/internal/change/execute"
	"github.com/clouddriver/clouddriver/internal/change/operation"
	"github.com/clouddriver/clouddriver/internal/change/request"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/health"
	"github.com/clouddriver/clouddriver/internal/read/fleet"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/task"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// Dispatcher knows every operation.
type Dispatcher struct {
	Accounts *account.Registry
	Executor *execute.Executor
	Deployer *deploy.Deployer
	Cleaner  *cleanup.Cleaner
	Operator *operation.Operator
	Health   *health.Rules
}

// Check decodes a body, and refuses it if it is wrong on its face or the caller
// may not send it. As in Java, every refusal is a fault.Invalid.
func (d *Dispatcher) Check(caller *auth.Caller, body *request.Body) ([]request.Operation, *account.Account, error) {
	operations, err := body.Decode()
	if err != nil {
		return nil, nil, err
	}
	acct, err := d.Accounts.Get(operations[0].Account)
	if err == nil {
		err = caller.CheckOperation(acct.Account)
	}
	for _, op := range operations {
		if err == nil {
			err = checkNamespaces(acct, op.Detail.Touches())
		}
		if req, ok := op.Detail.(*request.Deploy); ok && err == nil {
			err = deploy.CheckPrune(req.Options, deploy.StageOf(req, acct.Deploy))
		}
	}
	if fault.Is(err, fault.Unavailable) {
		return nil, nil, err
	}
	return operations, acct, fault.Wrap(fault.Invalid, err)
}

// checkNamespaces leaves to the task an object that names no namespace and whose
// scope only the cluster knows.
func checkNamespaces(acct *account.Account, refs []manifest.Ref) error {
	client, err := acct.Client()
	if err != nil {
		return err
	}
	for _, ref := range refs {
		if _, known := ref.Kind.API(); known {
			ref = placed(ref, client.Namespace())
		}
		if err := acct.Check(ref); err != nil {
			return err
		}
	}
	return nil
}

// Submission checks a body and readies it for the queue. The application labels
// the task if the body names none.
func (d *Dispatcher) Submission(
	ctx context.Context, caller *auth.Caller, body *request.Body, requestID, application string,
) (task.Submission, error) {
	operations, acct, err := d.Check(caller, body)
	if err == nil {
		err = cmp.Or(request.RefuseDryRun(operations), operations[0].EarlierRun.Check())
	}
	if err != nil {
		return task.Submission{}, err
	}
	sub := task.Submission{
		RequestID: requestID, Operation: operations[0].Name, Account: acct.Name, User: caller.User, Proof: caller.Proof,
		Application: cmp.Or(operations[0].Application, application), Request: body.Text, Operations: d.pair(operations),
		Size: body.Size, Writes: writesOf(acct, operations), Hidden: hiddenFrom(caller, operations),
		Stale: operations[0].EarlierRun.Tasks,
	}
	for _, op := range operations {
		if err := d.addRevisions(ctx, caller, acct, op, &sub); err != nil {
			return sub, err
		}
		if err := d.addConsumers(ctx, caller, acct, op, &sub); err != nil {
			return sub, err
		}
	}
	for what, text := range map[string]string{"clientRequestId": sub.RequestID, "user": sub.User, "application": sub.Application} {
		if len(text) > store.MaxText {
			return sub, fault.New(fault.Invalid, "the %s is longer than %d bytes", what, store.MaxText)
		}
	}
	return sub, nil
}

// Plan says what a body would do. A caller who may send it but may not read what
// it replaces gets no diffs.
func (d *Dispatcher) Plan(ctx context.Context, caller *auth.Caller, body *request.Body) (*apiv1.Plan, error) {
	operations, acct, err := d.Check(caller, body)
	if err != nil {
		return nil, err
	}
	if len(operations) > 1 {
		return nil, fault.New(fault.Invalid, "the body holds %d operations, and only one can be planned, since each depends on what those before it did",
			len(operations))
	}
	warnings := accountWarnings(ctx, acct, operations[0])
	plan, err := d.preview(ctx, caller, acct, operations[0])
	if err == nil {
		plan.Warnings = append(plan.Warnings, warnings()...)
	}
	if fault.Is(err, fault.NotFound) {
		// A 404 would say that there is no such route.
		err = fault.Wrap(fault.Invalid, err)
	}
	return plan, err
}

func (d *Dispatcher) preview(ctx context.Context, caller *auth.Caller, acct *account.Account, op request.Operation) (*apiv1.Plan, error) {
	viewer := deploy.Viewer{
		Hidden:  hiddenFrom(caller, []request.Operation{op}),
		MayRead: func(application string) bool { return caller.CanSee(acct.Name, application) },
	}
	switch req := op.Detail.(type) {
	case *request.Deploy:
		return d.Deployer.Preview(ctx, acct, req, viewer)
	case *request.Redeploy:
		loaded, err := d.load(ctx, caller, acct, req)
		if err != nil {
			return nil, err
		}
		return d.Deployer.PreviewRedeploy(ctx, acct, loaded, viewer)
	case *request.Rebind:
		_, hidden, err := d.scopeOfRebind(ctx, caller, acct, req)
		if err != nil {
			return nil, err
		}
		return d.Operator.PreviewRebind(ctx, d.Executor, acct, req, hidden, viewer.MayRead)
	}
	return nil, fault.New(fault.Invalid, "%s cannot be planned; only deployManifest, runJob, deployRevision and rebindConfig can", op.Name)
}

// Prepare readies a stored request, which was checked when it was accepted.
func (d *Dispatcher) Prepare(body []byte) ([]task.Operation, error) {
	stored, err := request.Stored(body)
	if err != nil {
		return nil, err
	}
	operations, err := stored.Decode()
	if err == nil {
		err = request.RefuseDryRun(operations)
	}
	if err != nil {
		return nil, err
	}
	return d.pair(operations), nil
}

func (d *Dispatcher) pair(operations []request.Operation) (paired []task.Operation) {
	for _, op := range operations {
		do := func(ctx context.Context, run *task.Run) (*spinnaker.Result, error) {
			acct, err := d.Accounts.Current(ctx, op.Account)
			if err != nil {
				return nil, err
			}
			result, err := d.do(ctx, run, acct, op)
			d.waitAgain(result, op.EarlierRun.Stable)
			return result, err
		}
		paired = append(paired, task.Operation{Phase: phaseOf(op.Name), Do: do})
	}
	return paired
}

func (d *Dispatcher) do(ctx context.Context, run *task.Run, acct *account.Account, op request.Operation) (*spinnaker.Result, error) {
	x, err := d.Executor.Begin(run, acct)
	if err != nil {
		return nil, err
	}
	run.Names(op.Detail.Touches())
	switch op.Detail.(type) {
	case *request.Prune, *request.Reindex, *request.Rebind:
		run.PicksObjects()
	}
	warnings := accountWarnings(ctx, acct, op)
	defer func() { x.Warn(warnings()) }()
	result, err := d.carryOut(ctx, x, op)
	return result, cmp.Or(err, d.addToHistory(x, op, err))
}

func (d *Dispatcher) carryOut(ctx context.Context, x *execute.Execution, op request.Operation) (*spinnaker.Result, error) {
	switch req := op.Detail.(type) {
	case *request.Deploy:
		return d.Deployer.Deploy(ctx, x, req)
	case *request.Redeploy:
		return d.Deployer.Redeploy(ctx, x, req)
	case *request.Cleanup:
		return d.Cleaner.Clean(ctx, x, req)
	case *request.Delete:
		return d.Operator.Delete(ctx, x, req)
	case *request.Patch:
		return d.Operator.Patch(ctx, x, req, op.Application)
	case *request.Rebind:
		return d.Operator.Rebind(ctx, x, req)
	case *request.Scale:
		return nil, d.Operator.Scale(ctx, x, req)
	case *request.Undo:
		return nil, d.Operator.Undo(ctx, x, req)
	case *request.Pause:
		return nil, d.Operator.Pause(ctx, x, req)
	case *request.Restart:
		return nil, d.Operator.Restart(ctx, x, req)
	case *request.Traffic:
		return nil, d.Operator.Traffic(ctx, x, req)
	case *request.Prune:
		return nil, fleet.Prune(ctx, d.Cleaner, x, req)
	case *request.Reindex:
		return nil, fleet.ReindexAsTask(ctx, d.Executor.Source, x.Task, x.Account)
	case *request.DestroyJob:
		x.Task.Log("Nothing is deleted, because Orca does not say which Job it means. To stop one, use Delete (Manifest) or DELETE on its status route.")
		return nil, nil
	}
	panic("no code carries out the operation " + op.Name)
}

// phaseOf gives Java's form: DEPLOY_KUBERNETES_MANIFEST for deployManifest.
func phaseOf(name string) string {
	var phase strings.Builder
	for _, r := range strings.Replace(name, "Manifest", "KubernetesManifest", 1) {
		if unicode.IsUpper(r) {
			phase.WriteByte('_')
		}
		phase.WriteRune(unicode.ToUpper(r))
	}
	return phase.String()
}
