package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Revision is one line of an account's history. It holds nothing secret.
type Revision struct {
	// ID starts with its task's, and so sorts by the time of acceptance.
	ID          string                `db:"id"`
	Operation   string                `db:"operation"`
	Account     string                `db:"account"`
	Application string                `db:"application"`
	Release     string                `db:"release_name"`
	User        string                `db:"user_name"`
	Proof       Proof                 `db:"proof"`
	Execution   string                `db:"execution"`
	CreatedAt   int64                 `db:"created_at"`
	Outcome     apiv1.RevisionOutcome `db:"outcome"`
	Reason      string                `db:"reason"`
	// Watched says that the service is still looking for its outcome.
	Watched bool `db:"watched"`
	// Digest is of all that was deployed, and Manifests is the key of the manifests
	// alone. Both are empty for a line that cannot be deployed again.
	Digest    string `db:"digest"`
	Manifests string `db:"manifests"`
	// Record is a revision.Record.
	Record Blob `db:"record"`
}

// TaskID returns the task that made the revision.
func (r Revision) TaskID() string {
	id, _, _ := strings.Cut(r.ID, ".")
	return id
}

// NewRevision is a revision with all that is stored beside it.
type NewRevision struct {
	Revision
	// Terms are the texts that find it.
	Terms []string
	// Content is the manifests. It is encoded only if the store lacks them.
	Content any
}

const (
	revisionColumns = `id, operation, account, application, release_name, user_name, proof, execution, created_at,
		outcome, reason, watched, digest, manifests, record`
	longestReason = 1000
)

// clipTo cuts text to a column's size, between characters.
func clipTo(text string, size int) string {
	return strings.ToValidUTF8(text[:min(len(text), size)], "")
}

func hashTerm(term string) string {
	sum := sha256.Sum256([]byte(term))
	return hex.EncodeToString(sum[:16])
}

func addRevision(ctx context.Context, tx *sqlx.Tx, r *NewRevision) error {
	_, err := execCounting(ctx, tx, `INSERT INTO cd_revisions (`+revisionColumns+`) VALUES (?`+strings.Repeat(", ?", 14)+`)`,
		r.ID, r.Operation, r.Account, Clip(r.Application), r.Release, r.User, r.Proof, Clip(r.Execution), r.CreatedAt,
		string(r.Outcome), clipTo(r.Reason, longestReason), r.Watched, r.Digest, r.Manifests, []byte(r.Record))
	if err != nil {
		return err
	}
	var rows [][]any
	for _, term := range slices.Compact(slices.Sorted(slices.Values(r.Terms))) {
		rows = append(rows, []any{hashTerm(term), r.ID})
	}
	return insert(ctx, tx, "cd_revision_terms (term, revision)", "", rows)
}

// Revision returns one revision, or a fault.NotFound.
func (s *Store) Revision(ctx context.Context, id string) (*Revision, error) {
	var r Revision
	err := s.get(ctx, &r, `SELECT `+revisionColumns+` FROM cd_revisions WHERE id = ?`, id)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, fault.New(fault.NotFound,
			"revision %s does not exist; 'clouddriver history' and GET /v1/revisions list those that do", Clip(id))
	}
	return &r, err
}

// RevisionFilter selects revisions. An empty field matches all.
type RevisionFilter struct {
	Account, Application, Release, User, Term string
	// Deploys leaves out the lines that cannot be deployed again.
	Deploys bool
	// Watched leaves out those whose outcome is no longer looked for.
	Watched      bool
	Since, Until time.Time
	// After and Before are ids, and are themselves left out.
	After, Before string
	// OldestFirst is only for a filter with no Visibility.
	OldestFirst bool
	Visibility  *Visibility
	Limit       int
}

// firstID sorts before the ids of that millisecond, and after all earlier ones.
func firstID(at time.Time) string {
	const last = 1<<48 - 1
	ms := min(max(at.UnixMilli(), 0), last)
	return fmt.Sprintf("%08x-%04x", ms>>16, ms&0xffff)
}

// Revisions returns the selected revisions, by default newest first.
func (s *Store) Revisions(ctx context.Context, f RevisionFilter) ([]Revision, error) {
	if f.Visibility == nil {
		return s.walkRevisions(ctx, f)
	}
	where := f.conditions("id")
	if f.Term != "" {
		where.add("EXISTS (SELECT 1 FROM cd_revision_terms WHERE term = ? AND revision = id)", hashTerm(f.Term))
	}
	return listing[Revision]{
		table: "cd_revisions", columns: revisionColumns, keys: "id", order: "id DESC",
		compare:     func(a, b Revision) int { return strings.Compare(b.ID, a.ID) },
		application: "application",
		byAccount:   "cd_revisions_account", byApplication: "cd_revisions_application", byBoth: "cd_revisions_history",
		where: where, limit: f.Limit, account: f.Account, seesAccount: f.Visibility.Account,
		seesApplication: func(name string) bool {
			return (f.Application == "" || name == f.Application) && f.Visibility.seesApplication(name)
		},
		sees: func(r Revision) bool {
			return f.Visibility.Account(r.Account) && f.Visibility.seesApplication(r.Application)
		},
		walk: func(after *Revision, limit int) ([]Revision, error) {
			rest := f
			rest.Limit = limit
			if after != nil {
				rest.Before = after.ID
			}
			return s.walkRevisions(ctx, rest)
		},
	}.read(ctx, s.engine)
}

// conditions leaves out the term. The id is in the column of that name.
func (f RevisionFilter) conditions(id string) (where conditions) {
	where.equal("account", f.Account)
	where.equal("application", f.Application)
	where.equal("release_name", f.Release)
	where.equal("user_name", f.User)
	if f.Deploys {
		where.add("digest <> ''")
	}
	if f.Watched {
		where.add("watched = 1")
	}
	where.between(id, f.After, f.Before, f.Since, f.Until)
	return where
}

// walkRevisions takes the narrowest index that has their order, so a page does not cost more as they grow.
func (s *Store) walkRevisions(ctx context.Context, f RevisionFilter) ([]Revision, error) {
	from, id, where := "cd_revisions", "id", f.conditions("id")
	if f.Term != "" {
		// CROSS JOIN fixes the order of the tables in SQLite, and the index does in MySQL.
		from, id = "cd_revision_terms CROSS JOIN cd_revisions "+s.byPrimaryKey+" ON id = revision", "revision"
		where = f.conditions(id)
		where.add("term = ?", hashTerm(f.Term))
	} else if index := f.index(); index != "" {
		from += " " + s.byIndex(index)
	}
	if !f.OldestFirst {
		id += " DESC"
	}
	query := `SELECT ` + revisionColumns + ` FROM ` + from + where.String() + ` ORDER BY ` + id + ` LIMIT ?`
	return list[Revision](ctx, s.engine, query, append(where.args, f.Limit)...)
}

func (f RevisionFilter) index() string {
	switch {
	case f.Watched:
		return "cd_revisions_watched"
	case f.Account != "" && f.Application != "":
		return "cd_revisions_history"
	case f.Release != "":
		return "cd_revisions_release"
	case f.Account != "":
		return "cd_revisions_account"
	case f.Application != "":
		return "cd_revisions_application"
	case f.User != "":
		return "cd_revisions_user"
	}
	return ""
}

// Watch is a revision whose outcome is not known yet.
type Watch struct {
	ID        string `db:"id"`
	CreatedAt int64  `db:"created_at"`
}

// Watches returns the oldest watched revisions.
func (s *Store) Watches(ctx context.Context, limit int) ([]Watch, error) {
	return list[Watch](ctx, s.engine, `SELECT id, created_at FROM cd_revisions WHERE watched = 1 ORDER BY created_at LIMIT ?`, limit)
}

// SaveOutcomes ends the watch on revisions, in one commit. An outcome that is
// already stable or failed stays.
func (s *Store) SaveOutcomes(ctx context.Context, revisions []Revision) error {
	if len(revisions) == 0 {
		return nil
	}
	revisions = slices.SortedFunc(slices.Values(revisions), func(a, b Revision) int { return strings.Compare(a.ID, b.ID) })
	return s.transact(ctx, func(ctx context.Context, tx *sqlx.Tx) error {
		for _, r := range revisions {
			_, err := tx.ExecContext(ctx, `UPDATE cd_revisions SET outcome = ?, reason = ?, watched = 0 WHERE id = ? AND outcome = ?`,
				string(r.Outcome), clipTo(r.Reason, longestReason), r.ID, string(apiv1.RevisionApplied))
			if err == nil {
				err = updateOutcome(ctx, tx, r.TaskID())
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// PurgeRevisions deletes, a batch at a time, the revisions from before a time,
// unless fewer than keep deploys of their application in their account are newer.
func (s *Store) PurgeRevisions(ctx context.Context, before time.Time, keep int) (purged int, err error) {
	query := `SELECT id FROM cd_revisions AS old WHERE id > ? AND id < ? AND (SELECT newer.id FROM cd_revisions AS newer ` +
		s.byIndex("cd_revisions_history") + ` WHERE newer.account = old.account AND newer.application = old.application
			AND newer.id > old.id AND newer.digest <> '' ORDER BY newer.id LIMIT 1 OFFSET ?) IS NOT NULL ORDER BY id LIMIT ?`
	for after := ""; ; {
		ids, err := list[string](ctx, s.engine, query, after, firstID(before), keep-1, batch)
		if err == nil {
			err = s.execIn(ctx, ids, `DELETE FROM cd_revision_terms WHERE revision IN (?)`)
		}
		if err == nil {
			err = s.execIn(ctx, ids, `DELETE FROM cd_revisions WHERE id IN (?)`)
		}
		if err != nil {
			return purged, err
		}
		purged += len(ids)
		if len(ids) < batch {
			return purged, s.purgeManifests(ctx, before)
		}
		after = ids[len(ids)-1]
	}
}
