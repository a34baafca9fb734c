package catalog

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/kube"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/task"
)

// ErrStale is what carrying out a plan fails with when the cluster is no longer
// as the plan assumed, and a new plan would do better.
var ErrStale = errors.New("the cluster has changed since the plan was made")

// maxPlans is far above what contention needs, since some task wins each round.
const maxPlans = 200

type pinnedPlan[P any] struct {
	Plan P           `json:"plan"`
	Pins []store.Pin `json:"pins"`
}

// Execute makes a plan, or takes the one that an earlier attempt stored, and
// carries it out. By then the plan is committed and no cleanup can delete what
// it pins. If another task got in the way, it plans again from a fresh view.
func Execute[P any](ctx context.Context, c *Catalog, run *task.Run, acct *account.Account,
	makePlan func(*View) (P, []store.Pin, error), carryOut func(*View, P) error,
) error {
	var p pinnedPlan[P]
	planned, err := run.LoadPlan(&p)
	if err != nil {
		return err
	}
	learned := lessons{taskID: run.TaskID}
	try := func() error {
		view, err := c.view(acct, learned)
		if err != nil {
			return err
		}
		if !planned {
			p.Plan, p.Pins, err = makePlan(view)
			run.SaveVersions(view.News()...)
			if err != nil {
				return err
			}
			p.Pins = distinct(p.Pins)
			if err := run.SavePlan(ctx, p, p.Pins); err != nil {
				return err
			}
		}
		var uids []string
		for _, pin := range p.Pins {
			if pin.UID != "" {
				uids = append(uids, pin.UID)
			}
		}
		if err := view.Rescue(ctx, uids...); err != nil {
			learned.doomed = view.doomed
			return err
		}
		err = carryOut(view, p.Plan)
		learned.doomed, learned.thorough = view.doomed, true
		return err
	}
	for plans := 1; ; plans++ {
		err := try()
		if !errors.Is(err, ErrStale) && !errors.Is(err, store.ErrReserved) {
			return err
		}
		if plans == maxPlans {
			return fmt.Errorf("gave up after %d plans: %w", plans, err)
		}
		planned = false
		if err := kube.Sleep(ctx, rand.N(time.Duration(min(plans, 20))*10*time.Millisecond)); err != nil {
			return err
		}
	}
}

// Rescue stops any cleanup of objects that the task has pinned. It fails with
// ErrStale if it is too late for one.
func (v *View) Rescue(ctx context.Context, uids ...string) error {
	doomed, err := v.store.Rescue(ctx, uids)
	if err != nil || len(doomed) == 0 {
		return err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.doomed = append(v.doomed, doomed...)
	return fmt.Errorf("a cleanup is deleting a version: %w", ErrStale)
}

// distinct keeps the first pin of each object.
func distinct(pins []store.Pin) (unique []store.Pin) {
	seen := map[store.Pin]bool{}
	for _, pin := range pins {
		if key := (store.Pin{Namespace: pin.Namespace, Kind: pin.Kind, Name: pin.Name}); !seen[key] {
			seen[key] = true
			unique = append(unique, pin)
		}
	}
	return unique
}
