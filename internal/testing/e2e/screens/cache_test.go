package screens_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
)

const shopGroups = "/applications/shop/serverGroups"

// proxied starts a service with some accounts, far-0 and on, that reach east's
// cluster through a proxy.
func proxied(t *testing.T, accounts int, config string) (s *Service, proxy *testbed.Proxy) {
	config += isolated
	for i := range accounts {
		config += fmt.Sprintf("  - {name: far-%d, kubeconfigFile: $KUBECONFIG, context: far-0, namespaces: [$NAMESPACE]}\n", i)
	}
	s = New(t, Options{Config: config, Contexts: func(s *Service) map[string]*rest.Config {
		proxy = s.East.Cluster.Proxy(t)
		return map[string]*rest.Config{"far-0": proxy.Config}
	}})
	return s, proxy
}

func TestWarmReadsFollowTheClusterWithoutCallingIt(t *testing.T) {
	t.Parallel()
	s, proxy := proxied(t, 2, "")
	Equal(t, len(proxy.Calls(testbed.Any)), 0)
	const path = shopGroups + "?clusters=far-0:shop-web,far-1:shop-web"
	shows(s.Client, path, `[]`)

	s.East.Create(idle("ReplicaSet", "shop-web"))
	shows(s.Client, path, `[{account: far-0, instances: []}, {account: far-1}]`)
	s.East.Edit("replicaSet shop-web", "metadata: {annotations: {moniker.spinnaker.io/application: moved}}")
	shows(s.Client, path, `[]`)
	shows(s.Client, "/applications/moved/serverGroups", `[{account: east}, {account: far-0}, {account: far-1}]`)
	s.East.Remove("replicaSet shop-web")
	shows(s.Client, "/applications/moved/serverGroups", `[]`)
	s.East.Create(Workload("ReplicaSet", "shop-web", Runs("web:1")))
	shows(s.Client, path, `[{instanceCounts: {up: 1}}, {instanceCounts: {up: 1}}]`)

	// Both accounts together made a list and a watch for the index, and the same for the screen.
	for resource, calls := range map[string]int{"replicasets": 4, "pods": 4, "services": 4, "statefulsets": 2, "secrets": 2} {
		Equal(t, len(proxy.Calls(testbed.On(http.MethodGet, "/"+resource))), calls)
	}
}

func TestIdleWatchesAreDropped(t *testing.T) {
	t.Parallel()
	s, proxy := proxied(t, 1, "clouddriver.cache.idleAfter: 1ms")
	Eventually(t, "a read to start its watch anew", func() bool {
		s.Do(http.MethodGet, Path("securityGroups", "far-0", "kubernetes", s.Namespace, "networkPolicy any"), nil)
		return len(proxy.Calls(testbed.Any)) > 4
	})
}

func TestAScreenThatFindsNoRoomIsListedForEachRead(t *testing.T) {
	t.Parallel()
	s, proxy := proxied(t, 1, "clouddriver.cache.heldBytes: 1")
	path := "/serverGroups/far-0/" + s.Namespace + "/replicaSet shop-web"
	s.East.Create(idle("ReplicaSet", "shop-web"))
	shows(s.Client, path, `{instances: []}`)
	s.East.Edit("replicaSet shop-web", "spec: {replicas: 1}")
	shows(s.Client, path, `{instanceCounts: {up: 1}}`)
	Equal(t, len(proxy.Calls(func(c testbed.Call) bool { return c.Query.Has("watch") })), 0)
	Contains(t, string(s.Do(http.MethodGet, "/metrics", nil).Body), "clouddriver_cache_bytes 0\n")
}

func TestChangedAccountIsReadWithItsNewLimits(t *testing.T) {
	t.Parallel()
	const often = "clouddriver.accounts.reloadEvery: 50ms"
	s := New(t, Options{Config: often + isolated})
	s.East.Create(idle("ReplicaSet", "shop-web"))
	shows(s.Client, shopGroups, `[{account: east}]`)
	s.WriteConfig(often + strings.Replace(isolated, "$NAMESPACE", "elsewhere", 1))
	shows(s.Client, shopGroups, `[]`)
}

func TestDeadClusterGivesItsLastKnownState(t *testing.T) {
	t.Parallel()
	s, proxy := proxied(t, 1, "")
	s.Account("far-0", s.East.Cluster).Deploy(idle("ReplicaSet", "web"))
	shows(s.Client, shopGroups, `[{account: east}, {account: far-0}]`)

	proxy.Close()
	Eventually(t, "the outage to be noticed", func() bool {
		reply := s.Do(http.MethodGet, Path("serverGroups", "far-0", s.Namespace, "replicaSet other"), nil)
		return reply.Status == http.StatusServiceUnavailable && strings.Contains(string(reply.Body), "account far-0")
	})
	s.West.Create(idle("ReplicaSet", "shop-new"))
	shows(s.Client, shopGroups, `[{account: east}, {account: far-0}, {account: west}]`)
	shows(s.Client, "/serverGroups/far-0/"+s.Namespace+"/replicaSet web-v000", `{account: far-0}`)

	// A new replica has the index, and says which account is behind.
	const applications = "/applications?restricted=false&expand=false"
	s.Restart()
	shows(s.Client, applications, `[{name: shop, clusterNames: {far-0: [replicaSet web], west: [shop-new]}}]`)
	Eventually(t, "the account to be named", func() bool {
		return s.Do(http.MethodGet, applications, nil).Header.Get("Clouddriver-Unreachable") == "far-0"
	})

	// With no index there is no last known state, but the store remembers the deploy.
	s.Stop()
	s.Query("DELETE FROM cd_index_accounts")
	s.Query("DELETE FROM cd_index_places")
	s.Restart()
	shows(s.Client, applications, `[{name: shop, clusterNames: {far-0: [], west: [shop-new]}}]`)
}

func TestFiatGetsNoListWhileAnAccountIsLoading(t *testing.T) {
	t.Parallel()
	s, proxy := proxied(t, 1, "clouddriver.clusters.requestTimeout: 10m")
	s.West.Create(idle("ReplicaSet", "shop-web"))
	proxy.Inject(func(testbed.Call) testbed.Fault { return testbed.Fault{Hang: true} })

	shows(s.Client, "/applications?restricted=false&expand=true", `[{name: shop}]`)
	s.Refused(http.StatusServiceUnavailable, http.MethodGet, "/applications?restricted=false&expand=false", nil, "not complete")
	s.Refused(http.StatusServiceUnavailable, http.MethodGet, "/applications/bank/serverGroups", nil, "far-0", "first list")
}

func TestCachesSurviveExpiredWatchesAndCutConnections(t *testing.T) {
	t.Parallel()
	s, proxy := proxied(t, 1, "")
	// The list passes, and the watch after it is told that it is too late.
	proxy.Fail(testbed.On(http.MethodGet, "/networkpolicies"), testbed.Fault{}, testbed.Fault{Status: http.StatusGone, InStream: true})
	path := "/securityGroups/far-0/kubernetes?region=" + s.Namespace
	shows(s.Client, path, `[]`)
	s.East.Create(policy("before"))
	shows(s.Client, path, `[{id: networkPolicy before}]`)

	proxy.Cut()
	s.East.Remove("networkPolicy before")
	s.East.Create(policy("after"))
	shows(s.Client, path, `[{id: networkPolicy after}]`)
}

func TestAccountWithFewRightsShowsWhatItMayList(t *testing.T) {
	t.Parallel()
	s := New(t, Options{Config: isolated, Contexts: func(s *Service) map[string]*rest.Config {
		rule := rbacv1.PolicyRule{APIGroups: []string{"apps"}, Resources: []string{"replicasets"}, Verbs: []string{"list", "watch"}}
		watcher := s.East.Cluster.LimitedUser(t, s.Namespace, rule)
		rule.Verbs = []string{"list"}
		return map[string]*rest.Config{"watcher": watcher, "lister": s.East.Cluster.LimitedUser(t, s.Namespace, rule)}
	}})
	shows(s.Client, shopGroups, `[]`)
	s.East.Create(Workload("ReplicaSet", "shop-web", Runs("web:1")))
	shows(s.Client, shopGroups, `[{account: east, instanceCounts: {up: 1}}, {account: lister, instances: []}, {account: watcher, instances: []}]`)
	shows(s.Client, "/applications?restricted=false&expand=false", `[{name: shop}]`)
}

func TestAccountsOfOneClusterAreObservedAsOneAndScreensWatchOnlyWhereTheyAreOpen(t *testing.T) {
	t.Parallel()
	const accounts = 1000
	s, proxy := proxied(t, accounts, "")
	s.West.Create(idle("ReplicaSet", "bank-web") + policy("bank-allow"))

	shows(s.Client, "/applications?restricted=false&expand=false", `[{name: bank, clusterNames: {west: [bank-web]}}]`)
	shows(s.Client, "/search?type=securityGroups&q=bank", `[{results: [{account: west, application: bank}]}]`)
	shows(s.Client, "/applications/bank/serverGroups", `[{account: west, buildInfo: {images: ["reg.test/web:1"]}}]`)
	s.West.Deploy(idle("ReplicaSet", "web"))
	shows(s.Client, shopGroups, `[{account: west}]`)

	for _, resource := range []string{"replicasets", "pods"} {
		Equal(t, len(proxy.Calls(testbed.On(http.MethodGet, "/"+resource))), 2)
	}
}

func TestUnlimitedAccountListsItsLiveNamespaces(t *testing.T) {
	t.Parallel()
	s := New(t)
	Eventually(t, "the test's namespace to be listed", func() bool {
		return slices.Contains(Get[Fields](s.Client, "/credentials/east")["namespaces"].([]any), any(s.Namespace))
	})
}

func TestAnswersAreTaggedAndCompressed(t *testing.T) {
	t.Parallel()
	s := New(t, Options{Config: isolated})
	s.East.Create(idle("ReplicaSet", "shop-a") + idle("ReplicaSet", "shop-b") + idle("ReplicaSet", "shop-c"))
	shows(s.Client, shopGroups, `[{cluster: shop-a}, {cluster: shop-b}, {cluster: shop-c}]`)

	plain := s.With("Accept-Encoding", "gzip;q=0").Do(http.MethodGet, shopGroups, nil)
	Equal(t, plain.Header.Get("Content-Encoding"), "")
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+shopGroups, nil)
	Must(t, err)
	req.Close = true
	req.Header.Set("Accept-Encoding", "br, gzip")
	resp, err := http.DefaultClient.Do(req)
	Must(t, err)
	defer func() { Must(t, resp.Body.Close()) }()
	unpacked, err := gzip.NewReader(resp.Body)
	Must(t, err)
	body, err := io.ReadAll(unpacked)
	Must(t, err)
	Equal(t, string(body), string(plain.Body))

	again := s.With("If-None-Match", plain.Header.Get("ETag"))
	Equal(t, again.Do(http.MethodGet, shopGroups, nil).Status, http.StatusNotModified)
	s.East.Remove("replicaSet shop-c")
	shows(again, shopGroups, `[{cluster: shop-a}, {cluster: shop-b}]`)
}
