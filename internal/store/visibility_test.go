package store

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jmoiron/sqlx"

	"github.com/clouddriver/clouddriver/internal/testing/testbed"
)

// fillLists gives each list that many rows, in 100 accounts and 37 applications. Four of
// the oldest belong to the application "Rare" of the account "Far".
func fillLists(ctx context.Context, s *Store, size int) error {
	for n := 0; n < size; {
		err := s.transact(ctx, func(ctx context.Context, tx *sqlx.Tx) error {
			var tasks, revisions, versions [][]any
			for end := n + 50; n < end; n++ {
				id, account, application := revisionAt(n, "").ID, fmt.Sprint("a", n%100), fmt.Sprint("app", n%37)
				switch {
				case n < 1000 && n%331 == 0:
					account, application = "Far", "Rare"
				case n == 7:
					application = ""
				}
				tasks = append(tasks, []any{id, id, "", account, application, application, fmt.Sprint("u", n), "succeeded", 1, "", 1, 1, 1, make([]byte, 600)})
				revisions = append(revisions, []any{id, "", account, application, "", "", nil, "", 0, "stable", "", 0, "d", "m", make([]byte, 600)})
				versions = append(versions, []any{account, id, "configMap", "shop", 0, id, "", application, "", "", 1, 1, 1, "", 0, "", 1, 0})
			}
			for into, rows := range map[string][][]any{
				"cd_tasks (id, request_id, operation, account, application, scope, user_name, state, attempt, owner, step, created_at, finished_at, report)": tasks,
				"cd_revisions (" + revisionColumns + ")": revisions, "cd_artifacts (" + versionColumns + ")": versions,
			} {
				if err := insert(ctx, tx, into, "", rows); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func only(names ...string) func(string) bool {
	return func(name string) bool { return slices.Contains(names, strings.ToLower(name)) }
}

func anyName(string) bool { return true }

func visibilities() map[string]*Visibility {
	all := map[string]*Visibility{
		"nothing":         {Account: only(), Application: anyName},
		"one application": {Account: anyName, Application: only("rare")},
		"one account":     {Account: only("far"), Application: anyName},
		"a few of each":   {Account: only("far", "a7"), Application: only("rare", "app1")},
		"many of each": {
			Account: func(name string) bool { return len(name) == 2 || strings.HasSuffix(name, "0") || name == "Far" },
			Application: func(name string) bool {
				return strings.HasPrefix(name, "app3") || strings.HasSuffix(name, "1") || name == "Rare"
			},
		},
		"all but one": {Account: anyName, Application: func(name string) bool { return name != "app1" }},
		"own tasks":   {Account: only("far"), Application: anyName, User: "u5", Write: anyName},
	}
	for _, visibility := range all {
		if visibility.Write == nil {
			visibility.Write = only()
		}
	}
	return all
}

// pages reads a list to its end, a few rows at a time.
func pages[Row any](t *testing.T, size int, read func(last Row) ([]Row, error)) (all []Row) {
	t.Helper()
	for last := *new(Row); ; last = all[len(all)-1] {
		rows, err := read(last)
		must(t, err)
		if all = append(all, rows...); len(rows) < size {
			return all
		}
	}
}

func TestAListHoldsExactlyWhatItsReaderMaySee(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s fixture) {
		const rows, size = 1000, 25
		ctx := t.Context()
		must(t, fillLists(ctx, s.Store, rows))
		for name, visibility := range visibilities() {
			for _, account := range []string{"", "Far", "a7"} {
				t.Run(name+" "+account, func(t *testing.T) {
					hidden := func(account, application string) bool {
						return !visibility.Account(account) || !visibility.seesApplication(application)
					}
					tasks, err := s.Tasks(ctx, TaskFilter{Account: account, Limit: rows})
					must(t, err)
					equal(t, pages(t, size, func(last Task) ([]Task, error) {
						return s.Tasks(ctx, TaskFilter{Account: account, Visibility: visibility, Before: last.ID, Limit: size})
					}), slices.DeleteFunc(tasks, func(t Task) bool { return hidden(t.Account, t.Application) && t.User != visibility.User }))

					revisions, err := s.Revisions(ctx, RevisionFilter{Account: account, Limit: rows})
					must(t, err)
					equal(t, pages(t, size, func(last Revision) ([]Revision, error) {
						return s.Revisions(ctx, RevisionFilter{Account: account, Visibility: visibility, Before: last.ID, Limit: size})
					}), slices.DeleteFunc(revisions, func(r Revision) bool { return hidden(r.Account, r.Application) }))

					equal(t, pages(t, size, func(last Artifact) ([]Artifact, error) {
						return s.Artifacts(ctx, ArtifactFilter{Account: account, Visibility: visibility, After: &last.VersionKey, Limit: size})
					}), slices.DeleteFunc(s.artifacts(ArtifactFilter{Account: account}), func(a Artifact) bool { return hidden(a.Account, a.Application) }))
				})
			}
		}
		rare, err := s.Tasks(ctx, TaskFilter{Application: "rARE", Limit: size})
		must(t, err)
		equal(t, len(rare), 4)
	})
}

// BenchmarkPageForAReader reads the first page of each list.
func BenchmarkPageForAReader(b *testing.B) {
	const limit = 101
	for _, size := range []int{1000, 100000} {
		for engine, url := range map[string]string{"sqlite": "sqlite://" + filepath.Join(b.TempDir(), "db"), "mysql": testbed.MySQL(b)} {
			ctx := b.Context()
			s, err := Open(ctx, Options{URL: url, Log: quiet})
			if err == nil {
				err = fillLists(ctx, s, size)
			}
			if err == nil {
				err = analyze(ctx, s)
			}
			if err != nil {
				b.Fatal(err)
			}
			b.Cleanup(func() { _ = s.Close() })
			for name, visibility := range visibilities() {
				for list, read := range map[string]func() error{
					"tasks":     func() error { return second(s.Tasks(ctx, TaskFilter{Visibility: visibility, Limit: limit})) },
					"revisions": func() error { return second(s.Revisions(ctx, RevisionFilter{Visibility: visibility, Limit: limit})) },
					"artifacts": func() error { return second(s.Artifacts(ctx, ArtifactFilter{Visibility: visibility, Limit: limit})) },
				} {
					b.Run(fmt.Sprint(engine, "/", list, "/", name, "/", size), func(b *testing.B) {
						for b.Loop() {
							if err := read(); err != nil {
								b.Fatal(err)
							}
						}
					})
				}
			}
		}
	}
}

func second[T any](_ T, err error) error { return err }

// analyze does at once what MySQL does by itself some seconds after a table has grown.
func analyze(ctx context.Context, s *Store) error {
	if !s.shared {
		return nil
	}
	return second(s.exec(ctx, `ANALYZE TABLE cd_tasks, cd_revisions, cd_artifacts`))
}
