package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/build"
	"iter"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

func connect(t *testing.T, server string, opts client.Options) *client.Client {
	t.Helper()
	c, err := client.New(server, opts)
	Must(t, err)
	return c
}

// behind starts a gateway to the service. Handle may pass a request on with next.
func behind(t *testing.T, s *Service, handle func(w http.ResponseWriter, r *http.Request, next http.Handler)) string {
	target, err := url.Parse(s.URL)
	Must(t, err)
	next := httputil.NewSingleHostReverseProxy(target)
	var mu sync.Mutex
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		handle(w, r, next)
	}))
	t.Cleanup(gateway.Close)
	return gateway.URL
}

func toEast(t *testing.T, yaml string) client.DeployRequest {
	return client.DeployRequest{Account: "east", Application: Application, Manifests: Parse(t, yaml)}
}

func deploy(t *testing.T, c *client.Client, yaml string) *client.Result {
	t.Helper()
	deployed, err := c.Deploy(t.Context(), toEast(t, yaml))
	Must(t, err)
	return deployed
}

func collect[T any](items iter.Seq2[T, error]) (all []T, err error) {
	for item, err := range items {
		if err != nil {
			return all, err
		}
		all = append(all, item)
	}
	return all, nil
}

func as[E error](t *testing.T, err error) E {
	t.Helper()
	typed, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("got %v, want a %T", err, typed)
	}
	return typed
}

// Programs compare options with ==, and a field that is a func would stop them compiling.
var _ map[client.Options]bool

func TestClientBringsNoHeavyDependency(t *testing.T) {
	light := regexp.MustCompile(`^[^.]+$|/google/uuid$|^golang.org/x/text/|/clouddriver/(pkg/.+|internal/poll|internal/textfile)$`)
	for _, dir := range []string{".", "../apiv1", "../spinnaker", "../../internal/poll", "../../internal/textfile"} {
		pkg, err := build.ImportDir(dir, 0)
		Must(t, err)
		for _, path := range pkg.Imports {
			if !light.MatchString(path) {
				t.Errorf("%s imports %s", pkg.Name, path)
			}
		}
	}
}

func TestDeployWaitAndCleanup(t *testing.T) {
	t.Parallel()
	s := New(t)
	c, ctx := connect(t, s.URL+"/", client.Options{User: "ada"}), t.Context()
	const keepOne = `strategy.spinnaker.io/max-version-history: "1"`
	deploy(t, c, ConfigMap("app", "old", keepOne))
	deployed := deploy(t, c, ConfigMap("app", "new", keepOne)+Deployment("web", Mounts("app")+", terminationGracePeriodSeconds: 1")+
		"---\n{apiVersion: batch/v1, kind: CronJob, metadata: {name: big}, spec: {schedule: '@yearly', startingDeadlineSeconds: 9007199254740993,"+
		" jobTemplate: {spec: {template: {spec: {restartPolicy: Never, "+Runs("reg.test/job:1")+"}}}}}}")
	Equal(t, deployed.Task.User, "ada")
	Equal(t, deployed.Task.Bindings[0].Reference, "app-v001")

	stable := map[string]bool{}
	Must(t, c.WaitStable(ctx, deployed, func(m spinnaker.Manifest) { stable[m.Name] = m.Status.Stable.State }))
	Equal(t, stable, map[string]bool{"configMap app-v001": true, "deployment web": true, "cronJob big": true})
	_, err := c.Cleanup(ctx, deployed)
	Must(t, err)
	Equal(t, s.East.Names("configMap"), []string{"app-v001"})

	live, err := c.Manifest(ctx, "east", apiv1.Object{Kind: "cronJob", Namespace: s.Namespace, Name: "big"})
	Must(t, err)
	Equal(t, Field(live.Manifest, "spec.startingDeadlineSeconds"), json.Number("9007199254740993"))
	versions, err := c.ArtifactVersions(ctx, "east", apiv1.Object{Name: "app"})
	Must(t, err)
	Contains(t, fmt.Sprint(versions[0].UsedBy), "deployment "+s.Namespace+" web")

	nothing := deploy(t, c, "")
	Must(t, c.WaitStable(ctx, nothing, nil))
	_, err = c.Cleanup(ctx, nothing)
	Must(t, err)
}

func TestAnotherClientCanWaitForASubmittedTask(t *testing.T) {
	t.Parallel()
	s := New(t)
	s.East.Create(ConfigMap("app", "x"))
	id, err := connect(t, s.URL, client.Options{}).Submit(t.Context(), client.Operation{
		Name: "deleteManifest", RequestID: "once", Fields: s.East.Target("configMap app", Fields{"account": "east"}),
	})
	Must(t, err)

	result, err := connect(t, s.URL, client.Options{}).Wait(t.Context(), id)
	Must(t, err)
	Equal(t, []string{result.Task.ID, result.Task.RequestID}, []string{id, "once"})
	Equal(t, s.East.Names("configMap"), []string{})
}

func TestRetriesHaveOneEffectAndHonourRetryAfter(t *testing.T) {
	t.Parallel()
	s := New(t)
	var posts []time.Time
	c := connect(t, behind(t, s, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost {
			switch posts = append(posts, time.Now()); len(posts) {
			case 1:
				next.ServeHTTP(httptest.NewRecorder(), r)
				panic(http.ErrAbortHandler)
			case 2:
				next.ServeHTTP(httptest.NewRecorder(), r)
				w.Header().Set("Retry-After", "1")
				http.Error(w, "<html>busy</html>", http.StatusServiceUnavailable)
				return
			}
		}
		next.ServeHTTP(w, r)
	}), client.Options{RetryFor: time.Hour})

	deploy(t, c, ConfigMap("app", "one"))
	tasks, err := collect(c.Tasks(t.Context(), client.TaskFilter{}))
	Must(t, err)
	Equal(t, []int{len(posts), len(tasks)}, []int{3, 1})
	if waited := posts[2].Sub(posts[1]); waited < time.Second {
		t.Errorf("the retry came after %s", waited)
	}

	req := toEast(t, ConfigMap("app", "two"))
	req.RequestID = "build 7/a&b"
	first, err := c.Deploy(t.Context(), req)
	Must(t, err)
	second, err := c.Deploy(t.Context(), req)
	Must(t, err)
	Equal(t, []string{second.Task.ID, second.Task.RequestID}, []string{first.Task.ID, req.RequestID})
}

func TestLastingFaultsAreNotRetried(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		status     int
		retryAfter string
		retryFor   time.Duration
		want       string
	}{
		"refusal":                {http.StatusForbidden, "", time.Hour, "403 Forbidden"},
		"retries off":            {http.StatusServiceUnavailable, "", -1, "503 Service Unavailable"},
		"seconds past the limit": {http.StatusTooManyRequests, "7200", time.Hour, "429"},
		"date past the limit":    {http.StatusTooManyRequests, time.Now().AddDate(0, 0, 1).UTC().Format(http.TimeFormat), time.Hour, "429"},
		"a login page":           {http.StatusOK, "", time.Hour, "is not clouddriver's JSON"},
	} {
		t.Run(name, func(t *testing.T) {
			calls := 0
			gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				calls++
				w.Header().Set("Retry-After", tc.retryAfter)
				http.Error(w, "<html></html>", tc.status)
			}))
			_, err := connect(t, gateway.URL, client.Options{RetryFor: tc.retryFor}).Version(t.Context())
			gateway.Close()
			Contains(t, fmt.Sprint(err), tc.want)
			Equal(t, calls, 1)
		})
	}
}

func TestEachFailureHasItsType(t *testing.T) {
	t.Parallel()
	s := New(t)
	c, ctx := connect(t, s.URL, client.Options{}), t.Context()

	_, err := c.Deploy(ctx, client.DeployRequest{Account: "no/where"})
	Equal(t, as[*spinnaker.Error](t, err).Status, http.StatusBadRequest)
	Contains(t, err.Error(), "no/where")

	_, err = c.Deploy(ctx, toEast(t, "{apiVersion: example.test/v1, kind: Unheard, metadata: {name: x}}"))
	Contains(t, as[*client.TaskError](t, err).Task.Error, "Unheard")

	job, err := c.Run(ctx, client.Operation{Name: "runJob", Fields: Fields{"account": "east", "manifest": Parse(t, `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate},
		spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: main, image: "reg.test/job:1", env: [{name: TESTBED_EXIT_CODE, value: "3"}]}]}}}}`)[0]}})
	Must(t, err)
	err = c.WaitStable(ctx, job, nil)
	Contains(t, as[*client.UnstableError](t, err).Error(), "job migrate in account east failed", "container main exited with code 3")

	stuck := deploy(t, c, Deployment("web", Mounts("absent")))
	waiting, giveUp := context.WithTimeout(ctx, 2*time.Minute)
	defer giveUp()
	err = c.WaitStable(waiting, stuck, func(m spinnaker.Manifest) {
		if len(m.Warnings) > 0 {
			giveUp()
		}
	})
	Contains(t, as[*client.UnstableError](t, err).Error(), "deployment web in account east is not stable", `"absent" not found`)
	Equal(t, errors.Is(err, context.Canceled), true)
	// Orca does not ask, and so gets none to pile up in its context.
	Equal(t, s.East.Read("deployment web").Warnings, []string{})

	s.East.Remove("deployment web")
	Equal(t, as[*spinnaker.Error](t, c.WaitStable(ctx, stuck, nil)).Status, http.StatusNotFound)
}

func TestListsPageLazilyAndNameWhatTheyMissed(t *testing.T) {
	t.Parallel()
	s := New(t, Options{Contexts: func(s *Service) map[string]*rest.Config {
		gone := s.East.Cluster.Proxy(t)
		gone.Close()
		return map[string]*rest.Config{"gone": gone.Config}
	}})
	pages := 0
	c := connect(t, behind(t, s, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		query := r.URL.Query()
		query.Set("pageSize", "1")
		pages, r.URL.RawQuery = pages+1, query.Encode()
		next.ServeHTTP(w, r)
	}), client.Options{})
	s.East.Deploy(ConfigMap("a", "1") + ConfigMap("b", "1") + ConfigMap("c", "1") + Deployment("one", Mounts("a")) + Deployment("two", Mounts("b")))

	artifacts := c.Artifacts(t.Context(), client.ArtifactFilter{Type: "configMap"})
	for range artifacts {
		break
	}
	Equal(t, pages, 1)
	for range 2 {
		all, err := collect(artifacts)
		Must(t, err)
		Equal(t, len(all), 3)
	}

	Eventually(t, "east to be in the index", func() bool {
		workloads, err := collect(c.Inventory(t.Context(), client.Scope{Accounts: []string{"east"}, Namespace: s.Namespace}))
		return err == nil && len(workloads) == 2
	})
	workloads, err := collect(c.Inventory(t.Context(), client.Scope{Accounts: []string{"east", "gone"}, Namespace: s.Namespace}))
	missed := as[*client.UnreachableError](t, err).Accounts
	Equal(t, []any{len(workloads), len(missed), missed[0].Account}, []any{2, 1, "gone"})
}
