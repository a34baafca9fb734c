package store

import (
	"context"
	"slices"
	"strings"
)

// Visibility is what a caller may read. It asks by name, since Fiat's names are in any
// case and may stand for every application that it does not know. Nil sees all.
type Visibility struct {
	Account func(name string) bool
	// Application is not asked about rows that have none.
	Application func(name string) bool
	// User also sees the tasks that they sent to an account that they may Write.
	User  string
	Write func(account string) bool
}

func (v *Visibility) seesAccount(name string) bool { return v == nil || v.Account(name) }

func (v *Visibility) seesApplication(name string) bool {
	return v == nil || name == "" || v.Application(name)
}

// listing is a page of a table whose rows each belong to an account and an application.
type listing[Row any] struct {
	table, columns string
	// keys are the columns of the primary key, which order and compare sort by.
	keys, order string
	compare     func(a, b Row) int
	// application is a column. The indexes lead with the account, with it, or with both, and go on with the keys.
	application                      string
	byAccount, byApplication, byBoth string
	// where holds the filters and the start of the page.
	where conditions
	limit int
	// account, if set, is the one that where selects.
	account                      string
	seesAccount, seesApplication func(string) bool
	// walk reads the selected rows, seen or not, that follow one which may be nil.
	walk func(after *Row, limit int) ([]Row, error)
	sees func(Row) bool
	// further, if set, adds ranges, given the accounts and applications that the table has.
	further func(accounts, applications []string) []indexRange
}

// indexRange is some rows that one index leads to.
type indexRange struct {
	index, clause string
	args          []any
}

// read costs what the caller may see, and not what the table holds. It walks the
// table while that finds enough, and otherwise goes straight to their ranges.
func (l listing[Row]) read(ctx context.Context, e *engine) (seen []Row, err error) {
	const worthWalking, leastWalk = 20, 50
	var after *Row
	for walked, size := 0, max(l.limit, leastWalk); walked <= worthWalking*len(seen); size = max(size, batch) {
		rows, err := l.walk(after, size)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if l.sees(row) {
				seen = append(seen, row)
			}
		}
		if len(seen) >= l.limit || len(rows) < size {
			return seen[:min(len(seen), l.limit)], nil
		}
		after = &rows[size-1]
		walked += size
	}
	ranges, err := l.ranges(ctx, e)
	if err != nil {
		return nil, err
	}
	return l.merge(ctx, e, ranges)
}

func (l listing[Row]) ranges(ctx context.Context, e *engine) (ranges []indexRange, err error) {
	allAccounts := []string{l.account}
	if l.account == "" {
		if allAccounts, err = e.distinct(ctx, l.table, l.byAccount, "account"); err != nil {
			return nil, err
		}
	}
	allApplications, err := e.distinct(ctx, l.table, l.byApplication, l.application)
	if err != nil {
		return nil, err
	}
	if l.further != nil {
		ranges = l.further(allAccounts, allApplications)
	}
	accounts, applications := kept(allAccounts, l.seesAccount), kept(allApplications, l.seesApplication)
	const mostPairs = 200
	switch {
	case len(accounts) == 0 || len(applications) == 0:
	case len(applications) == len(allApplications):
		for _, account := range accounts {
			ranges = append(ranges, indexRange{l.byAccount, "account = ?", []any{account}})
		}
	case len(accounts) == len(allAccounts) && l.account == "":
		for _, application := range applications {
			ranges = append(ranges, indexRange{l.byApplication, l.application + " = ?", []any{application}})
		}
	case len(accounts)*len(applications) <= mostPairs:
		for _, account := range accounts {
			for _, application := range applications {
				ranges = append(ranges, indexRange{l.byBoth, "account = ? AND " + l.application + " = ?", []any{account, application}})
			}
		}
	default:
		// This sorts the keys of all that the caller may see, which the walk found to be few.
		ranges = append(ranges, indexRange{l.byBoth, "account IN (?) AND " + l.application + " IN (?)", []any{accounts, applications}})
	}
	return ranges, nil
}

func kept(names []string, keep func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !keep(name) })
}

// merge takes a page of keys from each range, and reads only the rows of the first.
func (l listing[Row]) merge(ctx context.Context, e *engine, ranges []indexRange) (page []Row, err error) {
	const rangesAtOnce = 50
	first := ` ORDER BY ` + l.order + ` LIMIT ?`
	for chunk := range slices.Chunk(ranges, rangesAtOnce) {
		var selects []string
		var args []any
		for _, s := range chunk {
			where := l.where.with(s.clause, s.args...)
			selects = append(selects,
				`SELECT * FROM (SELECT `+l.keys+` FROM `+l.table+` `+e.byIndex(s.index)+where.String()+first+`) AS part`)
			args = append(append(args, where.args...), l.limit)
		}
		rows, err := list[Row](ctx, e, `SELECT `+l.columns+` FROM (`+strings.Join(selects, " UNION ")+first+`) AS page
			CROSS JOIN `+l.table+` AS a `+e.byPrimaryKey+` USING (`+l.keys+`)`, append(args, l.limit)...)
		if err != nil {
			return nil, err
		}
		page = append(page, rows...)
		slices.SortFunc(page, l.compare)
		page = slices.CompactFunc(page, func(a, b Row) bool { return l.compare(a, b) == 0 })
		page = page[:min(len(page), l.limit)]
	}
	return page, nil
}

// distinct returns the values of an index's first column, with one seek for each.
func (e *engine) distinct(ctx context.Context, table, index, column string) ([]string, error) {
	from := ` FROM ` + table + ` ` + e.byIndex(index)
	if e.skipsRepeats {
		return list[string](ctx, e, `SELECT DISTINCT `+column+from)
	}
	return list[string](ctx, e, `WITH RECURSIVE found (value) AS (SELECT MIN(`+column+`)`+from+`
		UNION ALL SELECT (SELECT MIN(`+column+`)`+from+` WHERE `+column+` > value) FROM found WHERE value IS NOT NULL)
		SELECT value FROM found WHERE value IS NOT NULL`)
}
