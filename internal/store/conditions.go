package store

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// conditions builds a WHERE clause.
type conditions struct {
	clauses []string
	args    []any
}

func (c *conditions) add(clause string, args ...any) {
	c.clauses = append(c.clauses, clause)
	c.args = append(c.args, args...)
}

// with returns a copy that has one more clause.
func (c *conditions) with(clause string, args ...any) conditions {
	return conditions{append(slices.Clip(c.clauses), clause), append(slices.Clip(c.args), args...)}
}

// between selects by an id that sorts as its time does. The ids are left out, and the times are not. Each may be unset.
func (c *conditions) between(id, after, before string, since, until time.Time) {
	if !since.IsZero() {
		after = max(after, firstID(since))
	}
	if end := firstID(until.Add(time.Millisecond)); !until.IsZero() && (before == "" || end < before) {
		before = end
	}
	if after != "" {
		c.add(id+" > ?", after)
	}
	if before != "" {
		c.add(id+" < ?", before)
	}
}

// equal adds column = value, unless value is empty.
func (c *conditions) equal(column, value string) {
	if value != "" {
		c.add(column+" = ?", value)
	}
}

func (c *conditions) String() string {
	if len(c.clauses) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(c.clauses, " AND ")
}

// after selects the rows that sort after values. Each engine seeks an index
// for only one spelling of that.
func (e *engine) after(c *conditions, columns []string, values ...any) {
	if e.comparesRows {
		c.add("("+strings.Join(columns, ", ")+") > (?"+strings.Repeat(", ?", len(columns)-1)+")", values...)
		return
	}
	last := len(columns) - 1
	clause, args := columns[last]+" > ?", values[last:]
	for i := last - 1; i >= 0; i-- {
		clause = fmt.Sprintf("(%[1]s > ? OR %[1]s = ? AND %[2]s)", columns[i], clause)
		args = append([]any{values[i], values[i]}, args...)
	}
	c.add(clause, args...)
}
