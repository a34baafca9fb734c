package main

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clouddriver/clouddriver/internal/poll"
)

// observing is what it took to read the fleet, and then to keep up with it while nothing changed.
type observing struct{ cold, quiet reading }

// memoryAim is in MiB. It goes by the number of applications in the whole fleet.
func (f *fleet) memoryAim() float64 {
	if f.shape.Clusters*f.shape.Applications <= 300*50 {
		return 256
	}
	return 512
}

// judgePeak is for the time since the replica's start, or since the last call.
func (f *fleet) judgePeak(what string, r *replica, aim float64) error {
	m := r.process.memory()
	f.judge(what, fmt.Sprintf("%.0f MiB, and now %.0f", m.peak, m.now), fmt.Sprintf("at most %.0f MiB", aim), m.peak > 0 && m.peak <= aim)
	return r.process.forgetPeak()
}

func (f *fleet) oneReplica(ctx context.Context) (used observing, err error) {
	database := ""
	if f.fleetOptions.sqlite {
		database = "sqlite://" + filepath.Join(f.dir, "index.db")
	}
	heading("Gate's polling alone")
	r, err := f.startReplica(ctx, database)
	if err != nil {
		return used, err
	}
	defer r.stop()
	note("Ready", r.process.ready.Round(time.Millisecond))
	if used, err = f.observe(ctx, r); err != nil {
		return used, err
	}
	scale := float64(5*time.Minute) / float64(used.quiet.took)
	megabytes := scale * float64(used.quiet.bytes) / 1e6
	service, mysql := scale*used.quiet.service.Seconds(), scale*used.quiet.database.Seconds()
	f.judge("Quiet, for 5 minutes: from the clusters", fmt.Sprintf("%.1f MB", megabytes), "at most 78 MB", megabytes <= 78)
	f.judge("Quiet, for 5 minutes: CPU", fmt.Sprintf("%.1f s, and %.1f of MySQL", service, mysql), "at most 4 s", service <= 4)
	if err := f.judgePeak("Peak memory, with the cold start", r, f.memoryAim()); err != nil {
		return used, err
	}
	for _, part := range []func(context.Context, *replica) error{f.questions, f.changes, f.deploys, f.history, f.largeScreen, f.newReplica} {
		if err := part(ctx, r); err != nil {
			return used, err
		}
	}
	return used, nil
}

// observe waits for replicas that have just started on an empty database to read the fleet, and then leaves it quiet.
func (f *fleet) observe(ctx context.Context, replicas ...*replica) (used observing, err error) {
	if used.cold, err = f.during(func() error { return f.awaitIndex(ctx, replicas) }, replicas...); err != nil {
		return used, err
	}
	note("Cold start", used.cold)
	used.quiet, err = f.during(func() error { return poll.Sleep(ctx, f.fleetOptions.quiet) }, replicas...)
	note("Quiet", used.quiet)
	return used, err
}

// awaitIndex asks the clusters first, so that its own questions add little to a cold start.
func (f *fleet) awaitIndex(ctx context.Context, replicas []*replica) error {
	return until(ctx, "every cluster to be read", time.Second, func() (bool, error) {
		counts, err := f.sim.counts()
		if err != nil || counts.DeploymentWatches < int64(f.shape.Healthy()) {
			return false, err
		}
		return f.hasWholeList(ctx, replicas[0].driver)
	})
}

// hasWholeList asks as Fiat does, and looks for every application of every cluster that is not dead.
func (f *fleet) hasWholeList(ctx context.Context, d *driver) (bool, error) {
	var applications []struct {
		ClusterNames map[string][]string
	}
	err := d.as("").getJSON(ctx, "/applications?restricted=false&expand=true", &applications)
	if err == nil {
		err = d.as("").get(ctx, "/applications?restricted=false&expand=false")
	}
	if statusOf(err) == http.StatusServiceUnavailable {
		return false, nil
	}
	places := 0
	for _, application := range applications {
		delete(application.ClusterNames, "bench")
		places += len(application.ClusterNames)
	}
	return places == f.answering()*f.shape.Applications, err
}

// answering returns how many clusters are not dead.
func (f *fleet) answering() int { return f.shape.Clusters - f.shape.Dead }

// newReplica comes last, since the newcomer starts to take accounts over.
func (f *fleet) newReplica(ctx context.Context, first *replica) error {
	heading("A replica that has just started")
	if f.fleetOptions.sqlite {
		// A file has one replica at a time.
		first.stop()
	}
	r, err := f.startReplica(ctx, first.process.database)
	if err != nil {
		return err
	}
	defer r.stop()
	listening := time.Now()
	err = until(ctx, "a whole list of applications", 50*time.Millisecond, func() (bool, error) { return f.hasWholeList(ctx, r.driver) })
	if err != nil {
		return err
	}
	took := r.process.ready + time.Since(listening)
	figure := fmt.Sprintf("%.2f s (%.2f CPU s)", took.Seconds(), r.process.cpu().Seconds())
	f.judge("From its launch to Gate's and Fiat's whole lists", figure, "within 2 s", took <= 2*time.Second)
	return nil
}

// severalReplicas repeats the cold start and the quiet period. Gate polls each of them as often as it did the one.
func (f *fleet) severalReplicas(ctx context.Context, alone observing) error {
	heading(fmt.Sprintf("%d replicas", f.fleetOptions.replicas))
	database, err := f.sql.CreateDatabase(ctx)
	if err != nil {
		return err
	}
	replicas := make([]*replica, f.fleetOptions.replicas)
	err = atOnce(len(replicas), func(i int) (err error) {
		replicas[i], err = f.startReplica(ctx, database)
		return err
	})
	for _, r := range replicas {
		if r != nil {
			defer r.stop()
		}
	}
	if err != nil {
		return err
	}
	together, err := f.observe(ctx, replicas...)
	if err != nil {
		return err
	}
	judgeCalls := func(what string, calls, base int64) {
		ratio := float64(calls) / float64(base)
		f.judge(what, fmt.Sprintf("%.2f times one replica's", ratio), "at most 1.2 times", ratio <= 1.2)
	}
	judgeCalls("Cluster calls, in the cold start", together.cold.calls, alone.cold.calls)
	judgeCalls("Cluster calls, while quiet", together.quiet.calls, alone.quiet.calls)
	return f.judgeShares(ctx, replicas)
}

func (f *fleet) judgeShares(ctx context.Context, replicas []*replica) error {
	var held []float64
	var memory []string
	for _, r := range replicas {
		accounts, err := r.metric(ctx, "clouddriver_observed_accounts")
		if err != nil {
			return err
		}
		held = append(held, accounts)
		m := r.process.memory()
		memory = append(memory, fmt.Sprintf("%.0f MiB, and now %.0f", m.peak, m.now))
	}
	share := float64(len(f.contexts())) / float64(len(replicas))
	margin := max(share/10, 1)
	even := slices.Min(held) >= share-margin && slices.Max(held) <= share+margin
	f.judge("Accounts that each observes", fmt.Sprint(held), fmt.Sprintf("%.0f, within a tenth", share), even)
	note("Peak memory of each", strings.Join(memory, "; "))
	return nil
}

// deploys go to the one real cluster.
func (f *fleet) deploys(ctx context.Context, r *replica) error {
	alone := f.setup("")
	alone.contexts = nil
	if f.fleetOptions.sqlite {
		alone.database = "sqlite://" + filepath.Join(f.dir, "alone.db")
	}
	d, err := f.startOurs(ctx, alone)
	if err != nil {
		return err
	}
	defer d.stop()
	return race(ctx, "Small deploy", f.rounds/2, settle, d.as(r.user).smallDeploy("1 account"), r.smallDeploy("beside the fleet"))
}
