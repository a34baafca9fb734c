package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// plansAtOnce is how many accounts are planned at a time.
const plansAtOnce = 8

// prepare learns what each account needs, and changes none. It leaves an account
// failed, succeeded if it needs nothing, or skipped if its turn is to come.
func (r *rollout) prepare(ctx context.Context) error {
	if r.plansAll() {
		r.out.line("Planning %s", plural(len(r.targets), "account"))
	}
	asking, stop := context.WithCancel(ctx)
	defer stop()
	var failures atomic.Int32
	err := safe.Each(r.targets, plansAtOnce, func(_ int, t *target) error {
		if asking.Err() != nil {
			return nil
		}
		err := r.prepareOne(asking, t)
		if err == nil || asking.Err() != nil {
			return nil
		}
		t.end(fmt.Errorf("%s: %w", t.Account, r.explained(t.Account, err)))
		// No account will be changed now, and each further failure may take its retries.
		if failures.Add(1) > fewAccounts || !concernsOneAccount(err) {
			stop()
		}
		return nil
	})
	if done := namesIn(r.in(stateSucceeded)); len(done) > 0 {
		r.out.line("Already there, and stable: %s", summary(done, fewAccounts))
	}
	return err
}

// plansAll is false for a lone account, whose task rehearses for itself.
func (r *rollout) plansAll() bool { return r.planFirst && len(r.targets) > 1 }

// accountError is a reason, found by the command, why one account cannot go on.
type accountError struct{ error }

// concernsOneAccount tells an error that may differ in the next account from one that
// says that the service is out of reach.
func concernsOneAccount(err error) bool {
	_, ours := errors.AsType[accountError](err)
	_, refused := errors.AsType[*spinnaker.Error](err)
	return ours || refused
}

func (r *rollout) prepareOne(ctx context.Context, t *target) (err error) {
	var requestID string
	if r.requestID != "" {
		requestID = r.idFor(t.Account, r.requestID)
		if t.earlier, err = findTask(ctx, r.c, requestID); err != nil {
			return err
		}
	}
	t.Replay = t.earlier != nil
	if t.Replay && t.earlier.State != apiv1.TaskSucceeded {
		// Following it tells all there is to know.
		return nil
	}
	if t.order, err = r.work.order(ctx, t.Account, t.earlier); err != nil {
		return err
	}
	t.order.op.RequestID = requestID
	if !t.Replay && !r.resume && !r.plansAll() {
		return nil
	}

	plan, err := r.c.PlanOperation(ctx, t.order.op)
	if err != nil {
		return err
	}
	if t.Replay && plan.SameAs == "" {
		return movedOnError(ctx, r.c, *t.earlier)
	}
	if t.Replay {
		return nil
	}
	if r.atomic && len(r.targets) > 1 {
		if err := checkRevertible(plan); err != nil {
			return err
		}
	}
	if err := rejections(plan); err != nil {
		return err
	}
	if !r.resume || plan.SameAs == "" || deletesAny(plan) {
		return nil
	}
	done, err := r.isDone(ctx, t, plan.SameAs)
	if done {
		t.SameAs = plan.SameAs
		t.end(nil)
	}
	return err
}

// findTask returns the task that a request id started, or nil.
func findTask(ctx context.Context, c *client.Client, requestID string) (*apiv1.Task, error) {
	for task, err := range c.Tasks(ctx, client.TaskFilter{RequestID: requestID}) {
		if err != nil {
			return nil, err
		}
		if task.RequestID != requestID {
			return nil, errors.New("the service is too old to find a task by its request id")
		}
		return &task, nil
	}
	return nil, nil
}

// movedOnError is the failure of a replay whose account no longer has what it deployed.
func movedOnError(ctx context.Context, c *client.Client, earlier apiv1.Task) error {
	since := "the account no longer holds what that deployed"
	filter := client.RevisionFilter{Account: earlier.Account, Application: earlier.Application, PageSize: 1}
	for newest, err := range c.Revisions(ctx, filter) {
		// The failure stands without the history.
		if err == nil && newest.TaskID > earlier.ID {
			since = fmt.Sprintf("the account has since moved on to %s, by %s of %s",
				describeRevisions(newest), newest.Operation, newest.User)
		}
		break
	}
	return accountError{fmt.Errorf("this is a replay of task %s, and %s; to go ahead all the same, give a new --request-id",
		earlier.ID, since)}
}

// isDone reports whether a revision that the account holds has the release's label
// and has rolled out.
func (r *rollout) isDone(ctx context.Context, t *target, id string) (bool, error) {
	revision, err := r.c.Revision(ctx, id, "")
	if err != nil {
		return false, err
	}
	if t.order.release != "" && t.order.release != revision.Release {
		return false, nil
	}
	for _, object := range revision.Objects {
		if !slices.Contains(present, object.Outcome) || manifest.Kind(object.Kind).IsConfig() {
			continue
		}
		m, err := r.c.Manifest(ctx, t.Account, object.Object)
		if refusal, ok := errors.AsType[*spinnaker.Error](err); ok && refusal.Status == http.StatusNotFound {
			// A Job or a hook may be deleted once it has run.
			if revision.Outcome == apiv1.RevisionStable {
				continue
			}
			return false, nil
		}
		if err != nil || !m.Status.Stable.State || m.Status.Failed.State || m.Status.Paused.State {
			return false, err
		}
	}
	return true, nil
}

// present are the outcomes that leave an object as its manifest says.
var present = []apiv1.Outcome{apiv1.Created, apiv1.Configured, apiv1.Unchanged}
