package faults_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

func TestAPIFaultsAtEachWriteLeaveOneEffect(t *testing.T) {
	t.Parallel()
	faults := map[string][]testbed.Fault{
		"429, 500, timeout, lost reply": {{Status: 429, RetryAfter: 1}, {Status: 500}, {Hang: true}, {LoseReply: true}},
		"applied and answered 500":      {{LoseReply: true, Status: 500}},
	}
	s := newSite(t)
	s.settings = "clusters: {requestTimeout: 4s, retryFor: 2m}"
	trials := s.trials("429, 500, timeout, lost reply", "applied and answered 500")
	r := s.start(longLease)
	submit(r, trials, func(tr *trial, chosen testbed.Match) {
		tr.proxy.Fail(chosen, faults[tr.variant]...)
		tr.proxy.Fail(func(c testbed.Call) bool { return !testbed.Writes(c) }, testbed.Fault{Status: 503}, testbed.Fault{LoseReply: true})
	})
	checkOneEffect(r, trials)
}

func TestRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	proxy := s.proxied("busy")
	proxy.Fail(testbed.Writes, testbed.Fault{Status: 429, RetryAfter: 2})
	// A 429 proves that nothing was made, so even this Job is safe to send again.
	s.start(longLease).account("busy").Run("runJob", job(t, "name: once", suspended+", ttlSecondsAfterFinished: 0"))
	writes := proxy.Calls(testbed.Writes)
	if len(writes) != 2 || writes[1].At.Sub(writes[0].At) < 2*time.Second {
		t.Errorf("writes = %v, want two that are 2s apart", writes)
	}
}

func TestFaultThatLastsFailsTheTask(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.settings = "clusters: {retryFor: 200ms}"
	recovers := s.proxied("broken").Inject(func(testbed.Call) testbed.Fault { return testbed.Fault{Status: 500} })
	a := s.start(longLease).account("broken")
	a.Fails("deployManifest", a.Manifests(ConfigMap("web", "one")), "account broken", "injected fault")
	recovers()
	a.Deploy(ConfigMap("web", "one"))
	Equal(t, a.Names("configMap"), []string{"web-v000"})
}

func TestDeadAccountDelaysNobodyAndFailsItsOwnTasks(t *testing.T) {
	t.Parallel()
	const workers, waiting = 16, 300
	s := newSite(t)
	dark := s.proxied("dark")
	revive := dark.Inject(func(testbed.Call) testbed.Fault { return testbed.Fault{Hang: true} })
	// No call times out here, so whatever waited on the dead server would never end.
	s.settings = fmt.Sprintf("clusters: {requestTimeout: 1h}, tasks: {drain: 10ms}, limits: {waitingTasks: %d}", waiting)
	first := s.start(longLease)
	a := first.account("dark")
	body := a.Body("deployManifest", a.Manifests(ConfigMap("lost", "one")))
	var ids []string
	for i := range workers + waiting {
		ids = append(ids, first.Submit(fmt.Sprint("clientRequestId=", i), body))
	}

	full := first.Do(http.MethodPost, "/kubernetes/ops", body)
	Equal(t, []any{full.Status, full.Header.Get("Retry-After")}, []any{503, "2"})
	Contains(t, string(full.Body), "account dark", "clouddriver.limits.waitingTasks")
	Equal(t, first.Submit("clientRequestId=99", body), ids[99])
	Eventually(t, "the backlog to be measured", func() bool { return metric(first, `clouddriver_queue_depth{account="dark"}`) == waiting })
	if age := metric(first, `clouddriver_queue_age_seconds{account="dark"}`); age <= 0 {
		t.Errorf("the queue's age is %v", age)
	}

	second := s.start(longLease)
	for _, r := range []*replica{first, second} {
		east := r.account("east")
		east.Deploy(ConfigMap("web", "one"))
		Equal(t, east.Read("configMap web-v000").Account, "east")
		Equal(t, len(Get[[]Fields](r.Client, "/credentials?expand=true")), 2)
		Equal(t, Get[spinnaker.Task](r.Client, "/task/"+ids[0]+"?wait=0").Status.Completed, false)
	}
	first.stop()
	second.stop()

	s.settings = "clusters: {requestTimeout: 1s, retryFor: 1s}"
	last := s.start(longLease)
	for _, id := range ids {
		Contains(t, last.Await(id).Result.Message, "account dark")
	}
	if calls := len(dark.Calls(testbed.Any)); calls >= len(ids) {
		t.Errorf("%d calls for %d tasks: each waited out a timeout of its own", calls, len(ids))
	}
	revive()
	a = last.account("dark")
	Eventually(t, "the account to work again", func() bool {
		return a.Try("deployManifest", a.Manifests(ConfigMap("found", "one"))).State == apiv1.TaskSucceeded
	})
}

// newSiteWithOwnServer is for a test that takes the database server away.
func newSiteWithOwnServer(t *testing.T) (*site, *testbed.MySQLServer) {
	t.Helper()
	server, err := testbed.StartMySQL(t.Context(), t.TempDir())
	Must(t, err)
	t.Cleanup(server.Stop)
	s := newSite(t)
	s.database, err = server.CreateDatabase(t.Context())
	Must(t, err)
	return s, server
}

func TestDatabaseThatHangsPastTheLeaseLosesNoTask(t *testing.T) {
	t.Parallel()
	s, server := newSiteWithOwnServer(t)
	trials := s.trials(applied)
	r := s.start(shortLease)
	holdAll(r, trials)

	thaw, err := server.Freeze(t.Context())
	Must(t, err)
	for _, tr := range trials {
		tr.hold.Release()
	}
	// Each waits 2 s for the database, so that together they outlast the lease.
	r.Refused(503, http.MethodGet, "/ready", nil, "not ready")
	Equal(t, r.Do(http.MethodGet, "/v1/accounts/east/check", nil).Status, 200)
	Equal(t, r.Do(http.MethodGet, "/health", nil).Status, 200)

	Must(t, thaw())
	checkOneEffect(r, trials)
}

func TestDatabaseRestartLosesNoTask(t *testing.T) {
	t.Parallel()
	s, server := newSiteWithOwnServer(t)
	trials := s.trials(applied)
	r := s.start(shortLease)
	holdAll(r, trials)

	server.Kill()
	for _, tr := range trials {
		tr.hold.Release()
	}
	body := r.account("east").Body("runJob", job(t, "generateName: refused-", suspended))
	r.Refused(503, http.MethodPost, "/kubernetes/ops?clientRequestId=again", body, "database is unavailable")
	r.Refused(503, http.MethodGet, "/task/"+trials[0].task, nil, "database is unavailable")
	r.Refused(503, http.MethodGet, "/ready", nil, "not ready")
	Equal(t, r.Do(http.MethodGet, "/health", nil).Status, 200)

	Must(t, server.Restart(t.Context()))
	Eventually(t, "the replica to be ready", func() bool { return r.Do(http.MethodGet, "/ready", nil).Status == 200 })
	checkOneEffect(r, trials)
	r.succeeds(r.Submit("clientRequestId=again", body))
	Equal(t, len(named(r.account("east"), "job", "refused-")), 1)
}
