package index_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// another starts a replica of s in this process.
func another(t *testing.T, s *Service, config string, contexts map[string]*rest.Config) *Service {
	return New(t, Options{Database: s.Database, Namespace: s.Namespace, Config: config, Contexts: func(*Service) map[string]*rest.Config { return contexts }})
}

// replace stops s, and starts a process of its own in its place.
func replace(t *testing.T, s *Service) (*testbed.Replica, Client) {
	t.Helper()
	s.Stop()
	process, err := testbed.NewReplica(testbed.Binary(t), filepath.Join(t.TempDir(), "replica.log"),
		[]string{"--database=" + s.Database, "--config=" + s.ConfigFile})
	Must(t, err)
	t.Cleanup(process.Kill)
	Must(t, process.Start(t.Context()))
	return process, Client{T: t, URL: process.URL}
}

func observes(c Client, accounts int) bool {
	return strings.Contains(string(c.Do(http.MethodGet, "/metrics", nil).Body), fmt.Sprintf("\nclouddriver_observed_accounts %d\n", accounts))
}

func TestAKilledObserversAccountIsTakenOver(t *testing.T) {
	t.Parallel()
	s := New(t, Options{Database: testbed.MySQL(t), Config: quick + accounts()})
	process, first := replace(t, s)
	shop := newShop(s.East)
	shop.agrees(first)
	s.Restart()

	process.Kill()
	shop.change()
	shop.agrees(s.Client)
	shop.change()
	shop.agrees(s.Client)
}

func TestAFrozenObserverCannotOverwriteItsSuccessor(t *testing.T) {
	t.Parallel()
	// The frozen replica has no other account, since a scrape would have it observe that.
	const eastAlone = "kubernetes.accounts: [{name: east, kubeconfigFile: $KUBECONFIG, context: east, namespaces: [$NAMESPACE]}]\n"
	s, proxy := NewProxied(t, Options{Database: testbed.MySQL(t), Config: quick + eastAlone})
	process, frozen := replace(t, s)
	shop := newShop(s.East)
	shop.agrees(frozen)

	// Its socket fills with changes that are out of date by the time that it reads them.
	Must(t, process.Signal(syscall.SIGSTOP))
	shop.change()
	s.WriteConfig("clouddriver.tasks.lease: 1h\n" + accounts())
	s.Restart()
	shop.agrees(s.Client)
	shop.change()
	shop.agrees(s.Client)
	Eventually(t, "the ReplicaSets to settle", func() bool {
		return !slices.ContainsFunc(inventory(s.Client, "east").Items, func(w apiv1.Workload) bool { return w.Health != apiv1.HealthStable })
	})
	const history = "SELECT name, began_at, ended_at FROM cd_index_history ORDER BY name, began_at"
	before, listed := s.Query(history), len(proxy.Calls(lists("deployments")))

	Must(t, process.Signal(syscall.SIGCONT))
	Eventually(t, "the frozen replica to give the account up", func() bool { return observes(frozen, 0) })
	Must(t, process.Signal(syscall.SIGTERM))
	Must(t, process.Wait())
	Equal(t, s.Query(history), before)
	Equal(t, indexed(s.Client, "east"), live(s.East))
	Equal(t, len(proxy.Calls(lists("deployments"))), listed)
}

func TestReplicasShareTheAccountsAndANewOneAnswersFromTheIndex(t *testing.T) {
	t.Parallel()
	cluster, _ := testbed.Clusters(t)
	names := []string{"east", "west", "north", "south", "oslo", "lima", "pune", "accra", "perth"}
	var proxies []*testbed.Proxy
	contexts := map[string]*rest.Config{}
	for _, name := range names {
		proxy := cluster.Proxy(t)
		proxies, contexts[name] = append(proxies, proxy), proxy.Config
	}
	listed := func() (count int) {
		for _, proxy := range proxies {
			count += len(proxy.Calls(lists("deployments")))
		}
		return count
	}
	config := "clouddriver.tasks.lease: 1h\nclouddriver.clusters.requestTimeout: 5m\n" + accounts(names...)
	s := New(t, Options{Database: testbed.MySQL(t), Config: config, Contexts: func(*Service) map[string]*rest.Config { return contexts }})
	replicas := []*Service{s, another(t, s, config, contexts), another(t, s, config, contexts)}
	shop := newShop(s.East)
	Eventually(t, "the replicas to know of each other", func() bool { return len(s.Query("SELECT id FROM cd_index_observers")) == 3 })

	Get[Fields](s.Client, "/v1/inventory")
	for _, r := range replicas {
		Eventually(t, "a third of the accounts", func() bool { return observes(r.Client, 3) })
	}
	shop.change()
	shop.agrees(replicas[1].Client, names...)
	Equal(t, listed(), len(names))

	// No cluster answers the new replica, which takes some of them over.
	for _, proxy := range proxies {
		proxy.Inject(func(testbed.Call) testbed.Fault { return testbed.Fault{Hang: true} })
	}
	want, fresh := live(s.East), another(t, s, config, contexts)
	for _, name := range names {
		Equal(t, indexed(fresh.Client, name), want)
	}
}

func TestChangesDuringADatabaseOutageAreWrittenAfterIt(t *testing.T) {
	t.Parallel()
	server, err := testbed.StartMySQL(t.Context(), t.TempDir())
	Must(t, err)
	t.Cleanup(server.Stop)
	database, err := server.CreateDatabase(t.Context())
	Must(t, err)
	config := quick + accounts()
	s := New(t, Options{Database: database, Config: config})
	other := another(t, s, config, nil)
	shops := []*shop{newShop(s.East), newShop(s.West)}
	for _, shop := range shops {
		shop.agrees(s.Client)
	}
	applications := Get[[]Fields](s.Client, "/applications")

	server.Kill()
	away := time.Now()
	for _, shop := range shops {
		shop.change()
		shop.change()
	}
	s.Refused(http.StatusServiceUnavailable, http.MethodGet, "/v1/inventory", nil, "database is unavailable")
	Equal(t, Get[[]Fields](s.Client, "/applications"), applications)
	// Every lease lapses.
	time.Sleep(time.Until(away.Add(3 * time.Second)))

	Must(t, server.Restart(t.Context()))
	for _, r := range []*Service{s, other} {
		Eventually(t, "the replica to be ready", func() bool { return r.Do(http.MethodGet, "/ready", nil).Status == http.StatusOK })
	}
	for _, shop := range shops {
		shop.agrees(other.Client)
		shop.change()
		shop.agrees(s.Client)
	}
	Equal(t, slices.Compact(s.Query("SELECT failure FROM cd_index_accounts")), []string{""})
}
