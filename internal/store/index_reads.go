package store

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/clouddriver/clouddriver/internal/manifest"
)

// fewAccounts is the most that a query names. With more it reads the rows of all.
const fewAccounts = 100

// WorkloadFilter selects rows of IndexWorkloads. An empty field matches all.
type WorkloadFilter struct {
	// Accounts only narrows the search, so the answer may hold others.
	Accounts  []string
	Namespace string
	// Application is nil for all, since a workload may have the empty one.
	Application *string
	// Containing is a text that the row's JSON must have.
	Containing string
	// At asks the history for how things were then.
	At time.Time
	// After is the last row of the previous page.
	After *IndexRow
	Limit int
}

func (f WorkloadFilter) table() (table IndexTable, where conditions) {
	if len(f.Accounts) > 0 && len(f.Accounts) <= fewAccounts {
		where.add("account IN (?)", f.Accounts)
	}
	where.equal("namespace", f.Namespace)
	if f.Containing != "" {
		where.add("INSTR(detail, ?) > 0", f.Containing)
	}
	if f.At.IsZero() {
		return IndexWorkloads, where
	}
	where.add("began_at <= ? AND ended_at + 0 > ?", f.At.UnixMilli(), f.At.UnixMilli())
	return IndexHistory, where
}

// Workloads returns rows by account, namespace, kind and name.
func (s *Store) Workloads(ctx context.Context, f WorkloadFilter) ([]IndexRow, error) {
	table, where := f.table()
	from := string(table)
	if f.Application != nil {
		from += " " + s.byIndex(from+"_application")
		where.add("application = ?", *f.Application)
	}
	if after := f.After; after != nil {
		s.after(&where, []string{"account", "namespace", "kind", "name"}, after.Account, after.Namespace, string(after.Kind), after.Name)
	}
	return list[IndexRow](ctx, s.engine,
		`SELECT `+indexColumns+` FROM `+from+where.String()+` ORDER BY account, namespace, kind, name LIMIT ?`,
		append(where.args, f.Limit)...)
}

// Peers is Workloads in another order, which puts each next to its peers in other accounts.
// It does not read the history.
func (s *Store) Peers(ctx context.Context, f WorkloadFilter) ([]IndexRow, error) {
	_, where := f.table()
	columns, after := []string{"application", "text", "account", "namespace", "name"}, cmp.Or(f.After, &IndexRow{})
	values := []any{after.Application, after.Text, after.Account, after.Namespace, after.Name}
	if f.Application != nil {
		where.add("application = ?", *f.Application)
		columns, values = columns[1:], values[1:]
	}
	s.after(&where, columns, values...)
	return list[IndexRow](ctx, s.engine,
		`SELECT `+indexColumns+` FROM cd_index_workloads `+s.byIndex("cd_index_workloads_peers")+where.String()+
			` ORDER BY `+strings.Join(columns, ", ")+` LIMIT ?`, append(where.args, f.Limit)...)
}

// PlacesOf returns the rows of IndexPlaces for a few accounts.
func (s *Store) PlacesOf(ctx context.Context, accounts []string) ([]IndexRow, error) {
	return list[IndexRow](ctx, s.engine, `SELECT `+indexColumns+` FROM cd_index_places WHERE account IN (?)`, accounts)
}

// ObjectSearch selects rows of IndexObjects in a few accounts.
type ObjectSearch struct {
	Accounts []string
	Kinds    []manifest.Kind
	// Text, if set, must be in a row's. UID finds a row whatever its text.
	Text, UID string
}

// SearchObjects returns rows by account, kind, namespace and name.
func (s *Store) SearchObjects(ctx context.Context, q ObjectSearch) ([]IndexRow, error) {
	var where conditions
	where.add("account IN (?) AND kind IN (?)", q.Accounts, q.Kinds)
	switch {
	case q.UID != "":
		where.add("(INSTR(text, ?) > 0 OR INSTR(detail, ?) > 0)", q.Text, q.UID)
	case q.Text != "":
		where.add("INSTR(text, ?) > 0", q.Text)
	}
	return list[IndexRow](ctx, s.engine,
		`SELECT `+indexColumns+` FROM cd_index_objects`+where.String()+` ORDER BY account, kind, namespace, name`, where.args...)
}

// ObjectsFrom returns the rows of IndexObjects that have ref's name, or that name with a version.
func (s *Store) ObjectsFrom(ctx context.Context, account string, ref manifest.Ref) ([]IndexRow, error) {
	return list[IndexRow](ctx, s.engine, `SELECT `+indexColumns+` FROM cd_index_objects
		WHERE account = ? AND kind = ? AND namespace = ? AND name >= ? AND name < ?`,
		account, string(ref.Kind), ref.Namespace, ref.Name, ref.Name+"-w")
}

// IndexedVersions returns the rows of IndexObjects that some versions have.
func (s *Store) IndexedVersions(ctx context.Context, keys []VersionKey) ([]IndexRow, error) {
	args := make([][]any, len(keys))
	for i, k := range keys {
		args[i] = []any{k.Account, string(k.Kind), k.Namespace, k.Reference()}
	}
	return listAny[IndexRow](ctx, s.engine, `SELECT `+indexColumns+` FROM cd_index_objects `+s.byPrimaryKey+` WHERE `,
		`(account = ? AND kind = ? AND namespace = ? AND name = ?)`, args)
}

// Stretch is a row of IndexHistory.
type Stretch struct {
	IndexRow
	BeganAt int64 `db:"began_at"`
}

// StretchFilter needs an application or, with one account, an object.
type StretchFilter struct {
	WorkloadFilter
	// Object also finds its versions, and perhaps more.
	Object manifest.Ref
	// Until is in epoch milliseconds.
	Until int64
}

// Stretches returns those that began last.
func (s *Store) Stretches(ctx context.Context, f StretchFilter) ([]Stretch, error) {
	_, where := f.table()
	from := "cd_index_history"
	if ref := f.Object; ref.Name != "" {
		where.add("namespace = ? AND kind = ? AND name >= ? AND name < ?", ref.Namespace, string(ref.Kind), ref.Name, ref.Name+"-w")
	} else {
		from += " " + s.byIndex("cd_index_history_began")
		where.add("application = ?", *f.Application)
	}
	where.add("began_at <= ?", f.Until)
	return list[Stretch](ctx, s.engine, `SELECT `+indexColumns+`, began_at FROM `+from+where.String()+` ORDER BY began_at DESC LIMIT ?`,
		append(where.args, f.Limit)...)
}
