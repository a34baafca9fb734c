package ui

import (
	"net/url"
	"slices"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/read/fleet"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// row is one workload across accounts.
type row struct {
	fleet.GroupKey
	// Owner is the application as the workload spells it.
	Owner string
	all   []cell
	// Cells follow the page's columns. An account has several if it runs the workload in several namespaces.
	Cells        [][]cell
	Releases     []tally
	MoreReleases int
	// Heads marks the first row of its application on the page.
	Heads bool
}

func newRow(g fleet.Group, cells []cell) row {
	const releasesShown = 3
	releases := map[string]int{}
	for _, c := range cells {
		releases[c.serves()]++
	}
	slices.SortStableFunc(cells, troubledFirst)
	ranked := rank(releases)
	shown := min(len(ranked), releasesShown)
	return row{
		GroupKey: g.Key(), Owner: g.Workloads[0].Application, all: cells,
		Releases: ranked[:shown], MoreReleases: len(ranked) - shown,
	}
}

// Link leads to the workload's own page, over the same accounts and namespaces.
func (r row) Link(filters url.Values) string {
	return address("/ui/workload", url.Values{
		"application": {r.Application}, "kind": {r.Kind}, "name": {r.Name}, "in": {r.Namespace},
		"account": filters["account"], "namespace": filters["namespace"],
	})
}

// finding is a mark that the matrix counts, and can be narrowed to.
type finding struct {
	Show, Label, Tone string
	has               func(cell) bool
	Count             int
}

func findings() []finding {
	return []finding{
		{Show: "drift", Label: "drifting", Tone: "warn", has: func(c cell) bool { return len(c.Drift) > 0 }},
		{Show: "rollout", Label: "not rolled out", Tone: "warn", has: func(c cell) bool {
			return c.drifts(apiv1.RolloutUnfinished)
		}},
		{Show: "failed", Label: "failed", Tone: "bad", has: cell.failed},
		{Show: "missing", Label: "missing config", Tone: "bad", has: func(c cell) bool { return c.Missing }},
		{Show: "stale", Label: "on stale config", Tone: "warn", has: func(c cell) bool { return c.StaleConfig }},
		{Show: "edited", Label: "edited by hand", Tone: "warn", has: func(c cell) bool { return c.Edited }},
		{Show: "tags", Label: "hash or floating tags", Tone: "odd", has: func(c cell) bool { return c.Hash || c.Floating }},
	}
}

// Matrix shows workloads against accounts. It is given every workload, and keeps those of one page.
// Each row also sums up all of its accounts.
type Matrix struct {
	Workloads, Accounts int
	Findings            []finding
	Columns             []string
	Rows                []row
	Across, Down        window

	// shown is the finding that rows must have, or nil.
	shown                    func(cell) bool
	page, columnPage, listed int
	accounts                 map[string]bool
}

// NewMatrix applies the query's "show", and pages by its "page" and "columns".
func NewMatrix(query url.Values) (m *Matrix, err error) {
	m = &Matrix{Findings: findings(), accounts: map[string]bool{}}
	var known []string
	for _, f := range m.Findings {
		known = append(known, f.Show)
		if f.Show == query.Get("show") {
			m.shown = f.has
		}
	}
	if m.shown == nil && query.Get("show") != "" {
		return nil, fault.New(fault.Invalid, "show must be one of %v, not %q", known, query.Get("show"))
	}
	if m.page, err = pageNumber(query, "page"); err == nil {
		m.columnPage, err = pageNumber(query, "columns")
	}
	return m, err
}

// Lists reports whether a workload is on one of the matrix's pages.
func (m *Matrix) Lists(g fleet.Group) bool { return m.lists(cellsOf(g)) }

func (m *Matrix) lists(cells []cell) bool {
	return len(cells) > 0 && (m.shown == nil || slices.ContainsFunc(cells, m.shown))
}

// Add counts a workload, and always asks for more.
func (m *Matrix) Add(g fleet.Group) bool {
	cells := cellsOf(g)
	m.Workloads++
	for _, c := range cells {
		m.accounts[c.Account] = true
	}
	for i, f := range m.Findings {
		if slices.ContainsFunc(cells, f.has) {
			m.Findings[i].Count++
		}
	}
	if !m.lists(cells) {
		return true
	}
	if m.listed/rowsPerPage < m.page {
		if m.listed%rowsPerPage == 0 {
			m.Rows = nil
		}
		m.Rows = append(m.Rows, newRow(g, cells))
	}
	m.listed++
	return true
}

// Page ends the adding.
func (m *Matrix) Page() Page {
	m.Accounts = len(m.accounts)
	m.Down = windowOn(m.listed, rowsPerPage, m.page)
	m.Columns, m.Across = columnsOn(m.marked(), m.columnPage)
	for i := range m.Rows {
		r := &m.Rows[i]
		r.Heads = i == 0 || m.Rows[i-1].Application != r.Application
		r.Cells = make([][]cell, len(m.Columns))
		for _, c := range r.all {
			if column := slices.Index(m.Columns, c.Account); column >= 0 {
				r.Cells[column] = append(r.Cells[column], c)
			}
		}
	}
	return Page{template: "matrix", section: "workloads", title: "What runs where", data: m}
}

// marked counts, for each account that runs any of the rows, its cells that matter.
func (m *Matrix) marked() map[string]int {
	matters := cell.troubled
	if m.shown != nil {
		matters = m.shown
	}
	counts := map[string]int{}
	for _, r := range m.Rows {
		for _, c := range r.all {
			counts[c.Account] += countOf(matters(c))
		}
	}
	return counts
}

func countOf(is bool) int {
	if is {
		return 1
	}
	return 0
}
