package store

import (
	"context"
	"maps"
	"slices"
	"time"
)

// NewestByTerm returns the id of the newest revision that each term finds, if it finds any.
// Unless at is zero, only the revisions that had been accepted by then count.
func (s *Store) NewestByTerm(ctx context.Context, terms []string, at time.Time) (map[string]string, error) {
	byHash := make(map[string]string, len(terms))
	for _, term := range terms {
		byHash[hashTerm(term)] = term
	}
	type found struct {
		Term     string `db:"term"`
		Revision string `db:"revision"`
	}
	var where conditions
	where.between("revision", "", "", time.Time{}, at)
	where.add("term IN (?)")
	rows, err := listIn[found](ctx, s.engine, slices.Sorted(maps.Keys(byHash)), `SELECT term, revision FROM
		(SELECT term, MAX(revision) AS revision FROM cd_revision_terms`+where.String()+` GROUP BY term) AS newest`, where.args...)
	newest := make(map[string]string, len(rows))
	for _, row := range rows {
		newest[byHash[row.Term]] = row.Revision
	}
	return newest, err
}

// RevisionAuthors returns, by id, who made some revisions, when, and with what label.
func (s *Store) RevisionAuthors(ctx context.Context, ids []string) (map[string]Revision, error) {
	rows, err := listIn[Revision](ctx, s.engine, slices.Compact(slices.Sorted(slices.Values(ids))),
		`SELECT id, operation, release_name, user_name, created_at FROM cd_revisions WHERE id IN (?)`)
	byID := make(map[string]Revision, len(rows))
	for _, row := range rows {
		byID[row.ID] = row
	}
	return byID, err
}
