package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// Among more accounts than this, only the first shows each of its objects.
const fewAccounts = 10

// rollout takes one command through its accounts. It keeps no state between
// runs: a later one learns what is left from the service.
type rollout struct {
	rolloutOptions
	work
	c       *client.Client
	out     *output
	targets []*target
	// first is the account that goes alone.
	first *target
	// cleaning says that every account has succeeded under --atomic, and only cleanup is left.
	cleaning bool
}

// target is one account of a rollout. One goroutine has it at a time.
type target struct {
	accountReport
	order order
	// earlier is the task that an earlier run started under the same --request-id.
	earlier *apiv1.Task
	// sent says that the service may have a task for it. Its id may be unknown.
	sent   bool
	taskID string
	task   *apiv1.Task
	err    error
	took   time.Duration
	// detail is a few words for the closing table.
	detail string
	// rollbackSent says that --atomic has started a roll-back here, and undoLater that it
	// could not, for a reason that may pass.
	rollbackSent, undoLater bool
}

func newRollout(c *client.Client, out *output, p rolloutOptions, w work) *rollout {
	r := &rollout{rolloutOptions: p, work: w, c: c, out: out}
	for _, account := range w.accounts {
		r.targets = append(r.targets, &target{accountReport: accountReport{Account: account, State: stateSkipped}})
	}
	return r
}

func (r *rollout) run(ctx context.Context) error {
	if r.atomic {
		r.warnOfExpiry()
	}
	err := r.prepare(ctx)
	if err == nil && len(r.in(stateFailed)) == 0 {
		err = r.sendAll(ctx)
	}
	switch {
	case !r.atomic || ctx.Err() != nil || err != nil:
	case len(r.in(stateFailed)) > 0:
		err = r.revertAll(ctx)
	case len(r.in(statePaused)) == 0:
		err = r.cleanAll(ctx)
	}
	return r.report(ctx, err)
}

// in returns the accounts in a state.
func (r *rollout) in(state accountState) []*target {
	return slices.DeleteFunc(slices.Clone(r.targets), func(t *target) bool { return t.State != state })
}

// sendAll starts no account after one has failed or paused. Those under way go on.
func (r *rollout) sendAll(ctx context.Context) error {
	pending := r.in(stateSkipped)
	if len(pending) == 0 {
		return nil
	}
	var stopped atomic.Bool
	send := func(_ int, t *target) error {
		if stopped.Load() || ctx.Err() != nil {
			return nil
		}
		start := time.Now()
		t.end(safe.Call(func() error { return r.send(ctx, t) }))
		t.took = time.Since(start)
		if t.err != nil {
			stopped.Store(true)
		}
		if t.err != nil && r.sideBySide(t) {
			r.out.line("%s: %s; no further account will be started", t.Account, t.State)
		}
		return nil
	}
	r.first = pending[0]
	return cmp.Or(send(0, r.first), safe.Each(pending[1:], r.parallel, send))
}

// sideBySide reports whether other accounts may print while this one runs.
func (r *rollout) sideBySide(t *target) bool { return r.parallel > 1 && t != r.first }

func (t *target) end(err error) {
	t.err = err
	if _, paused := errors.AsType[*client.PausedError](err); paused {
		t.State = statePaused
	} else if err != nil {
		t.State = stateFailed
	} else {
		t.State = stateSucceeded
	}
}

func (r *rollout) send(ctx context.Context, t *target) (err error) {
	start := time.Now()
	if err := r.submit(ctx, t); err != nil {
		return err
	}
	if t.task, err = r.follow(ctx, t, t.taskID, r.sideBySide(t)); err != nil {
		return err
	}
	if !r.wait || r.kind == deletes {
		return nil
	}
	r.out.line("%s: stable after %s", t.Account, time.Since(start).Round(10*time.Millisecond))
	if r.kind != deploys || r.atomic {
		return nil
	}
	return r.clean(ctx, t)
}

func (r *rollout) submit(ctx context.Context, t *target) (err error) {
	if t.earlier != nil {
		r.out.line("%s: this is a replay of task %s, started %s ago; nothing is sent again",
			t.Account, t.earlier.ID, age(t.earlier.CreatedAt))
		t.sent = true
		t.taskID = t.earlier.ID
		return nil
	}
	r.out.announce(t.Account, t.order)
	t.order.op.RequestID = cmp.Or(t.order.op.RequestID, uuid.NewString())
	t.taskID, err = r.c.Submit(ctx, t.order.op)
	refusal, refused := errors.AsType[*spinnaker.Error](err)
	t.sent = !refused || refusal.Status >= 500
	if err != nil && t.sent {
		return fmt.Errorf("%w\nA task may have started all the same; see 'clouddriver tasks --account %s'", err, t.Account)
	}
	return r.explained(t.Account, err)
}

func (o *output) announce(account string, what order) {
	o.together(func(o *output) {
		o.line("%s: %s", account, what.title)
		o.warnings(what.warnings)
	})
}

// follow follows a task, shows what it did, and waits until that has rolled out.
// It returns the task if that has ended.
func (r *rollout) follow(ctx context.Context, t *target, taskID string, sideBySide bool) (*apiv1.Task, error) {
	ctx, cancel := r.limited(ctx)
	defer cancel()
	result, err := r.c.Follow(ctx, taskID, func(line string) {
		if isWait(line) {
			r.out.line("%s: %s", t.Account, line)
		}
	})
	task := taskOf(result, err)
	if task == nil {
		return nil, unfinishedTaskError{r.timedOut(ctx, err), t.Account, taskID, ctx.Err() == nil}
	}
	brief := len(r.targets) > fewAccounts && t != r.first
	r.out.together(func(o *output) {
		if sideBySide || brief {
			o.line("%s: %s", t.Account, tally(task.Changes))
		}
		if brief {
			o.warnings(task.Warnings)
		} else {
			o.effects(task.Changes, task.Bindings, task.Warnings)
		}
	})
	if err != nil || !r.wait || r.kind == deletes {
		return task, err
	}

	if r.kind == edits {
		// Orca knows the target of such an operation, so its result names none.
		result.Output.ManifestNamesByNamespace = namesByNamespace(task.Changes)
	}
	progress := startProgress(r.out, t.Account, !sideBySide)
	err = r.c.WaitRolledOut(ctx, result, progress.observe)
	progress.stop()
	if err == nil && r.kind == deploys {
		r.storeOutcome(ctx, task)
	}
	return task, withPromotion(r.timedOut(ctx, err))
}

// storeOutcome makes the service judge a revision now, by listing it. It would
// by itself, but perhaps not before somebody edits a workload.
func (r *rollout) storeOutcome(ctx context.Context, task *apiv1.Task) {
	for range r.c.Revisions(ctx, client.RevisionFilter{Account: task.Account, Application: task.Application, PageSize: 1}) {
		break
	}
}

// unfinishedTaskError is the end of a wait for a task that was not seen to end.
type unfinishedTaskError struct {
	cause           error
	account, taskID string
	// unreadable says that the wait ended because the task could not be read, and not by a timeout or an interrupt.
	unreadable bool
}

func (e unfinishedTaskError) Error() string {
	if e.unreadable {
		return fmt.Sprintf("%v\nIt is not known whether the task in account %s has ended, or what it wrote. "+
			"'clouddriver tasks %s' shows that to those who may see it", e.cause, e.account, e.taskID)
	}
	return fmt.Sprintf("%v\nThe task runs on in account %s. 'clouddriver tasks %s --wait' follows it, "+
		"and 'clouddriver cancel %[3]s' ends it", e.cause, e.account, e.taskID)
}

func (e unfinishedTaskError) Unwrap() error { return e.cause }

// isWait tells the lines of a task's history that explain why it takes long.
func isWait(line string) bool { return strings.HasPrefix(line, "Waiting for ") }

func (r *rollout) limited(ctx context.Context) (context.Context, context.CancelFunc) {
	if r.timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, r.timeout)
}

func (r *rollout) timedOut(ctx context.Context, err error) error {
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
		return fmt.Errorf("gave up after %s: %w", r.timeout, err)
	}
	return err
}

// withPromotion adds to a pause how to end it.
func withPromotion(err error) error {
	paused, ok := errors.AsType[*client.PausedError](err)
	if !ok {
		return err
	}
	for _, m := range paused.Manifests {
		err = fmt.Errorf("%w\nTo promote it: clouddriver resume %s --account %s --namespace %s",
			err, strings.Replace(m.Name, " ", "/", 1), m.Account, m.Location)
	}
	return err
}

func namesByNamespace(changes []apiv1.Change) map[string][]string {
	var refs []manifest.Ref
	for _, change := range changes {
		refs = append(refs, manifest.Ref{Kind: manifest.Kind(change.Kind), Namespace: change.Namespace, Name: change.Name})
	}
	return manifest.NamesByNamespace(refs)
}

// clean reads the deploy's result again, so that no account's need be held.
func (r *rollout) clean(ctx context.Context, t *target) error {
	deployed, err := r.c.Wait(ctx, t.taskID)
	if err != nil {
		return err
	}
	cleaned, err := r.c.Cleanup(ctx, deployed)
	t.Cleanup = taskOf(cleaned, err)
	if t.Cleanup != nil && len(t.Cleanup.Changes)+len(t.Cleanup.Warnings) > 0 {
		r.out.together(func(o *output) {
			o.line("%s: cleaning up", t.Account)
			o.effects(t.Cleanup.Changes, nil, t.Cleanup.Warnings)
		})
	}
	return err
}

// taskOf returns the task that ended, well or badly, or nil.
func taskOf(result *client.Result, err error) *apiv1.Task {
	if failed, ok := errors.AsType[*client.TaskError](err); ok {
		return &failed.Task
	}
	if err != nil {
		return nil
	}
	// A pointer into the result would keep its manifests in memory.
	return new(result.Task)
}
