package store

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/jmoiron/sqlx"

	"github.com/clouddriver/clouddriver/internal/manifest"
)

// IndexTable is one of the tables that an observer writes. Their rows have one shape.
type IndexTable string

// The tables. Package summary says what each holds.
const (
	IndexObjects   IndexTable = "cd_index_objects"
	IndexPlaces    IndexTable = "cd_index_places"
	IndexWorkloads IndexTable = "cd_index_workloads"
	// IndexHistory is written as if it held only the present. A row that is replaced or deleted is ended, and stays.
	// A deletion also leaves a row of no length and no text.
	IndexHistory IndexTable = "cd_index_history"
)

// IndexRow is a row of an IndexTable. It holds no value of a ConfigMap or Secret.
type IndexRow struct {
	Account   string        `db:"account"`
	Namespace string        `db:"namespace"`
	Kind      manifest.Kind `db:"kind"`
	Name      string        `db:"name"`
	// Application is in lower case.
	Application string `db:"application"`
	// Text is what a search looks in for an object. For a workload it is what its peers in other
	// accounts share, and in the history what tells one stretch from the next.
	Text   string `db:"text"`
	Detail []byte `db:"detail"`
}

const indexColumns = "account, namespace, kind, name, application, text, detail"

// Ref is the row's key within its account.
func (r IndexRow) Ref() manifest.Ref {
	return manifest.Ref{Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

// IndexPart is some of one account's rows.
type IndexPart struct {
	Account string
	// Namespaces is nil for all. Kinds then helps to find the objects in them, and must have every kind.
	Namespaces []string
	Kinds      []manifest.Kind
}

// IndexRows returns a part of a table.
func (s *Store) IndexRows(ctx context.Context, table IndexTable, part IndexPart) ([]IndexRow, error) {
	from, where := s.rowsOf(table, part.Account)
	if table == IndexObjects && len(part.Kinds) > 0 {
		where.add("kind IN (?)", part.Kinds)
	}
	query := `SELECT ` + indexColumns + ` FROM ` + from + where.String()
	if part.Namespaces == nil {
		return list[IndexRow](ctx, s.engine, query, where.args...)
	}
	return listIn[IndexRow](ctx, s.engine, part.Namespaces, query+` AND namespace IN (?)`, where.args...)
}

// CountIndexRows returns how many rows IndexRows has for a whole account.
func (s *Store) CountIndexRows(ctx context.Context, table IndexTable, account string) (count int, err error) {
	from, where := s.rowsOf(table, account)
	err = s.get(ctx, &count, `SELECT COUNT(*) FROM `+from+where.String(), where.args...)
	return count, err
}

func (s *Store) rowsOf(table IndexTable, account string) (from string, where conditions) {
	where.add("account = ?", account)
	if table != IndexHistory {
		return string(table), where
	}
	where.add("ended_at = ?", notEnded)
	return string(table) + " " + s.byIndex("cd_index_history_ended"), where
}

// IndexChange is one row's difference.
type IndexChange struct {
	Table IndexTable
	IndexRow
	// Was and Is say whether the row exists before and after.
	Was, Is bool
}

// IndexWriters is how many observers should write at a time, so that tasks do not queue behind them.
func (s *Store) IndexWriters() int {
	if s.shared {
		return 4
	}
	return 1
}

// ChangeIndex makes changes in their order, in as many short transactions as that takes.
// It fails with ErrLeaseLost if the account has another observer.
func (s *Store) ChangeIndex(ctx context.Context, l IndexLease, changes []IndexChange) error {
	at := s.Now().UnixMilli()
	for chunk := range slices.Chunk(changes, 2*batch) {
		err := s.transact(ctx, func(ctx context.Context, tx *sqlx.Tx) error {
			assignment, args := "version = version", []any{}
			if slices.ContainsFunc(chunk, func(c IndexChange) bool { return c.Table == IndexPlaces || c.Kind == manifest.Namespace }) {
				assignment, args = "version = ?", []any{rand.Int64()}
			}
			if err := fenceIndex(ctx, tx, l, assignment, args...); err != nil {
				return err
			}
			if err := endIndexRows(ctx, tx, l.Account, chunk, at); err != nil {
				return err
			}
			return s.putIndexRows(ctx, tx, l.Account, chunk, at)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func endIndexRows(ctx context.Context, tx *sqlx.Tx, account string, changes []IndexChange, at int64) error {
	type group struct {
		table IndexTable
		manifest.Ref
	}
	names := map[group][]string{}
	for _, c := range changes {
		if c.Was && (!c.Is || c.Table == IndexHistory) {
			key := group{c.Table, c.Ref().Named("")}
			names[key] = append(names[key], c.Name)
		}
	}
	for key, ofGroup := range names {
		statement, args := `DELETE FROM `+string(key.table)+` WHERE`, []any{}
		if key.table == IndexHistory {
			statement, args = `UPDATE cd_index_history SET ended_at = ? WHERE ended_at = ? AND`, []any{at, notEnded}
		}
		err := execInTx(ctx, tx, ofGroup, statement+` account = ? AND namespace = ? AND kind = ? AND name IN (?)`,
			append(args, account, key.Namespace, string(key.Kind))...)
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) putIndexRows(ctx context.Context, tx *sqlx.Tx, account string, changes []IndexChange, at int64) error {
	rows := map[IndexTable][][]any{}
	for _, c := range changes {
		row := []any{account, c.Namespace, string(c.Kind), c.Name, c.Application, c.Text, c.Detail}
		switch {
		case c.Table == IndexHistory && c.Is:
			row = append(row, at, notEnded)
		case c.Table == IndexHistory:
			row = []any{account, c.Namespace, string(c.Kind), c.Name, c.Application, "", c.Detail, at, at}
		case !c.Is:
			continue
		}
		rows[c.Table] = append(rows[c.Table], row)
	}
	for table, ofTable := range rows {
		columns, assignments := indexColumns, "application = new.application, text = new.text, detail = new.detail"
		if table == IndexHistory {
			columns += ", began_at, ended_at"
			assignments += ", ended_at = new.ended_at"
		}
		// SQLite's driver takes the square of a statement's arguments to bind them.
		for chunk := range slices.Chunk(ofTable, 50) {
			if err := s.upsert(ctx, tx, string(table)+" ("+columns+")", assignments, chunk); err != nil {
				return err
			}
		}
	}
	return nil
}
