package store

import (
	"slices"
	"testing"
	"time"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

func TestAnApplicationIsPresentWhereItHasRevisionsOrLiveVersions(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s fixture) {
		s.deployed(revisionAt(0, "north"))
		s.deployed(revisionAt(1, "north"))
		s.save(version("prefs", 0, 1),
			with(version("prefs", 0, 1), func(v *Version) { v.Account = "west" }),
			with(version("prefs", 0, 1), func(v *Version) { v.Account, v.DeletedAt = "left", 2 }),
			with(version("prefs", 0, 1), func(v *Version) { v.Account, v.Application = "south", "" }))

		got, err := s.Presences(t.Context(), []string{"north", "west", "left", "south"})
		must(t, err)
		equal(t, got, []Presence{{"shop", "north"}, {"cart", "west"}})
	})
}

func TestDeployedNamespacesAreThoseOfAnAccountsWorkloadsAndVersions(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s fixture) {
		workload := func(account, namespace string) Deployment {
			return Deployment{Account: account, Namespace: namespace, Kind: manifest.Deployment, Name: "web", TaskID: "1", Bindings: []byte("[]")}
		}
		must(t, s.End(t.Context(), s.running("1"), Ending{
			State: apiv1.TaskSucceeded, At: time.Now(),
			Deployments: []Deployment{workload("east", "shop"), workload("east", "billing"), workload("west", "theirs")},
		}))
		s.save(version("prefs", 0, 1),
			with(version("prefs", 0, 1), func(v *Version) { v.Namespace, v.DeletedAt = "emptied", 2 }),
			with(version("prefs", 0, 1), func(v *Version) { v.Account, v.Namespace = "East", "twin" }))

		for account, want := range map[string][]string{"east": {"billing", "emptied", "shop"}, "absent": nil} {
			got, err := s.DeployedNamespaces(t.Context(), account)
			must(t, err)
			slices.Sort(got)
			equal(t, got, want)
		}
	})
}
