package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/testing/bench/fleetsim"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// One application that runs in every cluster, and one from the pool, which runs in the first and in some others.
var commonApplication, pooledApplication = fleetsim.Name(0), fleetsim.Name(fleetsim.Everywhere)

// price is the median of some requests, in milliseconds. CPU is the service's and MySQL's together.
type price struct{ took, cpu float64 }

func (p price) String() string { return fmt.Sprintf("%.1f ms of CPU, in %.0f ms", p.cpu, p.took) }

func (f *fleet) priceOf(r *replica, rounds int, do func() error) (price, error) {
	var took, cpu []float64
	for range rounds {
		used, err := f.during(do, r)
		if err != nil {
			return price{}, err
		}
		took = append(took, milliseconds(used.took))
		cpu = append(cpu, milliseconds(used.service+used.database))
	}
	return price{median(took), median(cpu)}, nil
}

// holds reports whether the answer to a GET has some text in it.
func (d *driver) holds(ctx context.Context, path, text string) (bool, error) {
	reply, err := d.call(ctx, http.MethodGet, path, nil)
	return bytes.Contains(reply, []byte(text)), err
}

// questions are those that the index answers.
func (f *fleet) questions(ctx context.Context, r *replica) error {
	heading("Questions about the whole fleet")
	for _, q := range []struct {
		path, text string
		hasAim     bool
	}{
		{"/v1/inventory?application=" + commonApplication, "registry.fleet.test", true},
		{"/v1/inventory?pageSize=1000&application=" + commonApplication, "registry.fleet.test", true},
		{"/v1/drift?application=" + commonApplication, `"differences"`, true},
		{"/v1/inventory?pageSize=1", commonApplication, false},
		{"/v1/drift", `"differences"`, false},
		{"/search?type=serverGroups&q=" + pooledApplication, "replicaSet " + pooledApplication, false},
		{"/ui", commonApplication, false},
		{"/applications?restricted=false&expand=true", commonApplication, false},
		{"/credentials?expand=true", "team-0", false},
	} {
		rounds := 3
		if q.hasAim {
			rounds = 9
		}
		cost, err := f.priceOf(r, rounds, func() error {
			found, err := r.holds(ctx, q.path, q.text)
			if err == nil && !found {
				return fmt.Errorf("the answer to %s lacks %s", q.path, q.text)
			}
			return err
		})
		switch {
		case err != nil:
			return err
		case q.hasAim:
			f.judge(q.path, cost.String(), "100 ms of CPU", cost.cpu <= 100)
		default:
			note(q.path, cost)
		}
	}
	var inventory apiv1.List[apiv1.Workload]
	if err := r.getJSON(ctx, "/v1/inventory?pageSize=1000&application="+commonApplication, &inventory); err != nil {
		return err
	}
	if want := min(f.answering(), 1000); len(inventory.Items) != want || len(inventory.Unreachable) < f.shape.Dead {
		return fmt.Errorf("the inventory has %d workloads and %d unreachable accounts, and should have %d and at least %d",
			len(inventory.Items), len(inventory.Unreachable), want, f.shape.Dead)
	}
	return f.judgePeak("Peak memory, with these questions", r, 512)
}

// pollAsDeck makes the requests of an open Clusters screen, all at once.
func (d *driver) pollAsDeck(ctx context.Context, application string) error {
	screens := []string{"serverGroups", "serverGroupManagers", "loadBalancers", "clusters"}
	return atOnce(len(screens), func(i int) error { return d.get(ctx, "/applications/"+application+"/"+screens[i]) })
}

// changes times rollouts in one cluster, from the change to the first answer that shows it.
func (f *fleet) changes(ctx context.Context, r *replica) error {
	heading("A change in a cluster")
	if err := r.pollAsDeck(ctx, pooledApplication); err != nil {
		return err
	}
	account := f.sim.contexts[0].Name
	for _, view := range []struct {
		name string
		aim  time.Duration
		// shows gives a path, and the text that its answer must come to hold.
		shows func(fleetsim.Rollout) (path, text string)
	}{
		{"In the inventory", 10 * time.Second, func(to fleetsim.Rollout) (string, string) {
			return "/v1/inventory?account=" + account + "&application=" + pooledApplication, to.Image
		}},
		{"In a search", 10 * time.Second, func(to fleetsim.Rollout) (string, string) {
			return "/search?type=serverGroups&q=" + to.ReplicaSet, "replicaSet " + to.ReplicaSet
		}},
		{"On an open Deck screen", time.Second, func(to fleetsim.Rollout) (string, string) {
			return "/applications/" + pooledApplication + "/serverGroups", to.ReplicaSet
		}},
	} {
		var delays []float64
		for range 5 {
			changed := time.Now()
			rollout, err := f.sim.rollOut(Place{0, fleetsim.Everywhere})
			if err != nil {
				return err
			}
			path, text := view.shows(rollout)
			if err := until(ctx, text+" in "+path, 20*time.Millisecond, func() (bool, error) { return r.holds(ctx, path, text) }); err != nil {
				return err
			}
			delays = append(delays, time.Since(changed).Seconds())
		}
		slowest := slices.Max(delays)
		figure := fmt.Sprintf("%.2f s, and at worst %.2f", median(delays), slowest)
		f.judge(view.name, figure, fmt.Sprint("within ", view.aim), slowest <= view.aim.Seconds())
	}
	return nil
}

// history adds finished tasks to the replica's database, for the fleet's accounts and applications.
func (f *fleet) history(ctx context.Context, r *replica) (err error) {
	heading("With 1,000 finished tasks, and with 100,000")
	db, err := openTables(r.process.database)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	seesNone := func(user string) func() error {
		return func() error {
			var tasks apiv1.List[object]
			if err := r.as(user).getJSON(ctx, "/v1/tasks", &tasks); err != nil || len(tasks.Items) == 0 {
				return err
			}
			return fmt.Errorf("the user %s was shown %d tasks", user, len(tasks.Items))
		}
	}
	reads := []struct {
		name   string
		do     func() error
		prices []price
	}{
		{name: "A Deck poll", do: func() error { return errors.Join(r.get(ctx, "/applications"), r.pollAsDeck(ctx, pooledApplication)) }},
		{name: "/v1/tasks, by a user with no account", do: seesNone(userWithNoAccount)},
		{name: "/v1/tasks, by a user with no application", do: seesNone(userWithNoApplication)},
	}
	account := db.padded("site-", fmt.Sprint("n % ", f.shape.Clusters), 4)
	application := db.padded("shop", fmt.Sprintf("(n %s %d) %% %d", db.divide(), f.shape.Clusters, f.shape.Applications), 4)
	for _, span := range [][2]int{{0, 1000}, {1000, 100000}} {
		if err := db.addTasks(ctx, span[0], span[1], account, application); err != nil {
			return err
		}
		// MySQL goes on flushing for a moment, and would charge that to the reads.
		if err := poll.Sleep(ctx, 2*time.Second); err != nil {
			return err
		}
		for i := range reads {
			cost, err := f.priceOf(r, 7, reads[i].do)
			if err != nil {
				return err
			}
			reads[i].prices = append(reads[i].prices, cost)
		}
	}
	for _, read := range reads {
		// Twice, and 5 ms, leave room for noise. A read of the whole history takes a hundred times as long.
		few, many := read.prices[0].cpu, read.prices[1].cpu
		f.judge(read.name, fmt.Sprintf("%.1f and %.1f ms of CPU", few, many), "about the same", many <= 2*few+5)
	}
	return nil
}

// largeScreen opens the application that runs everywhere.
func (f *fleet) largeScreen(ctx context.Context, r *replica) error {
	const budget = 64 // MiB, the default of cache.heldBytes
	heading("Deck opens an application that runs everywhere")
	if err := f.judgePeak("Peak memory, before", r, 512); err != nil {
		return err
	}
	for _, what := range []string{"The first poll", "The next poll"} {
		used, err := f.during(func() error { return r.pollAsDeck(ctx, commonApplication) }, r)
		if err != nil {
			return err
		}
		note(what, used)
	}
	var groups []struct {
		Account   string
		Instances []struct{}
	}
	if err := r.getJSON(ctx, "/applications/"+commonApplication+"/serverGroups", &groups); err != nil {
		return err
	}
	pods, firstTroubled := 0, f.sim.contexts[f.shape.Healthy()].Name
	for _, group := range groups {
		if group.Account < firstTroubled {
			pods += len(group.Instances)
		}
	}
	want := f.shape.Healthy() * fleetsim.Pods
	f.judge("Pods shown, of the healthy clusters", fmt.Sprint(pods), fmt.Sprint(want), pods == want)
	held, err := r.metric(ctx, "clouddriver_cache_bytes")
	if err != nil {
		return err
	}
	f.judge("Held by the cache", fmt.Sprintf("%.1f MiB", held/(1<<20)), fmt.Sprintf("at most %d MiB", budget), held <= budget<<20)
	return f.judgePeak("Peak memory, with the screen open", r, 512+budget)
}
