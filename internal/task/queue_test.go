package task_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/metrics"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/internal/task"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

func TestMain(m *testing.M) {
	code := testbed.Run(m)
	if err := goleak.Find(); err != nil && code == 0 {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// work stands for every operation. A request is the words that it is given, one
// for each operation.
type work func(ctx context.Context, run *task.Run, word string) (*spinnaker.Result, error)

type replica struct {
	*task.Queue
	t *testing.T
	// stop returns once the queue has drained.
	stop func()
}

// onEachDatabase runs test beside the others, on SQLite and on MySQL.
func onEachDatabase(t *testing.T, test func(t *testing.T, url string)) {
	t.Parallel()
	testbed.Databases(t, test)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start runs a queue whose leases never lapse, unless adjust says otherwise.
func start(t *testing.T, url string, do work, adjust ...func(*task.Options)) *replica {
	t.Helper()
	log := slog.New(slog.DiscardHandler)
	db, err := store.Open(t.Context(), store.Options{URL: url, Log: log})
	must(t, err)
	defaults := config.Default().Service
	opts := task.Options{Store: db, Owner: "test", Tasks: defaults.Tasks, Limits: defaults.Limits, Metrics: metrics.New(apiv1.Build{}), Log: log}
	opts.Tasks.Lease, opts.Tasks.Drain = config.Duration(time.Hour), config.Duration(time.Millisecond)
	opts.Knows = func(string) bool { return true }
	opts.Prepare = func(request []byte) (operations []task.Operation, _ error) {
		for word := range strings.FieldsSeq(string(request)) {
			operations = append(operations, task.Operation{Phase: "TEST", Do: func(ctx context.Context, run *task.Run) (*spinnaker.Result, error) {
				return do(ctx, run, word)
			}})
		}
		return operations, nil
	}
	for _, change := range adjust {
		change(&opts)
	}
	r := &replica{Queue: task.New(opts), t: t}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	r.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(func() {
		r.stop()
		must(t, db.Close())
	})
	return r
}

func shortLease(o *task.Options) { o.Tasks.Lease = config.Duration(time.Second) }

func (r *replica) try(account, requestID, request string) (string, error) {
	operations, _ := r.Prepare([]byte(request))
	return r.Submit(r.t.Context(), task.Submission{RequestID: requestID, Operation: "test", Account: account, Request: []byte(request), Operations: operations})
}

func (r *replica) submit(account, request string) string {
	r.t.Helper()
	id, err := r.try(account, "", request)
	must(r.t, err)
	return id
}

// await returns a task that must end in that state.
func (r *replica) await(id string, want apiv1.TaskState) *task.Record {
	r.t.Helper()
	record, err := r.Get(r.t.Context(), id, 2*time.Minute)
	must(r.t, err)
	if got := record.V1(); got.State != want {
		r.t.Fatalf("the task is %s, want %s: %s", got.State, want, got.Error)
	}
	return record
}

// results decodes the result objects of a task.
func (r *replica) results(record *task.Record) (results []spinnaker.Result) {
	r.t.Helper()
	text, err := r.Results(r.t.Context(), record)
	must(r.t, err)
	must(r.t, json.NewDecoder(text).Decode(&results))
	return results
}

// claim takes a task for a replica that does nothing with it.
func claim(t *testing.T, db *store.Store, id string, lease time.Duration) store.Lease {
	t.Helper()
	candidates, err := db.Candidates(t.Context())
	must(t, err)
	at := slices.IndexFunc(candidates, func(c store.Candidate) bool { return c.ID == id })
	if at < 0 {
		t.Fatalf("task %s cannot be claimed", id)
	}
	l, err := db.Claim(t.Context(), candidates[at], "elsewhere", lease)
	must(t, err)
	return l
}

func nothing(context.Context, *task.Run, string) (*spinnaker.Result, error) { return nil, nil }

// blocking is work that tells each word as it starts. "block" then waits for release.
func blocking() (do work, started chan string, release chan struct{}) {
	started, release = make(chan string, 100), make(chan struct{})
	return func(ctx context.Context, _ *task.Run, word string) (*spinnaker.Result, error) {
		if started <- word; word == "block" {
			select {
			case <-release:
			case <-ctx.Done():
				return nil, context.Cause(ctx)
			}
		}
		return &spinnaker.Result{Message: word}, nil
	}, started, release
}

func TestEachRequestRunsOnceOverReplicas(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, url string) {
		const requests = 40
		var runs atomic.Int64
		count := func(ctx context.Context, run *task.Run, _ string) (*spinnaker.Result, error) {
			if err := run.Stored(ctx); err != nil {
				return nil, err
			}
			runs.Add(1)
			return nil, nil
		}
		few := func(o *task.Options) { o.Tasks.WorkersPerAccount = 2 }
		replicas := []*replica{start(t, url, count, few), start(t, url, count, few), start(t, url, count, few)}
		var ids [requests][3]string
		var group sync.WaitGroup
		for i, r := range replicas {
			group.Go(func() {
				for request := range ids {
					var err error
					if ids[request][i], err = r.try("east", fmt.Sprint(request), "count"); err != nil {
						t.Error(err)
					}
				}
			})
		}
		group.Wait()
		for request, answers := range ids {
			if answers[0] != answers[1] || answers[0] != answers[2] {
				t.Errorf("request %d became the tasks %v", request, answers)
			}
			replicas[request%3].await(answers[0], apiv1.TaskSucceeded)
		}
		if runs.Load() != requests {
			t.Errorf("%d requests ran %d times", requests, runs.Load())
		}
	})
}

func TestFullAccountWaitsInOrderAndHoldsUpNoOther(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, url string) {
		do, started, release := blocking()
		r := start(t, url, do, func(o *task.Options) { o.Tasks.WorkersPerAccount, o.Limits.WaitingTasks = 1, 3 })
		r.submit("full", "block")
		<-started
		for _, word := range []string{"one", "two", "three"} {
			r.submit("full", word)
		}
		if _, err := r.try("full", "", "four"); !fault.Is(err, fault.Unavailable) {
			t.Errorf("a task past the limit: %v, want it refused for now", err)
		}
		r.await(r.submit("other", "free"), apiv1.TaskSucceeded)
		close(release)
		if got, want := []string{<-started, <-started, <-started, <-started}, []string{"free", "one", "two", "three"}; !slices.Equal(got, want) {
			t.Errorf("started %v, want %v", got, want)
		}
	})
}

func TestHandedOverTaskKeepsItsFinishedOperations(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, url string) {
		do, started, release := blocking()
		leaving := start(t, url, do)
		id := leaving.submit("east", "first block last")
		<-started
		<-started
		leaving.stop()
		close(release)

		var got []string
		next := start(t, url, do)
		for _, result := range next.results(next.await(id, apiv1.TaskSucceeded)) {
			got = append(got, result.Message)
		}
		if want := []string{"first", "block", "last"}; !slices.Equal(got, want) || len(started) != 2 {
			t.Errorf("results %v from %d more operations, want %v from 2", got, len(started), want)
		}
	})
}

func TestLaterAttemptGetsPlanAndMarksAndFencesTheEarlier(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, url string) {
		var earlier atomic.Pointer[task.Run]
		r := start(t, url, func(ctx context.Context, run *task.Run, _ string) (*spinnaker.Result, error) {
			if earlier.Load() == nil {
				if err := run.SavePlan(ctx, "the plan", nil); err != nil {
					return nil, err
				}
				return nil, run.WriteOnce(ctx, "write", "before", func() error {
					earlier.Store(run)
					return store.ErrUnavailable
				})
			}
			var plan string
			_, planErr := run.LoadPlan(&plan)
			mark, markErr := run.Marked("write")
			if err := errors.Join(planErr, markErr); err != nil || plan != "the plan" || mark.Before != "before" || mark.Done {
				return nil, errors.Join(err, fmt.Errorf("resumed with the plan %q and the mark %+v", plan, mark))
			}
			if earlier.Load().Done(ctx, "write") == nil {
				return nil, errors.New("the earlier attempt can still write")
			}
			return nil, nil
		}, shortLease)
		if got := r.await(r.submit("east", "resume"), apiv1.TaskSucceeded).V1(); got.Attempts < 2 {
			t.Errorf("%d attempts, want at least 2", got.Attempts)
		}
	})
}

func TestWorkerThatCannotRenewIsStopped(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, url string) {
		leases, causes := make(chan store.Lease, 100), make(chan error, 100)
		r := start(t, url, func(ctx context.Context, run *task.Run, _ string) (*spinnaker.Result, error) {
			leases <- run.Lease
			<-ctx.Done()
			causes <- context.Cause(ctx)
			return nil, nil
		}, shortLease)
		r.submit("east", "wait")
		if err := r.Store.Release(t.Context(), <-leases); !errors.Is(err, store.ErrLeaseLost) {
			must(t, err)
		}
		if cause := <-causes; !errors.Is(cause, store.ErrLeaseLost) {
			t.Errorf("the work was stopped by %v, want its lost lease", cause)
		}
	})
}

func TestFailureEndsTheTaskWithItsReason(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, url string) {
		r := start(t, url, func(_ context.Context, _ *task.Run, word string) (*spinnaker.Result, error) {
			switch word {
			case "fail":
				return nil, errors.New("no such thing")
			case "panic":
				panic("private detail")
			case "unstorable":
				return &spinnaker.Result{Manifests: []map[string]any{{"number": math.NaN()}}}, nil
			case "never":
				t.Error("an operation ran after a failure")
			}
			return &spinnaker.Result{}, nil
		})
		for word, want := range map[string]string{"fail": "no such thing", "panic": "internal error", "unstorable": "its outcome cannot be stored"} {
			results := r.results(r.await(r.submit("east", "fine "+word+" never"), apiv1.TaskFailed))
			if len(results) != 1 || results[0].Type != "EXCEPTION" || !strings.Contains(results[0].Message, want) {
				t.Errorf("%s: results = %+v, want one exception that says %q", word, results, want)
			}
		}
	})
}

func TestPollsPastTheirLimitAreNotHeld(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, url string) {
		do, _, release := blocking()
		r := start(t, url, do, func(o *task.Options) { o.Limits.HeldPolls = 1 })
		id := r.submit("east", "block")
		states := make(chan apiv1.TaskState)
		for range 2 {
			go func() {
				var state apiv1.TaskState
				if record, err := r.Get(t.Context(), id, time.Hour); err == nil {
					state = record.V1().State
				}
				states <- state
			}()
		}
		first := <-states
		close(release)
		if second := <-states; first != apiv1.TaskRunning || second != apiv1.TaskSucceeded {
			t.Errorf("the polls saw %q and %q, want one answered at once and one held to the end", first, second)
		}
	})
}
