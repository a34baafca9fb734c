package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/internal/testing/bench/fleetsim"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
)

// fleetOptions are the flags of the fleet suite.
type fleetOptions struct {
	clusters, applications, replicas int
	quiet                            time.Duration
	sqlite                           bool
}

func (o fleetOptions) check() error {
	if o.clusters < 20 || o.applications <= fleetsim.Everywhere || o.replicas < 1 || o.quiet < time.Minute {
		return errors.New("the least are 20 for --clusters, 11 for --applications, 1 for --replicas and 1m for --quiet")
	}
	return nil
}

// fleet is one run of the fleet suite.
type fleet struct {
	*bench
	shape   fleetsim.Shape
	sim     *simulator
	fiatURL string
	// mysql is the server's process id, or 0 on SQLite.
	mysql int
	// abort ends the run, from any goroutine.
	abort context.CancelCauseFunc
}

// measureFleet observes synthetic clusters, and one real one for deploys, first with one replica and then with several.
func (b *bench) measureFleet(ctx context.Context) (err error) {
	if runtime.GOOS != "linux" {
		return errors.New("it reads memory and CPU from /proc, and so needs Linux")
	}
	o := b.fleetOptions
	f := &fleet{bench: b, shape: fleetsim.Shape{
		Clusters: o.clusters, Applications: o.applications, Slow: max(o.clusters/100, 1), Flapping: max(o.clusters/200, 1), Dead: max(o.clusters/200, 1),
	}}
	ctx, f.abort = context.WithCancelCause(ctx)
	defer func() {
		if cause := context.Cause(ctx); cause != nil {
			err = cause
		}
		f.abort(nil)
	}()
	if f.sim, err = startSimulator(ctx, f.shape); err != nil {
		return err
	}
	defer f.sim.stop()
	fiat := httptest.NewServer(http.HandlerFunc(f.authorize))
	defer fiat.Close()
	f.fiatURL = fiat.URL
	engine := "SQLite"
	if !o.sqlite {
		engine = "MySQL"
		if f.mysql, err = b.mysqlProcess(ctx); err != nil {
			return err
		}
	}
	fmt.Printf("%d clusters of %d applications (%d slow, %d flapping, %d dead), on %s, under a cap of %d MiB\n",
		o.clusters, o.applications, f.shape.Slow, f.shape.Flapping, f.shape.Dead, engine, b.memoryCap)

	alone, err := f.oneReplica(ctx)
	if err != nil || o.replicas == 1 || o.sqlite {
		return err
	}
	return f.severalReplicas(ctx, alone)
}

// The users who may see no task. Any other may see everything.
const userWithNoAccount, userWithNoApplication = "no-account", "no-application"

// authorize stands in for Fiat's GET /authorize/{user}.
func (f *fleet) authorize(w http.ResponseWriter, r *http.Request) {
	user := strings.TrimPrefix(r.URL.Path, "/authorize/")
	accounts := []object{}
	if user != userWithNoAccount {
		for _, c := range f.contexts() {
			accounts = append(accounts, object{"name": c.Name, "authorizations": []string{"READ", "WRITE"}})
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(manifest.Encode(object{
		"name": user, "accounts": accounts, "applications": []object{}, "allowAccessToUnknownApplications": user != userWithNoApplication,
	}))
}

func (f *fleet) contexts() []testbed.Context {
	return append([]testbed.Context{{Name: "bench", Config: f.cluster}}, f.sim.contexts...)
}

// replica is a service under the memory cap, which Gate polls.
type replica struct {
	*driver
	// stop may be called more than once.
	stop func()
}

func (f *fleet) setup(database string) setup {
	return setup{
		database: database, contexts: f.contexts(), config: fmt.Sprintf("services.fiat: {enabled: true, baseUrl: %q}\n", f.fiatURL),
		env: []string{fmt.Sprintf("GOMEMLIMIT=%dMiB", f.softLimit())},
	}
}

func (f *fleet) startReplica(ctx context.Context, database string) (*replica, error) {
	d, err := f.startOurs(ctx, f.setup(database))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var beside sync.WaitGroup
	beside.Go(func() { f.pollAsGate(ctx, d) })
	beside.Go(func() {
		for poll.Sleep(ctx, 100*time.Millisecond) == nil {
			if d.process.memory().peak > float64(f.memoryCap) {
				f.abort(fmt.Errorf("the service passed the memory cap of %d MiB, and was killed", f.memoryCap))
			}
		}
	})
	return &replica{d.as("operator"), sync.OnceFunc(func() {
		cancel()
		beside.Wait()
		d.stop()
	})}, nil
}

// as returns a driver whose requests name a user.
func (d driver) as(user string) *driver {
	d.user = user
	return &d
}

// pollAsGate accepts a 503, which is the answer until some cluster has been read.
func (f *fleet) pollAsGate(ctx context.Context, d *driver) {
	for next := time.Now(); poll.Sleep(ctx, time.Until(next)) == nil; next = next.Add(30 * time.Second) {
		for _, path := range []string{"/applications?restricted=false&expand=true", "/credentials?expand=true"} {
			if err := d.get(ctx, path); err != nil && ctx.Err() == nil && statusOf(err) != http.StatusServiceUnavailable {
				f.abort(fmt.Errorf("poll as Gate does: %w", err))
			}
		}
	}
}

// reading is what has been used up to a moment, or between two.
type reading struct {
	at                         time.Time
	took                       time.Duration
	service, database, cluster time.Duration
	calls, bytes               int64
}

func (f *fleet) read(replicas ...*replica) (reading, error) {
	counts, err := f.sim.counts()
	r := reading{at: time.Now(), calls: counts.Calls, bytes: counts.Bytes, cluster: cpuOfProcess(f.sim.cmd.Process.Pid)}
	if f.mysql != 0 {
		r.database = cpuOfProcess(f.mysql)
	}
	for _, each := range replicas {
		r.service += each.process.cpu()
	}
	return r, err
}

// during returns what was used while some work was done.
func (f *fleet) during(do func() error, replicas ...*replica) (reading, error) {
	before, err := f.read(replicas...)
	if err != nil {
		return before, err
	}
	if err := do(); err != nil {
		return before, err
	}
	after, err := f.read(replicas...)
	return reading{
		took: after.at.Sub(before.at), service: after.service - before.service, database: after.database - before.database,
		cluster: after.cluster - before.cluster, calls: after.calls - before.calls, bytes: after.bytes - before.bytes,
	}, err
}

func (r reading) String() string {
	return fmt.Sprintf("%.1f s; %d calls, %.0f MB; CPU s: service %.1f, MySQL %.1f, clusters %.1f",
		r.took.Seconds(), r.calls, float64(r.bytes)/1e6, r.service.Seconds(), r.database.Seconds(), r.cluster.Seconds())
}

// heading starts a part of the report. Other work on the machine stretches the times, so it shows the load.
func heading(title string) {
	averages, _ := os.ReadFile("/proc/loadavg")
	load, _, _ := strings.Cut(string(averages), " ")
	fmt.Printf("%s (load %s)\n", title, load)
}

// note prints a figure that has no aim.
func note(what string, figure any) { fmt.Printf("  %-50s %v\n", what, figure) }

// until asks again after each pause, for half an hour at most.
func until(ctx context.Context, what string, pause time.Duration, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Minute)
	defer cancel()
	if err := poll.Until(ctx, poll.Backoff{First: pause, Longest: pause}, done); err != nil {
		return fmt.Errorf("wait for %s: %w", what, err)
	}
	return nil
}
