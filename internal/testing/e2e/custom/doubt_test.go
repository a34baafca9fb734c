package custom_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// tap shows a test each request on its way to a cluster. A hook that returns a
// status answers in the cluster's place.
type tap struct {
	hook atomic.Pointer[func(*http.Request) int]
}

func (p *tap) set(hook func(*http.Request) int) { p.hook.Store(&hook) }

// tapped starts a service whose account "tapped" reaches east's cluster through a tap.
func tapped(t *testing.T) (*Service, *Account, *tap) {
	p := &tap{}
	s := New(t, Options{Contexts: func(s *Service) map[string]*rest.Config {
		proxy, err := testbed.Forwarder(s.East.Cluster.Config)
		Must(t, err)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if hook := p.hook.Load(); hook != nil {
				if status := (*hook)(r); status != 0 {
					w.Header().Set("Content-Type", "application/json")
					w.WriteHeader(status)
					_, _ = fmt.Fprintf(w, `{"kind":"Status","apiVersion":"v1","status":"Failure","message":"the tap says no","code":%d}`, status)
					return
				}
			}
			// A client sends no token over plain HTTP.
			r.Header.Set("Authorization", "Bearer "+s.East.Cluster.Config.BearerToken)
			proxy.ServeHTTP(w, r)
		}))
		t.Cleanup(server.Close)
		return map[string]*rest.Config{"tapped": {Host: server.URL}}
	}})
	return s, s.Account("tapped", s.East.Cluster), p
}

// refuse answers one method on one last path segment.
func (p *tap) refuse(status int, method, segment string) {
	p.set(func(r *http.Request) int {
		if r.Method == method && path.Base(r.URL.Path) == segment {
			return status
		}
		return 0
	})
}

// hold stops the first such request until release is called. Wait returns once
// it has arrived.
func (p *tap) hold(t *testing.T, method, segment string) (wait, release func()) {
	var arrived atomic.Bool
	released := make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	p.set(func(r *http.Request) int {
		if r.Method == method && path.Base(r.URL.Path) == segment && !r.URL.Query().Has("dryRun") && arrived.CompareAndSwap(false, true) {
			<-released
		}
		return 0
	})
	return func() { Eventually(t, method+" "+segment, arrived.Load) }, release
}

func TestCleanupKeepsWhatItCannotBeSureOf(t *testing.T) {
	t.Parallel()
	s, a, tap := tapped(t)
	define(t, "Note", a)
	define(t, "Fleet", a)
	InstallRollouts(t, a.Cluster)
	a.Deploy(ConfigMap("prefs", "old"))
	last := a.Deploy(ConfigMap("prefs", "new", history(1)) + resource("Fleet", "bound", "template: {spec: {"+Mounts("prefs")+"}}"))

	for _, tc := range []struct {
		status                  int
		method, segment, reason string
	}{
		{http.StatusForbidden, "GET", "pods", "cannot tell whether it is used"},
		{http.StatusForbidden, "GET", "ingresses", "cannot tell whether it is used"},
		{http.StatusForbidden, "GET", "rollouts", "cannot tell whether it is used"},
		{http.StatusForbidden, "GET", "fleets", "cannot tell whether it is used"},
		{http.StatusInternalServerError, "GET", "notes", "cannot tell whether it is used"},
		{http.StatusForbidden, "DELETE", "prefs-v000", "the cluster refused to delete it"},
	} {
		tap.refuse(tc.status, tc.method, tc.segment)
		Contains(t, named(a.Cleanup(last), apiv1.Kept)["prefs-v000"], tc.reason)
		s.East.Get("configMap prefs-v000")
	}
	// A refused delete leaves the version fit to bind.
	Equal(t, a.Deploy(ConfigMap("prefs", "old")).Result.CreatedArtifacts[0].Reference, "prefs-v000")

	// A kind that is neither mapped nor bound is searched only if the account may.
	tap.refuse(http.StatusForbidden, "GET", "notes")
	a.Cleanup(a.Deploy(ConfigMap("prefs", "new", history(1))))
	Equal(t, a.Names("configMap"), []string{"prefs-v001"})
}

func TestCleanupReadsNoMoreThanItMust(t *testing.T) {
	t.Parallel()
	_, a, tap := tapped(t)
	define(t, "Note", a)
	reads := func(deploy Task) string {
		var mu sync.Mutex
		var seen strings.Builder
		tap.set(func(r *http.Request) int {
			mu.Lock()
			defer mu.Unlock()
			seen.WriteString(path.Base(r.URL.Path) + " ")
			return 0
		})
		a.Cleanup(deploy)
		mu.Lock()
		defer mu.Unlock()
		return seen.String()
	}
	a.Deploy(ConfigMap("prefs", "old") + idle("ReplicaSet", "user", Mounts("prefs")))
	within := reads(a.Deploy(ConfigMap("prefs", "new", history(2))))
	Equal(t, strings.ReplaceAll(within, "configmaps ", ""), "")

	beyond := a.Deploy(ConfigMap("prefs", "new", history(1)))
	inUse := reads(beyond)
	Equal(t, []bool{strings.Contains(inUse, "pods"), strings.Contains(inUse, "notes")}, []bool{true, false})
	a.Remove("replicaSet user-v000")
	Contains(t, reads(beyond), "notes")
}

func TestCleanupKeepsWhatAnUnfinishedTaskHasBound(t *testing.T) {
	t.Parallel()
	s, a, tap := tapped(t)
	old := a.Deploy(ConfigMap("prefs", "old"))
	last := s.East.Deploy(ConfigMap("prefs", "new", history(1)))

	// The other account of this cluster has bound the old version, and not yet written.
	wait, release := tap.hold(t, "POST", "deployments")
	id := s.Submit("", a.Body("deployManifest", a.Manifests(idle("Deployment", "web", Mounts("prefs")), Fields{"requiredArtifacts": old.Result.CreatedArtifacts})))
	wait()
	Equal(t, named(s.East.Cleanup(last), apiv1.Kept), map[string]string{"prefs-v000": "the unfinished task " + id + " needs it"})
	release()
	Equal(t, s.Await(id).State, apiv1.TaskSucceeded)
	Contains(t, named(s.East.Cleanup(last), apiv1.Kept)["prefs-v000"], "current version of account tapped")
}

func TestCleanupKeepsAVersionThatIsDeployedWhileItRuns(t *testing.T) {
	t.Parallel()
	// The cleanup is held while it chooses candidates, and while it looks for users.
	for _, heldAt := range []string{"prefs-v001", "pods"} {
		t.Run(heldAt, func(t *testing.T) {
			t.Parallel()
			s, a, tap := tapped(t)
			a.Deploy(ConfigMap("prefs", "old"))
			last := a.Deploy(ConfigMap("prefs", "new", history(1)))

			wait, release := tap.hold(t, "GET", heldAt)
			id := s.Submit("", a.Body("cleanupArtifacts", Fields{"manifests": last.Result.Manifests}))
			wait()
			Equal(t, a.Deploy(ConfigMap("prefs", "old")).Result.CreatedArtifacts[0].Reference, "prefs-v000")
			release()
			Equal(t, s.Await(id).State, apiv1.TaskSucceeded)
			Equal(t, a.Names("configMap"), []string{"prefs-v000", "prefs-v001"})
		})
	}
}

func TestCleanupKeepsTheVersionThatAnotherAccountRolledBackTo(t *testing.T) {
	t.Parallel()
	s, other, _ := tapped(t)
	s.East.Deploy(ConfigMap("prefs", "a"))
	s.East.Deploy(ConfigMap("prefs", "b"))
	last := s.East.Deploy(ConfigMap("prefs", "c", history(1)))
	other.Deploy(ConfigMap("prefs", "a"))
	s.East.Cleanup(last)
	Equal(t, s.East.Names("configMap"), []string{"prefs-v000", "prefs-v002"})
}

func TestCleanupKeepsConfigThatAnotherNamespaceUses(t *testing.T) {
	t.Parallel()
	s, a, tap := tapped(t)
	fleet, elsewhere := define(t, "Fleet", a), a.Cluster.Namespace(t)
	a.Deploy(ConfigMap("prefs", "old") + `---
{apiVersion: ` + group + `/v1, kind: Fleet, metadata: {name: far, namespace: ` + elsewhere + `}, spec: {makes: ` +
		`{apiVersion: v1, kind: Pod, metadata: {namespace: $NAMESPACE}, spec: {` + Mounts("prefs") + `}}}}`)
	last := a.Deploy(ConfigMap("prefs", "new", history(1)))
	want := map[string]string{"prefs-v000": "it is used by " + fleet + " " + elsewhere + "/far"}
	Equal(t, named(a.Cleanup(last), apiv1.Kept), want)

	// An account that may not list across namespaces looks where it has deployed.
	tap.set(func(r *http.Request) int {
		if r.URL.Path == "/apis/"+group+"/v1/fleets" {
			return http.StatusForbidden
		}
		return 0
	})
	Equal(t, named(a.Cleanup(last), apiv1.Kept), want)
	s.East.Get("configMap prefs-v000")
}
