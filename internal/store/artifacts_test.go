package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

func TestNewsOfAVersionMergesAlikeInEitherOrder(t *testing.T) {
	made := with(version("", 0, 10), func(v *Version) { v.TaskID, v.User, v.OnItsOwnAt = "maker", "ana", 10 })
	gone := with(version("", 0, 0), func(v *Version) { v.DeletedAt = 30 })
	successor := with(version("", 0, 5), func(v *Version) { v.UID, v.Digest, v.CreatedAt = "successor", "other", 4 })
	cases := map[string]struct{ one, other, want Version }{
		"seen by another task": {made, with(version("", 0, 0), func(v *Version) { v.Digest = "as the cluster has it" }), made},
		"deployed again": {
			made, with(version("", 0, 20), func(v *Version) { v.Application = "till" }),
			with(made, func(v *Version) { v.DeployedAt, v.Application = 20, "till" }),
		},
		"deleted": {made, gone, with(made, func(v *Version) { v.DeletedAt = 30 })},
		"seen before it was deleted": {
			with(made, func(v *Version) { v.SeenAt = 30 }), gone, with(made, func(v *Version) { v.SeenAt, v.DeletedAt = 30, 30 }),
		},
		"brought back by a restore": {with(made, func(v *Version) { v.SeenAt = 40 }), gone, with(made, func(v *Version) { v.SeenAt = 40 })},
		"written by a task that failed": {
			with(made, func(v *Version) { v.Deploys, v.SeenAt = "first", 10 }), with(version("", 0, 0), func(v *Version) { v.WrittenAt, v.SeenAt = 20, 20 }),
			with(made, func(v *Version) { v.Deploys, v.WrittenAt, v.SeenAt = "first", 20, 20 }),
		},
		"an older task read its history last": {
			with(made, func(v *Version) { v.Deploys, v.SeenAt = "one", 11 }), with(version("", 0, 5), func(v *Version) { v.Deploys, v.SeenAt = "both", 12 }),
			with(made, func(v *Version) { v.Deploys, v.SeenAt = "both", 12 }),
		},
		"its name was taken again": {gone, successor, successor},
	}
	onEachDatabase(t, func(t *testing.T, s fixture) {
		for name, tc := range cases {
			for i, batches := range [][][]Version{{{tc.one}, {tc.other}}, {{tc.other}, {tc.one}}, {{tc.one, tc.other}}} {
				rename := func(v *Version) { v.Name = fmt.Sprint(name, " ", i) }
				for _, news := range batches {
					for j := range news {
						rename(&news[j])
					}
					s.save(news...)
				}
				want := with(tc.want, rename)
				equal(t, s.artifacts(ArtifactFilter{Name: want.Name, Deleted: true})[0].Version, want)
			}
		}
	})
}

func TestAFamilyIsItsLiveVersionsAndItsHighest(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s fixture) {
		deleted := func(v *Version) { v.DeletedAt = 9 }
		want := []Version{version("live", 1, 1), version("prefs", 1, 1), with(version("prefs", 1000, 1), deleted)}
		s.save(want...)
		s.save(with(version("prefs", 999, 1), deleted), with(version("live", 0, 1), deleted), version("unasked", 0, 1),
			with(version("prefs", 2000, 1), func(v *Version) { v.Account = "west" }),
			with(version("prefs", 2000, 1), func(v *Version) { v.Namespace = "billing" }),
			with(version("prefs", 2000, 1), func(v *Version) { v.Kind = manifest.Secret }))

		// The names span two statements.
		families := map[string]string{"live": "live here", "prefs": "prefs here"}
		for i := range batch {
			families[fmt.Sprint("absent-", i)] = fmt.Sprint(i)
		}
		got, _, err := s.FamiliesAndReservations(t.Context(), "east", manifest.ConfigMap, "shop", families, "")
		must(t, err)
		slices.SortFunc(got, func(a, b Version) int {
			return strings.Compare(a.Name+fmt.Sprint(a.Number), b.Name+fmt.Sprint(b.Number))
		})
		equal(t, got, want)
	})
}

func TestADigestIsGivenOnlyWhenItIsCertain(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s fixture) {
		s.save(with(version("prefs", 0, 1), func(v *Version) { v.DeletedAt = 2 }), version("prefs", 1, 1),
			with(version("prefs", 0, 1), func(v *Version) { v.Namespace = "billing" }),
			with(version("prefs", 1, 1), func(v *Version) { v.Namespace, v.Digest = "billing", "other" }))
		for _, tc := range []struct {
			namespace string
			number    int
			want      string
		}{{"shop", 0, "content"}, {"", 0, "content"}, {"billing", 1, "other"}, {"", 1, ""}, {"shop", 2, ""}} {
			got, err := s.Recorded(t.Context(), VersionKey{"east", "prefs", manifest.ConfigMap, tc.namespace, tc.number})
			must(t, err)
			equal(t, cmp.Or(got, &Version{}).Digest, tc.want)
		}
	})
}

func TestManyVersionsAreReadByTheirKeys(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s fixture) {
		keys, want := []VersionKey{version("absent", 0, 1).VersionKey}, map[VersionKey]Version{}
		rows := []Version{version("other", 0, 1)}
		for number := range 120 {
			row := version("prefs", number, 1)
			rows = append(rows, row)
			keys = append(keys, row.VersionKey)
			want[row.VersionKey] = row
		}
		s.save(rows...)
		got, err := s.VersionsAt(t.Context(), keys)
		must(t, err)
		equal(t, got, want)
	})
}

func TestTheCurrentVersionIsTheLiveOneDeployedLast(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s fixture) {
		current := func(f ArtifactFilter) (references []string) {
			for _, a := range s.artifacts(f) {
				if a.Current {
					references = append(references, a.Reference())
				}
			}
			return references
		}
		s.save(version("prefs", 0, 10), version("prefs", 1, 20), version("prefs", 2, 0), version("never", 0, 0), version("tied", 0, 5), version("tied", 1, 5))
		equal(t, current(ArtifactFilter{}), []string{"prefs-v001", "tied-v001"})

		s.save(with(version("prefs", 0, 30), func(v *Version) { v.Application = "till" }))
		equal(t, current(ArtifactFilter{Name: "prefs"}), []string{"prefs-v000"})
		// A filter hides the current version without promoting another.
		equal(t, current(ArtifactFilter{Name: "prefs", Application: "cart"}), nil)

		s.save(with(version("prefs", 0, 0), func(v *Version) { v.DeletedAt = 40 }))
		equal(t, current(ArtifactFilter{Name: "prefs", Deleted: true}), []string{"prefs-v001"})
		equal(t, len(s.artifacts(ArtifactFilter{Name: "prefs"})), 2)
	})
}

func TestPagesHoldEveryVersionOnceInKeyOrder(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s fixture) {
		// Each column of the key takes two values, so a page ends at every kind of boundary.
		var want, got []Version
		for i := range 32 {
			key := VersionKey{
				[]string{"East", "east"}[i>>4], []string{"a", "a-b"}[i>>3&1], []manifest.Kind{manifest.ConfigMap, manifest.Secret}[i>>2&1],
				[]string{"billing", "shop"}[i>>1&1], []int{9, 10}[i&1],
			}
			want = append(want, Version{VersionKey: key})
		}
		s.save(want...)
		for filter := (ArtifactFilter{Limit: 3}); len(got) <= len(want); filter.After = &got[len(got)-1].VersionKey {
			page := s.artifacts(filter)
			if len(page) == 0 {
				break
			}
			for _, a := range page {
				got = append(got, a.Version)
			}
		}
		equal(t, got, want)

		places, err := s.Places(t.Context(), ArtifactFilter{Account: "east", Kind: manifest.Secret, Namespace: "shop"})
		must(t, err)
		equal(t, places, []manifest.Ref{{Kind: manifest.Secret, Namespace: "shop", Name: "a"}, {Kind: manifest.Secret, Namespace: "shop", Name: "a-b"}})
	})
}

func TestNamesCompareByteForByte(t *testing.T) {
	names := []string{"cart", "Cart", "cart ", "cärt", "ca\u0308rt", "🛒", "🧺", `it's "ours"`, `back\`, "?", "c%", "c_rt", "1", "01", "a\x00b", "a\x00c"}
	onEachDatabase(t, func(t *testing.T, s fixture) {
		for i, name := range names {
			s.save(with(version(name, 0, 1), func(v *Version) { v.Account, v.Application, v.User = name, name, name }))
			_, err := s.AddTask(t.Context(), &Task{ID: fmt.Sprint(i), RequestID: name, Account: name, Application: name, User: name}, []byte(name), 0)
			must(t, err)
		}
		for i, name := range names {
			for _, filter := range []ArtifactFilter{{Account: name}, {Name: name}, {Application: name}} {
				if found := s.artifacts(filter); len(found) != 1 || found[0].User != name {
					t.Errorf("%+v selects %+v", filter, found)
				}
			}
			id, err := s.Repeated(t.Context(), name, []byte(name))
			must(t, err)
			work := s.claim(name)
			equal(t, []string{id, work.ID, work.User}, []string{fmt.Sprint(i), fmt.Sprint(i), name})
			equal(t, s.claim(name), nil)
		}

		// A cluster's annotation may be of any length, and is cut between characters.
		s.save(with(version("long", 0, 1), func(v *Version) { v.Application = strings.Repeat("é", MaxText) }))
		equal(t, s.artifacts(ArtifactFilter{Name: "long"})[0].Application, strings.Repeat("é", MaxText/2))
	})
}

func TestTasksThatEndTogetherKeepEveryVersionAndOneRowForAWorkload(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s fixture) {
		const tasks, names = 4, batch + 1
		leases := make([]Lease, tasks)
		for i := range leases {
			leases[i] = s.running(fmt.Sprint("task-", i))
		}
		web := Deployment{Account: "east", Namespace: "shop", Kind: manifest.Deployment, Name: "web", Bindings: []byte("[]")}
		together(t, tasks, func(i int) error {
			ending := Ending{State: apiv1.TaskSucceeded, At: time.Now(), Deployments: []Deployment{web}}
			for n := range names {
				ending.Versions = append(ending.Versions, version(fmt.Sprint("prefs-", (n+100*i)%names), 0, int64(i+1)))
			}
			return s.End(t.Context(), leases[i], ending)
		})
		equal(t, s.count(fmt.Sprint("cd_artifacts WHERE deployed_at = ", tasks)), names)

		fleet := web
		web.TaskID, web.User, web.DeployedAt, fleet.Kind, fleet.Namespace = "last", "ana", 9, "Fleet.example.test", "billing"
		must(t, s.End(t.Context(), s.running("last"), Ending{State: apiv1.TaskSucceeded, At: time.Now(), Deployments: []Deployment{web, fleet}}))
		key := DeploymentKey{"east", manifest.Ref{Kind: web.Kind, Namespace: "shop", Name: web.Name}}
		deployments, err := s.Deployments(t.Context(), []DeploymentKey{key, {"west", key.Ref}})
		must(t, err)
		web.Bindings = nil
		equal(t, deployments, map[DeploymentKey]Deployment{key: web})
		kinds, err := s.KindPlaces(t.Context(), "east")
		must(t, err)
		equal(t, kinds, []KindPlace{{fleet.Kind, "billing"}, {web.Kind, "shop"}})
	})
}
