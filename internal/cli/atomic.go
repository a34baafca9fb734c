package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// leastWaitForCancel is the least time that a cancelled task gets to end.
const leastWaitForCancel = 2 * time.Minute

// checkRevertible refuses a plan that prunes a Secret, whose values no revision holds.
func checkRevertible(plan apiv1.Plan) error {
	var secrets []string
	for _, change := range plan.Dropped {
		if change.Outcome == apiv1.Deleted && manifest.Kind(change.Kind) == manifest.Secret {
			secrets = append(secrets, fullName(change.Object))
		}
	}
	if len(secrets) == 0 {
		return nil
	}
	return accountError{fmt.Errorf("--atomic could not roll this back, because it prunes %s and a revision holds no Secret's values; "+
		"run it with --prune=false, and then prune without --atomic", summary(secrets, 5))}
}

// cleanAll comes last under --atomic, since a cleanup may delete a Secret that a
// roll-back would need.
func (r *rollout) cleanAll(ctx context.Context) error {
	r.cleaning = true
	return safe.Each(r.targets, plansAtOnce, func(_ int, t *target) error {
		if t.sent {
			t.end(r.clean(ctx, t))
		}
		return nil
	})
}

// revertAll rolls back the accounts that were changed, the last first. One that
// cannot be rolled back stops no other.
func (r *rollout) revertAll(ctx context.Context) error {
	changed := slices.DeleteFunc(slices.Clone(r.targets), func(t *target) bool { return !t.sent })
	slices.Reverse(changed)
	return safe.Each(changed, r.parallel, func(_ int, t *target) error {
		if err := r.revert(ctx, t); err != nil {
			t.RollbackError = err.Error()
			t.undoLater = !t.rollbackSent && t.taskID != "" && mayWorkLater(err)
			r.out.line("%s: not rolled back", t.Account)
		}
		return nil
	})
}

func (r *rollout) revert(ctx context.Context, t *target) error {
	if err := r.stopTask(ctx, t); err != nil {
		return fmt.Errorf("its task could not be stopped: %w", err)
	}
	if t.task == nil || wroteNothing(*t.task) {
		return nil
	}
	selection, err := selectUndo(ctx, r.c, *t.task)
	if err != nil {
		return err
	}
	back := revisionOrder("rolling back to", client.RevisionRequest{Account: t.Account}, selection)
	r.out.announce(t.Account, back)
	taskID, err := r.c.Submit(ctx, back.op)
	if err != nil {
		return err
	}
	t.rollbackSent = true
	if t.Rollback, err = r.follow(ctx, t, taskID, r.parallel > 1); err != nil {
		return err
	}

	t.RolledBack = true
	if t.State != stateFailed {
		t.State = stateRolledBack
	}
	t.detail = "back at " + describeRevisions(selection.Revisions...)
	if left := leftBehind(t.task.Changes, t.Rollback.Changes); len(left) > 0 {
		t.detail += "; still there: " + summary(left, 5)
	}
	if changed := stillChanged(t.task.Changes, t.Rollback.Changes); len(changed) > 0 {
		t.detail += "; still changed: " + summary(changed, 5)
	}
	r.out.line("%s: %s", t.Account, t.detail)
	return nil
}

// stopTask ends a task that outlasted the wait for it, so that it cannot write
// after its roll-back. It leaves t.task nil only if none was started.
func (r *rollout) stopTask(ctx context.Context, t *target) error {
	if t.task != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, max(r.timeout, leastWaitForCancel))
	defer cancel()
	if t.taskID == "" {
		started, err := findTask(ctx, r.c, t.order.op.RequestID)
		if started == nil {
			return err
		}
		t.taskID = started.ID
	}
	r.out.line("%s: cancelling task %s", t.Account, t.taskID)
	task, err := endTask(ctx, r.c, t.taskID)
	if err != nil {
		return err
	}
	t.task = task
	if unfinished, ok := errors.AsType[unfinishedTaskError](t.err); ok {
		t.err = fmt.Errorf("%w; the task in account %s was then cancelled", unfinished.cause, t.Account)
	}
	return nil
}

// mayWorkLater tells an expired token, or a service that is out of reach, from a
// roll-back that cannot be made.
func mayWorkLater(err error) bool {
	if refusal, ok := errors.AsType[*spinnaker.Error](err); ok {
		return refusal.Status == http.StatusUnauthorized || refusal.Status >= http.StatusInternalServerError
	}
	return !concernsOneAccount(err)
}

// atomicNotes say what --atomic has left undone after a failure, and how to do it.
func (r *rollout) atomicNotes(interrupted bool) (notes []string) {
	if r.cleaning {
		return []string{
			"Every account has the release and is stable. Only the cleanup is unfinished, so nothing was rolled back",
		}
	}
	if interrupted {
		notes = append(notes, "The command was interrupted, so --atomic rolls back no more")
	}
	var commands []string
	for _, t := range slices.Backward(r.targets) {
		if t.undoLater || interrupted && t.taskID != "" && !t.rollbackSent {
			commands = append(commands, fmt.Sprintf("  clouddriver rollback --undo %s  # %s", t.taskID, t.Account))
		}
	}
	if len(commands) == 0 {
		return notes
	}
	if !slices.ContainsFunc(r.targets, func(t *target) bool { return t.rollbackSent }) {
		notes = append(notes, "Nothing was rolled back")
	}
	notes = append(notes, "To roll back, run this, with a new token if yours has expired:")
	return append(notes, commands...)
}

// warnOfExpiry warns if the token in CLOUDDRIVER_TOKEN may expire while the command
// waits. One in a file is left alone, since it may be renewed there.
func (r *rollout) warnOfExpiry() {
	expiry := r.tokenExpiry()
	if expiry.IsZero() {
		return
	}
	// The first account goes alone, and the rest in groups.
	turns := 1 + (len(r.targets)-1+r.parallel-1)/r.parallel
	left := time.Until(expiry)
	if r.timeout != 0 && left/time.Duration(turns) > r.timeout {
		return
	}
	r.out.note("Warning: CLOUDDRIVER_TOKEN expires in %s, and --timeout lets this command wait longer. --atomic cannot "+
		"roll back with an expired token. Use a longer one, a shorter --timeout, or a --token-file that is renewed.",
		max(left, 0).Round(time.Second))
}

func wroteNothing(task apiv1.Task) bool {
	return task.Revision == "" && !slices.ContainsFunc(task.Changes, isWrite)
}

// selectUndo selects what a finished deploy replaced.
func selectUndo(ctx context.Context, c *client.Client, task apiv1.Task) (apiv1.Selection, error) {
	if task.Revision == "" {
		return apiv1.Selection{}, accountError{fmt.Errorf("task %s left no revision", task.ID)}
	}
	query := client.RollbackQuery{Account: task.Account, Application: task.Application, Undo: task.Revision}
	return c.SelectRollback(ctx, query)
}

func isWrite(change apiv1.Change) bool {
	return slices.Contains([]apiv1.Outcome{apiv1.Created, apiv1.Configured, apiv1.Deleted}, change.Outcome)
}

// leftBehind names what a deploy created and its roll-back did not deal with.
// Versions of config are left to cleanup.
func leftBehind(deploy, rollback []apiv1.Change) (names []string) {
	handled := map[apiv1.Object]bool{}
	for _, change := range slices.Concat(deploy, rollback) {
		handled[change.Object] = handled[change.Object] || change.Outcome == apiv1.Deleted
	}
	for _, change := range rollback {
		handled[change.Object] = handled[change.Object] || slices.Contains(present, change.Outcome)
	}
	for _, change := range deploy {
		_, _, versioned := manifest.SplitVersion(change.Name)
		oldConfig := versioned && manifest.Kind(change.Kind).IsConfig()
		if change.Outcome == apiv1.Created && !handled[change.Object] && !oldConfig {
			names = append(names, fullName(change.Object))
		}
	}
	return names
}

// stillChanged names what a deploy overwrote and its roll-back passed over, such as
// a Secret with no versions.
func stillChanged(deploy, rollback []apiv1.Change) (names []string) {
	for _, change := range deploy {
		skipped := func(back apiv1.Change) bool { return back.Object == change.Object && back.Outcome == apiv1.Skipped }
		if change.Outcome == apiv1.Configured && slices.ContainsFunc(rollback, skipped) {
			names = append(names, fullName(change.Object))
		}
	}
	return names
}
