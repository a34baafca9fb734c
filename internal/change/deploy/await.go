package deploy

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/change/execute"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/health"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/safe"
	"github.com/clouddriver/clouddriver/internal/task"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Watcher reads what a wait for stability needs beside the object itself.
type Watcher interface {
	Status(ctx context.Context, client *kube.Client, obj *manifest.Object) (health.Status, error)
	// Troubles says what is wrong with an object's pods.
	Troubles(ctx context.Context, acct *account.Account, obj *manifest.Object) []string
}

// awaited is a step whose object is to become stable.
type awaited struct {
	*step
	*execute.Result
}

// awaitAll returns once every object is stable, and every Job done. The first
// failure ends the wait, and is left in its step's result.
func (d *deployment) awaitAll(ctx context.Context, x *execute.Execution, all []awaited) error {
	var pending []awaited
	var steps []*step
	for _, a := range all {
		_, _, _, borrows := health.WorkloadRef(a.Object)
		a.settled = a.Object != nil && !borrows && d.sighting(a.step, a.Object, d.Health.Of(a.Object, nil)).Health == apiv1.HealthStable
		if !a.settled {
			pending = append(pending, a)
			steps = append(steps, a.step)
		}
	}
	if len(pending) == 0 {
		return nil
	}
	defer x.Outdate()
	return x.Task.Wait(ctx, namesOf(steps)+" to be stable", func(ctx context.Context) error {
		group, waiting := safe.WithContext(ctx)
		group.SetLimit(4 * kube.Parallelism)
		for _, a := range pending {
			group.Go(func() error {
				err := d.await(waiting, x, a)
				a.settled = err == nil
				if err != nil && (waiting.Err() == nil || ctx.Err() != nil) {
					a.Err = d.explain(ctx, a, err)
					return a.Err
				}
				return nil
			})
		}
		return group.Wait()
	})
}

// sighting is revision.NewSighting, except that a hook's Pod is not stable until it has ended.
func (d *deployment) sighting(s *step, obj *manifest.Object, status health.Status) *revision.Sighting {
	if s.kind() == manifest.Pod && s.runsToEnd() && manifest.String(obj.Object, "status", "phase") != "Succeeded" {
		status.Stable = health.Condition{Message: "Waiting for the pod to end"}
	}
	return revision.NewSighting(obj, status)
}

func (d *deployment) await(ctx context.Context, x *execute.Execution, a awaited) error {
	// A Job may be gone by the time that another attempt looks.
	finished := "finished " + a.step.Target.String()
	if a.runsToEnd() {
		if mark, err := x.Task.Marked(finished); err != nil || mark.Done && a.Object == nil {
			return err
		}
	}
	if a.Object == nil {
		return fault.New(fault.Conflict, "outcome unknown: it was removed before it was seen to finish; check before running it again")
	}
	first := d.sighting(a.step, a.Object, health.Status{})
	for {
		status, err := d.Watcher.Status(ctx, d.client, a.Object)
		if err != nil {
			return err
		}
		switch now := d.sighting(a.step, a.Object, status); {
		case now.UID != first.UID || !now.Shows(first) && x.Task.Precedes(manifest.TaskIn(a.Object, manifest.ChangedBy)):
			return fault.New(fault.Conflict, "superseded: something else has replaced it")
		case now.Health == apiv1.HealthFailed:
			a.failed = true
			return fault.New(fault.Conflict, "it failed: %s", now.Message)
		case now.Health == apiv1.HealthStable && a.runsToEnd():
			return x.Task.Done(ctx, finished)
		case now.Health == apiv1.HealthStable:
			return nil
		}
		// A later deploy may pass a wait, but not a migration that is under way.
		if ready, _ := manifest.Int(a.Object.Object, "status", "ready"); a.runsToEnd() && ready > 0 {
			x.Task.Advance()
		}
		if err := d.followOnce(ctx, a); err != nil {
			return err
		}
	}
}

// followOnce waits for a moment, or until the object changes. A watch comes first,
// because only that shows how a Job ended which then removed itself.
func (d *deployment) followOnce(ctx context.Context, a awaited) error {
	const moment = time.Second
	follow := func() *manifest.Object {
		briefly, cancel := context.WithTimeout(ctx, moment)
		defer cancel()
		changed := d.client.Follow(briefly, a.step.Target, a.Object.GetResourceVersion(), func(*manifest.Object) bool { return true })
		if changed == nil {
			// The account may not watch.
			<-briefly.Done()
		}
		return changed
	}
	changed := follow()
	if changed == nil {
		var err error
		if changed, err = d.client.Get(ctx, a.step.Target); err != nil {
			return err
		}
	}
	if changed == nil {
		changed = follow()
	}
	if changed == nil {
		return cmp.Or(context.Cause(ctx), fault.New(fault.Conflict, "it was deleted before it was seen stable"))
	}
	a.Object = changed
	return nil
}

// explain names the object, and adds what its pods have to say.
func (d *deployment) explain(ctx context.Context, a awaited, err error) error {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if a.Object != nil && !task.Interrupted(err) {
		if troubles := d.Watcher.Troubles(context.WithoutCancel(ctx), d.account, a.Object); len(troubles) > 0 {
			err = fmt.Errorf("%w (%s)", err, strings.Join(troubles, "; "))
		}
	}
	return fmt.Errorf("wait for %s: %w", a.step.Target, err)
}

// endOfWave waits for a wave that has one after it, and for every hook.
func (d *deployment) endOfWave(x *execute.Execution) func(context.Context, *plan, int, []*execute.Result) error {
	return func(ctx context.Context, p *plan, first int, results []*execute.Result) error {
		last := first+len(results) == len(p.Steps)
		var all []awaited
		for i, r := range results {
			if s := p.Steps[first+i]; !last || s.Hook != nil {
				all = append(all, awaited{s, r})
			}
		}
		if err := d.awaitAll(ctx, x, all); err != nil {
			return err
		}
		if !last {
			x.Task.Log("Wave %s is done", p.waveName(p.Steps[first]))
		}
		return nil
	}
}
