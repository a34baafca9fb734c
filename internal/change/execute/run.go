package execute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/change/facts"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/task"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Executor holds what every execution shares.
type Executor struct {
	*facts.Source
	Accounts *account.Registry
	// Rehearse sends writes as dry runs first. A delete before a create is
	// rehearsed even without it.
	Rehearse bool
}

// Execution is one attempt at one operation.
type Execution struct {
	Task    *task.Run
	Account *account.Account
	Client  *kube.Client

	executor *Executor
	hadTurn  bool
	// epoch counts the calls of Outdate.
	epoch atomic.Int64
	// reported holds all that Report has been given.
	reported []Result
	// What earlier plans found out: that labels miss a version, which objects are
	// being deleted, and what they themselves wrote.
	listAll      bool
	beingDeleted []string
	written      map[kube.Target]apiv1.Outcome
}

// Begin starts an execution.
func (e *Executor) Begin(run *task.Run, acct *account.Account) (*Execution, error) {
	client, err := acct.Client()
	return &Execution{Task: run, Account: acct, Client: client, executor: e, written: map[kube.Target]apiv1.Outcome{}}, err
}

// At is the operation's place in the order of all operations, in milliseconds
// since 1970. Those of one request follow its acceptance, one after another.
func (x *Execution) At() int64 {
	_, index, _ := strings.Cut(x.Task.Key, "/")
	later, _ := strconv.ParseInt(index, 10, 64)
	return x.Task.Accepted.UnixMilli() + later
}

// Outdate has each step that is still to come read its object and decide again.
func (x *Execution) Outdate() { x.epoch.Add(1) }

// Look starts with no facts.
func (x *Execution) Look() (*facts.Gatherer, error) {
	g, err := x.executor.Look(x.Account)
	if err != nil {
		return nil, err
	}
	g.ListAll = g.ListAll || x.listAll
	g.Facts.BeingDeleted = x.beingDeleted
	if x.Task != nil {
		g.Facts.TaskID = x.Task.TaskID
	}
	return g, nil
}

// Change is an operation as the executor sees it. Its functions are pure. P is
// its plan, which is stored: a later release may resume it, so its JSON only grows.
type Change[P any] struct {
	// Plan also returns the objects that no cleanup may delete meanwhile.
	Plan  func(*facts.Facts) (P, []store.Pin, error)
	Steps func(P) []Step
	// Recheck, if set, is asked whether a stored plan may still be resumed.
	Recheck func(P, *facts.Facts) error
	// Final says that a new plan would mean something else, once one is stored.
	Final bool
	// Commit, if set, must succeed after the plan is stored and before any write.
	Commit func(context.Context, P) error
	// EndOfWave, if set, must succeed before the next wave begins, and after the
	// last. It is given the wave's results, and the index of the first.
	EndOfWave func(ctx context.Context, plan P, first int, results []*Result) error
}

// storedPlan is a plan as the task's row holds it.
type storedPlan[P any] struct {
	Plan P           `json:"plan"`
	Pins []store.Pin `json:"pins"`
	// Cluster is the identity of the cluster that it was made for, if that is known.
	Cluster string `json:"cluster,omitempty"`
}

// Carried is the last plan that was acted on, and what became of its steps.
type Carried[P any] struct {
	Plan    P
	Results []Result
	// Planned is false if there was no such plan.
	Planned bool
}

// maxPlans is far above what contention needs, since some task wins each round.
const maxPlans = 200

// Run makes a plan, or takes the one that an earlier attempt stored, and carries
// it out. If another task gets in the way, it plans again from fresh facts.
func Run[P any](ctx context.Context, x *Execution, change Change[P]) (carried Carried[P], err error) {
	var stored storedPlan[P]
	resuming, err := x.Task.LoadPlan(&stored)
	if err != nil {
		return carried, err
	}
	for plans := 1; ; plans++ {
		var known *facts.Facts
		if resuming {
			known, err = recheck(ctx, x, change, stored)
		} else {
			stored, known, err = makePlan(ctx, x, change)
		}
		if err == nil {
			states := x.prepare(change.Steps(stored.Plan), known)
			err = x.carryOut(ctx, states,
				func() error { return commit(ctx, x, change, stored, resuming, states) },
				func(first int, results []*Result) error {
					if change.EndOfWave == nil {
						return nil
					}
					return change.EndOfWave(ctx, stored.Plan, first, results)
				})
			carried = Carried[P]{stored.Plan, resultsOf(states), true}
		}

		stale := errors.Is(err, ErrStale)
		switch {
		case !stale && !errors.Is(err, store.ErrReserved):
			return carried, err
		case resuming && change.Final:
			return carried, fault.New(fault.Conflict, "the task was interrupted, and cannot go on: %v", err)
		case plans == maxPlans:
			return carried, fmt.Errorf("gave up after %d plans: %w", plans, err)
		}
		resuming = false
		x.listAll = x.listAll || stale
		if err := poll.Sleep(ctx, rand.N(time.Duration(min(plans, 20))*10*time.Millisecond)); err != nil {
			return carried, err
		}
	}
}

// AwaitTurn returns once earlier tasks on the same objects have ended or stalled.
// It reports whether one may have written since this operation began.
func (x *Execution) AwaitTurn(ctx context.Context) (overlapped bool, err error) {
	if x.hadTurn {
		return false, nil
	}
	x.hadTurn = true
	return x.Task.AwaitTurn(ctx)
}

// makePlan does not wait for the task's turn before it reads, since it seldom has to.
func makePlan[P any](ctx context.Context, x *Execution, change Change[P]) (stored storedPlan[P], known *facts.Facts, err error) {
	ctx, stop := x.Task.Cancelling(ctx)
	defer stop()
	var overlapped bool
	var cluster string
	var beside safe.Group
	beside.Go(func() (err error) {
		overlapped, err = x.AwaitTurn(ctx)
		return err
	})
	beside.Go(func() error {
		cluster = x.Client.Identity(ctx)
		return nil
	})
	stored, known, err = solve(ctx, x, change)
	if err := beside.Wait(); err != nil {
		return stored, nil, err
	}
	if overlapped {
		stored, known, err = solve(ctx, x, change)
	}
	if known != nil {
		x.Task.SaveVersions(known.Corrections()...)
	}
	stored.Cluster = cluster
	x.Task.Advance()
	return stored, known, err
}

func solve[P any](ctx context.Context, x *Execution, change Change[P]) (storedPlan[P], *facts.Facts, error) {
	g, err := x.Look()
	if err != nil {
		return storedPlan[P]{}, nil, err
	}
	stored, err := facts.Solve(ctx, g, func(known *facts.Facts) (storedPlan[P], error) {
		plan, pins, err := change.Plan(known)
		return storedPlan[P]{Plan: plan, Pins: pins}, err
	})
	stored.Pins = distinct(stored.Pins)
	return stored, g.Facts, err
}

// recheck refuses a stored plan that was made for another cluster, or whose
// config is no longer what it bound.
func recheck[P any](ctx context.Context, x *Execution, change Change[P], stored storedPlan[P]) (*facts.Facts, error) {
	// A cancelled task goes on as far as finding out what it has written.
	if _, err := x.AwaitTurn(ctx); err != nil && x.Task.Cancelled() == nil {
		return nil, err
	}
	if stored.Cluster != "" && cmp.Or(x.Client.Identity(ctx), stored.Cluster) != stored.Cluster {
		return nil, fault.New(fault.Conflict, "the task was interrupted, and account %s now leads to another cluster than the one that it began on; "+
			"check what it wrote there, and run it again", x.Account.Name)
	}
	g, err := x.Look()
	if err != nil {
		return nil, err
	}
	return facts.Solve(ctx, g, func(known *facts.Facts) (*facts.Facts, error) {
		err := checkPins(known, stored.Pins)
		if change.Recheck != nil {
			err = cmp.Or(change.Recheck(stored.Plan, known), err)
		}
		return known, err
	})
}

// commit stores the plan with its pins, and then stops any cleanup of what they hold.
func commit[P any](ctx context.Context, x *Execution, change Change[P], stored storedPlan[P], resuming bool, states []*state) error {
	if !resuming {
		if err := x.Task.SavePlan(ctx, stored, stored.Pins); err != nil {
			return err
		}
	}
	if err := x.stopDeletes(ctx, stored.Pins, states); err != nil || change.Commit == nil {
		return err
	}
	return change.Commit(ctx, stored.Plan)
}

// Do carries out steps that need no stored plan, because finding them again has
// no second effect. It rehearses nothing. Known may save it their first reads.
func (x *Execution) Do(ctx context.Context, steps []Step, known *facts.Facts) ([]Result, error) {
	states := x.prepare(steps, known)
	err := x.performAll(ctx, states, func(int, []*Result) error { return nil })
	return resultsOf(states), err
}

// prepare makes a state for each step, with its object if that has been read.
func (x *Execution) prepare(steps []Step, known *facts.Facts) []*state {
	states := make([]*state, len(steps))
	for i, step := range steps {
		live, read := known.Objects.Peek(step.Target)
		// A list of names may have shown it absent. If that was behind, the create fails.
		states[i] = &state{Result: Result{Step: step, Before: live}, read: read || step.New}
	}
	return states
}

// carryOut decides every step, rehearses while commit runs, and then writes.
func (x *Execution) carryOut(ctx context.Context, states []*state, commit func() error, endOfWave waveEnding) error {
	if err := x.decideAll(ctx, states); err != nil {
		return err
	}
	if err := x.Task.Cancelled(); err != nil {
		return err
	}
	var committing safe.Group
	committing.Go(commit)
	refusal := x.rehearseAll(ctx, states)
	if err := cmp.Or(committing.Wait(), refusal); err != nil {
		return err
	}
	err := x.performAll(ctx, states, endOfWave)
	for _, s := range states {
		if s.Done() && s.Outcome != apiv1.Unchanged {
			x.written[s.Target] = s.Outcome
		}
	}
	return err
}

// Key names an object for the order between tasks. It leaves out a kind's
// group and case, since a request may too.
func Key(ref manifest.Ref) string {
	kind, _, _ := strings.Cut(strings.ToLower(string(ref.Kind)), ".")
	return kind + " " + ref.Namespace + "/" + ref.Name
}
