package index_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	. "github.com/clouddriver/clouddriver/internal/testing/servicetest"
	"github.com/clouddriver/clouddriver/internal/testing/testbed"
)

func TestARemovedAccountsRowsGoAndItsHistoryEnds(t *testing.T) {
	t.Parallel()
	s := New(t, Options{Database: testbed.MySQL(t), Config: quick + accounts("twin=east")})
	shop := newShop(s.East)
	shop.agrees(s.Client, "east", "twin")

	s.WriteConfig(quick + accounts())
	Eventually(t, "the account to go", func() bool { return slices.Equal(s.Query("SELECT account FROM cd_index_accounts"), []string{"east"}) })
	for _, table := range []string{"cd_index_objects", "cd_index_places", "cd_index_workloads"} {
		Equal(t, s.Query("SELECT DISTINCT account FROM "+table), []string{"east"})
	}
	Equal(t, s.Query("SELECT DISTINCT account FROM cd_index_history ORDER BY account"), []string{"east", "twin"})
	Equal(t, s.Query("SELECT DISTINCT account FROM cd_index_history WHERE ended_at > 1e15"), []string{"east"})
	shop.change()
	shop.agrees(s.Client)
}

func TestAnAccountThatLeadsElsewhereNeverShowsItsOldRowsAsCurrent(t *testing.T) {
	t.Parallel()
	var proxy *testbed.Proxy
	s := New(t, Options{Config: quick + accounts("prod=east"), Contexts: func(s *Service) map[string]*rest.Config {
		proxy = s.West.Cluster.Proxy(t)
		return map[string]*rest.Config{"west": proxy.Config}
	}})
	newShop(s.East).agrees(s.Client, "prod")
	s.West.Create(idle("other", Runs("web:7")))

	hold := proxy.HoldRequest(testbed.On(http.MethodGet, "/version"))
	// This spares the test the time that an answer waits for a first list.
	s.Query("UPDATE cd_index_accounts SET wanted_at = 0")
	s.WriteConfig(quick + accounts("prod=west", "marker=east"))
	Eventually(t, "the change to apply", func() bool { return len(Get[[]Fields](s.Client, "/credentials")) == 4 })
	Eventually(t, "the old rows to go", func() bool {
		answer := inventory(s.Client, "prod")
		if len(answer.Unreachable) != 1 || !answer.AsOf.IsZero() {
			t.Fatalf("the new cluster has not answered, and the inventory is %+v", answer)
		}
		return len(answer.Items) == 0
	})
	hold.Wait(t)
	hold.Release()
	shows(s.Client, "prod", "deployment other", "other runs web:7")
	Equal(t, s.Query("SELECT name FROM cd_index_history WHERE ended_at > 1e15"), []string{"other"})
}

func TestEmptiedTablesAreRebuiltAndNoDeployNeedsThem(t *testing.T) {
	t.Parallel()
	testbed.Databases(t, func(t *testing.T, database string) {
		t.Parallel()
		s := New(t, Options{Database: database, Config: quick + accounts()})
		shop := newShop(s.East)
		deploy := func(value, version string) {
			t.Helper()
			s.East.Cleanup(s.East.Deploy(ConfigMap("settings", value) + idle("web", Mounts("settings"))))
			Equal(t, s.East.Field("deployment web", MountedPath), "settings-"+version)
		}
		deploy("one", "v000")
		shop.agrees(s.Client)

		for _, table := range indexTables {
			s.Query("DELETE FROM " + table)
		}
		deploy("two", "v001")
		shop.change()
		shop.agrees(s.Client)

		// Nothing but a count tells the observer of this.
		for _, table := range indexTables[2:] {
			s.Query("DELETE FROM " + table)
		}
		shop.agrees(s.Client)
		Contains(t, string(s.Do(http.MethodGet, "/applications", nil).Body), `"name":"shop"`)

		for _, table := range indexTables {
			s.Query("DROP TABLE " + table)
		}
		deploy("three", "v002")
		s.Restart()
		deploy("four", "v003")
		Equal(t, len(Get[[]Fields](s.Client, "/credentials?expand=true")), 2)
		Equal(t, s.Do(http.MethodGet, "/ready", nil).Status, http.StatusOK)
	})
}

func TestRowsThatCannotBeWrittenAreOwnedUpTo(t *testing.T) {
	t.Parallel()
	s := New(t, Options{Config: quick + accounts()})
	shop := newShop(s.East)
	shop.agrees(s.Client)
	s.Query("CREATE TRIGGER refuse BEFORE INSERT ON cd_index_objects WHEN new.name = 'round-1' BEGIN SELECT RAISE(ABORT, 'no room'); END")
	shop.change()
	Eventually(t, "the account to be named", func() bool { return strings.Contains(strings.Join(indexed(s.Client, "east"), " "), "no room") })
	shop.change()
	shop.agrees(s.Client)
}

func TestAReadOnlyServiceKeepsItsOwnIndexInMemory(t *testing.T) {
	t.Parallel()
	writer := New(t, Options{Database: testbed.MySQL(t), Config: accounts()})
	s := New(t, Options{Database: writer.Database, Namespace: writer.Namespace, Config: "clouddriver.readOnly: true\n" + accounts()})
	shop := newShop(s.East)
	shop.agrees(s.Client)
	shop.change()
	shop.agrees(s.Client)
	Equal(t, len(s.Query("SELECT id FROM cd_index_observers")), 1)
	for _, table := range indexTables[1:] {
		Equal(t, s.Query("SELECT account FROM "+table), []string{})
	}
}
