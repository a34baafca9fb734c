package store

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/clouddriver/clouddriver/internal/testing/testbed"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

var epoch = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// revisionAt is a deploy of the application "shop", that many minutes after the epoch.
func revisionAt(minute int, account string) *NewRevision {
	id := fmt.Sprintf("%s-%08d", firstID(epoch.Add(time.Duration(minute)*time.Minute)), minute)
	return &NewRevision{Revision: Revision{
		ID: id, Account: account, Application: "shop", Outcome: apiv1.RevisionApplied, Digest: "d", Record: Blob("{}"),
	}}
}

func (s fixture) deployed(r *NewRevision) {
	s.t.Helper()
	must(s.t, s.End(s.t.Context(), s.running(r.ID), Ending{State: apiv1.TaskSucceeded, At: time.Now(), Revisions: []*NewRevision{r}}))
}

func (s fixture) minutes(f RevisionFilter) (minutes []int) {
	s.t.Helper()
	f.Limit = 100
	found, err := s.Revisions(s.t.Context(), f)
	must(s.t, err)
	for _, r := range found {
		var minute int
		_, err := fmt.Sscanf(r.ID[len(r.ID)-8:], "%d", &minute)
		must(s.t, err)
		minutes = append(minutes, minute)
	}
	return minutes
}

func TestRevisionsAreFoundByEachFilter(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s fixture) {
		for minute, account := range []string{"east", "west", "east", "East"} {
			r := revisionAt(minute, account)
			r.Release, r.User, r.Terms = fmt.Sprint("r%", minute/2), fmt.Sprint("o'user", minute%2), []string{"all", fmt.Sprint(minute), "all"}
			s.deployed(r)
		}
		equal(t, s.minutes(RevisionFilter{}), []int{3, 2, 1, 0})
		equal(t, s.minutes(RevisionFilter{Account: "east", Application: "shop", OldestFirst: true}), []int{0, 2})
		equal(t, s.minutes(RevisionFilter{Release: "r%0"}), []int{1, 0})
		equal(t, s.minutes(RevisionFilter{User: "o'user1"}), []int{3, 1})
		equal(t, s.minutes(RevisionFilter{Term: "all", Account: "east", Before: revisionAt(2, "").ID}), []int{0})
		equal(t, s.minutes(RevisionFilter{Term: "1"}), []int{1})
		equal(t, s.minutes(RevisionFilter{Application: "shop", Since: epoch.Add(time.Minute), Until: epoch.Add(2 * time.Minute)}), []int{2, 1})
		newest, err := s.NewestByTerm(t.Context(), []string{"all", "2"}, epoch.Add(time.Minute))
		must(t, err)
		equal(t, newest, map[string]string{"all": revisionAt(1, "").ID})
	})
}

func TestAnOutcomeIsWrittenOnce(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s fixture) {
		r := revisionAt(0, "east")
		r.Watched = true
		s.deployed(r)
		for _, r.Outcome = range []apiv1.RevisionOutcome{apiv1.RevisionStable, apiv1.RevisionFailed} {
			must(t, s.SaveOutcomes(t.Context(), []Revision{r.Revision}))
		}
		equal(t, s.count("cd_revisions WHERE outcome = 'stable' AND watched = 0"), 1)
	})
}

func TestAPurgeLeavesEachAccountItsLastDeploysAndTheirManifests(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s fixture) {
		for minute, account := range []string{"west", "east", "east", "east", "east", "east"} {
			r := revisionAt(minute, account)
			r.Terms, r.Manifests, r.Content = []string{"image"}, fmt.Sprintf("m%d%d", minute%2, minute/3), []int{minute}
			if minute == 5 {
				// A scale is nothing to go back to.
				r.Digest, r.Manifests = "", ""
			}
			s.deployed(r)
		}
		_, err := s.exec(t.Context(), `UPDATE cd_manifests SET used_at = 0`)
		must(t, err)
		purged, err := s.PurgeRevisions(t.Context(), epoch.Add(time.Hour), 2)
		must(t, err)
		equal(t, purged, 2)
		equal(t, s.minutes(RevisionFilter{}), []int{5, 4, 3, 0})
		equal(t, s.count("cd_revision_terms"), 4)
		equal(t, s.count("cd_manifests"), 3)
		shared, err := s.Manifests(t.Context(), &Revision{Manifests: "m00"})
		must(t, err)
		equal(t, string(shared), "[0]")
	})
}

// BenchmarkPageOfHistory reads 100 revisions from the middle of a history.
func BenchmarkPageOfHistory(b *testing.B) {
	for _, size := range []int{1000, 1000000} {
		for engine, url := range map[string]string{"sqlite": "sqlite://" + filepath.Join(b.TempDir(), "db"), "mysql": testbed.MySQL(b)} {
			b.Run(fmt.Sprint(engine, "/", size), func(b *testing.B) {
				s := storeWithHistory(b, url, size)
				middle := revisionAt(size/2, "").ID
				for name, filter := range map[string]RevisionFilter{
					"all": {}, "account": {Account: "a0"}, "application": {Account: "a0", Application: "shop"},
					"release": {Release: "r0"}, "user": {User: "u0"}, "image": {Term: "i0"},
				} {
					filter.Before, filter.Limit = middle, 100
					b.Run(name, func(b *testing.B) {
						for b.Loop() {
							if page, err := s.Revisions(b.Context(), filter); len(page) != filter.Limit {
								b.Fatalf("got %d revisions and %v", len(page), err)
							}
						}
					})
				}
			})
		}
	}
}

// storeWithHistory gives each value of each filter 250 revisions, spread over the whole history.
func storeWithHistory(b *testing.B, url string, size int) *Store {
	s, err := Open(b.Context(), Options{URL: url, Log: slog.New(slog.DiscardHandler)})
	for first := 0; first < size && err == nil; first += 1000 {
		var revisions, terms [][]any
		for minute := first; minute < first+1000; minute++ {
			id, n := revisionAt(minute, "").ID, fmt.Sprint(minute%(size/250))
			revisions = append(revisions, []any{id, "deployManifest", "a" + n, "shop", "r" + n, "u" + n, nil, "", 0, "stable", "", 0, "d", "m", make([]byte, 600)})
			terms = append(terms, []any{hashTerm("i" + n), id})
		}
		err = s.transact(b.Context(), func(ctx context.Context, tx *sqlx.Tx) error {
			if err := insert(ctx, tx, "cd_revisions ("+revisionColumns+")", "", revisions); err != nil {
				return err
			}
			return insert(ctx, tx, "cd_revision_terms (term, revision)", "", terms)
		})
	}
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = s.Close() })
	return s
}
