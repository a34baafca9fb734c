package accounts_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// website answers every request with the same page.
func website(t *testing.T, status int, page string) *rest.Config {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, page)
	}))
	t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return &rest.Config{Host: server.URL, BearerToken: "token", TLSClientConfig: rest.TLSClientConfig{CAData: authority}}
}

func atHost(config *rest.Config, host string) *rest.Config {
	config = rest.CopyConfig(config)
	config.Host = host
	return config
}

// addConfined stores an account with a list of namespaces, whose observer has nothing to watch until somebody reads it.
func addConfined(s *Service, name string, config *rest.Config) {
	Call[any](s.Client, http.MethodPost, "/credentials",
		with(definition(name, withToken(config, s.Namespace)), "namespaces", []string{s.Namespace}))
}

// refusing leads to a cluster, but answers the calls for some paths with a fault.
func refusing(t *testing.T, cluster *testbed.Cluster, fault testbed.Fault, paths ...string) *testbed.Proxy {
	proxy := cluster.Proxy(t)
	proxy.Inject(func(c testbed.Call) testbed.Fault {
		if slices.Contains(paths, c.Path) {
			return fault
		}
		return testbed.Fault{}
	})
	return proxy
}

func TestListAndMetricAgreeWithCheckOnAccountsThatNobodyReads(t *testing.T) {
	t.Parallel()
	s := New(t)
	cluster := s.East.Cluster
	admin := cluster.Config
	forbidden := testbed.Fault{Status: http.StatusForbidden, AsAPIServer: true}
	readsConfig := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get"}}
	const page = "<html>Please sign in</html>"
	accounts := map[string]struct {
		config *rest.Config
		want   apiv1.AccountState
	}{
		"wrong-path":          {atHost(admin, admin.Host+"/foo"), apiv1.AccountUnreachable},
		"wrong-path-limited":  {atHost(cluster.LimitedUser(t, s.Namespace, readsConfig), admin.Host+"/foo"), apiv1.AccountUnreachable},
		"page-200":            {website(t, http.StatusOK, page), apiv1.AccountUnreachable},
		"page-403":            {website(t, http.StatusForbidden, page), apiv1.AccountUnreachable},
		"page-404":            {website(t, http.StatusNotFound, page), apiv1.AccountUnreachable},
		"other-json":          {website(t, http.StatusOK, "{}"), apiv1.AccountUnreachable},
		"password":            {atHost(admin, strings.Replace(admin.Host, "://", "://joe:hunter2@", 1)), apiv1.AccountUnauthorized},
		"version-forbidden":   {refusing(t, cluster, forbidden, "/version").Config, apiv1.AccountOK},
		"version-hidden":      {refusing(t, cluster, testbed.Fault{Status: http.StatusNotFound}, "/version").Config, apiv1.AccountOK},
		"discovery-forbidden": {refusing(t, cluster, forbidden, "/version", "/api").Config, apiv1.AccountOK},
	}
	for name, account := range accounts {
		addConfined(s, name, account.config)
	}

	states := statesOf(s.Client)
	for name, account := range accounts {
		listed := states[name]
		checked := Get[apiv1.AccountCheck](s.Client, "/v1/accounts/"+name+"/check")
		if listed.State != account.want || checked.State != account.want {
			t.Errorf("%s should be %s, and is listed as %+v and checked as %+v", name, account.want, listed, checked.Account)
		}
		lacks(t, "the errors", listed.LastError+checked.LastError, "hunter2")
		up := 0
		if account.want == apiv1.AccountOK {
			up = 1
		}
		metric := fmt.Sprintf("clouddriver_account_up{account=%q} %d", name, up)
		Eventually(t, metric, func() bool { return strings.Contains(scrape(s.Client), metric) })
	}
}

func TestAHealthyClusterIsGreetedWithOneCall(t *testing.T) {
	t.Parallel()
	s := New(t)
	open := s.East.Cluster.Proxy(t)
	hiding := refusing(t, s.East.Cluster, testbed.Fault{Status: http.StatusNotFound}, "/version")
	greetings := func(name string, proxy *testbed.Proxy) (paths []string) {
		addConfined(s, name, proxy.Config)
		for range 3 {
			Equal(t, Get[apiv1.AccountCheck](s.Client, "/v1/accounts/"+name+"/check").State, apiv1.AccountOK)
		}
		for _, call := range proxy.Calls(func(c testbed.Call) bool { return c.Path == "/version" || c.Path == "/api" }) {
			paths = append(paths, call.Path)
		}
		return paths
	}
	Equal(t, greetings("open", open), []string{"/version", "/version", "/version"})
	Equal(t, greetings("hiding", hiding), []string{"/version", "/api", "/api", "/api"})
}

func TestAListKeepsTheCauseOfALongSilence(t *testing.T) {
	t.Parallel()
	s := New(t, Options{Config: "clouddriver.clusters.retryFor: 2s"})
	wrongCA := rest.CopyConfig(s.East.Cluster.Config)
	wrongCA.CAData = website(t, http.StatusOK, "").CAData
	addConfined(s, "prod", wrongCA)
	var shown string
	Eventually(t, "the silence to show", func() bool {
		// A check's calls keep the run of failures unbroken, however long the observer pauses.
		Get[apiv1.AccountCheck](s.Client, "/v1/accounts/prod/check")
		shown = statesOf(s.Client)["prod"].LastError
		return strings.Contains(shown, "has not answered for")
	})
	Contains(t, shown, "x509")
}
