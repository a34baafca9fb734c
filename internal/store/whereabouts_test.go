package store

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

func TestAnApplicationIsPresentWhereItHasTasksOrLiveVersions(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s fixture) {
		for _, task := range []Task{
			{ID: "1", Account: "east", Application: "cart"},
			{ID: "2", Account: "north", Application: "cart"},
			{ID: "3", Account: "east", Application: "Cart"},
			{ID: "4", Account: "south"},
		} {
			s.add(task, 0)
		}
		s.save(version("prefs", 0, 1),
			with(version("prefs", 0, 1), func(v *Version) { v.Account = "west" }),
			with(version("prefs", 0, 1), func(v *Version) { v.Account, v.DeletedAt = "left", 2 }),
			with(version("prefs", 0, 1), func(v *Version) { v.Account, v.Application = "south", "" }))

		cart := []Presence{{"cart", "east"}, {"cart", "north"}, {"cart", "west"}}
		for application, want := range map[string][]Presence{"cart": cart, "": append([]Presence{{"Cart", "east"}}, cart...), "absent": nil} {
			got, err := s.Presences(t.Context(), application)
			must(t, err)
			slices.SortFunc(got, func(a, b Presence) int {
				return cmp.Or(cmp.Compare(a.Application, b.Application), cmp.Compare(a.Account, b.Account))
			})
			equal(t, got, want)
		}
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
