package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// restore is a backup that is taken amid the work, and loaded a little later.
type restore struct {
	*director
	random *rand.Rand

	backup *testbed.Backup
	// unfinished are the ids of the tasks that the backup will run again.
	unfinished []string
}

// takeBackup tries until it has one that holds an unfinished task. It gives up
// if the round's operations end first, which the report then shows.
func (r *restore) takeBackup(ctx context.Context, _ *testbed.Replica) (err error) {
	r.backedUp.Store(true)
	for try := 0; try < 20 && len(r.unfinished) == 0; try++ {
		if r.backup, err = r.sql.Backup(ctx, r.database); err != nil {
			return err
		}
		ids := r.backup.Column("cd_tasks", "id")
		for i, state := range r.backup.Column("cd_tasks", "state") {
			if state != string(apiv1.TaskSucceeded) && state != string(apiv1.TaskFailed) {
				r.unfinished = append(r.unfinished, ids[i])
			}
		}
	}
	return nil
}

// finish restores the backup, and looks at what its tasks do when they run again.
//
// Every operation ends first. A caller that asked again after the restore would
// find its request id forgotten, and nothing is promised for that.
func (r *restore) finish(ctx context.Context) error {
	defer r.backedUp.Store(false)
	r.awaitOlderThan(ctx, 0)
	for _, step := range []func(context.Context) error{r.moveOn, r.load, r.reindex, r.awaitRepeats, r.checkWorkloads} {
		if err := step(ctx); err != nil {
			return fmt.Errorf("restore a backup: %w", err)
		}
	}
	return nil
}

// moveOn has about half of the pipelines deploy and clean up once more, so that
// the backup's tasks and versions are out of date.
func (r *restore) moveOn(ctx context.Context) error {
	var group errgroup.Group
	for _, p := range r.pipelines {
		if r.random.IntN(2) == 0 {
			continue
		}
		id := fmt.Sprintf("after-backup-%08x", r.random.Uint32())
		random := rand.New(rand.NewPCG(r.seed, r.random.Uint64()))
		group.Go(func() error {
			err := stage{p, id, random}.deploy(ctx)
			if err == nil && p.deployed != nil {
				stage{p, id + "-cleanup", random}.cleanUp(ctx)
			}
			return err
		})
	}
	return group.Wait()
}

func (r *restore) load(ctx context.Context) error {
	for _, replica := range r.replicas {
		if err := shutDown(replica); err != nil {
			return err
		}
	}
	if err := r.sql.Restore(ctx, r.backup); err != nil {
		return err
	}
	var starting errgroup.Group
	for _, replica := range r.replicas {
		starting.Go(func() error { return replica.Start(ctx) })
	}
	return starting.Wait()
}

// reindex is the operator's last step after a restore.
func (r *restore) reindex(ctx context.Context) error {
	var group errgroup.Group
	for _, account := range slices.Concat(accounts[0][:], accounts[1][:]) {
		group.Go(func() error { return r.reindexAccount(ctx, account) })
	}
	return group.Wait()
}

// reindexAccount tries again after a failure, since a reindex is right to fail
// while it cannot see the whole cluster.
func (r *restore) reindexAccount(ctx context.Context, account string) error {
	ctx, cancel := patiently(ctx)
	defer cancel()
	for {
		var started apiv1.Task
		path := "/v1/accounts/" + account + "/reindex?wait=0s&clientRequestId=" + uuid.NewString()
		if err := r.call(ctx, 0, http.MethodPost, path, nil, &started); err != nil {
			return err
		}
		task, err := r.follow(ctx, started.ID)
		if err != nil || !task.Status.Failed {
			return err
		}
		if err := poll.Sleep(ctx, 200*time.Millisecond); err != nil {
			return errors.Join(err, errors.New(task.Status.Status))
		}
	}
}

// awaitRepeats lets a task end as it likes, since it had its effect the first
// time. The clusters show whether it had a second one.
func (r *restore) awaitRepeats(ctx context.Context) error {
	for _, id := range r.unfinished {
		task, err := r.follow(ctx, id)
		switch {
		case err != nil:
			r.found.add(lost, "task %s of the backup: %v", id, err)
		case task.Status.Failed:
			r.repeated.add(ending("failed: " + task.Status.Status))
		default:
			r.repeated.add(ending(""))
		}
	}
	return nil
}

// checkWorkloads finds the Deployments that the restore has changed. Every
// request had ended before it, so none should have.
func (r *restore) checkWorkloads(ctx context.Context) error {
	for _, p := range r.pipelines {
		before, writer := p.current, p.lastWriter
		if before == nil {
			continue
		}
		// The previous revision is known only if nothing has changed.
		previous := p.previous
		p.current, p.previous = nil, nil
		if err := p.settle(ctx); err != nil {
			return err
		}
		if reflect.DeepEqual(p.current, before) {
			p.previous = previous
			continue
		}
		undo := slices.IndexFunc(p.undos, func(id string) bool { return slices.Contains(r.unfinished, id) })
		if undo >= 0 && p.lastWriter == writer {
			r.found.add(duplicate, "task %s undid %s again after a restore", p.undos[undo], p.workload())
		} else {
			r.found.addOlderWon(p.workload(), p.lastWriter)
		}
	}
	return nil
}
