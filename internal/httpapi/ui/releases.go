package ui

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

const mixed = "mixed"

// releaseCell is one application in one account.
type releaseCell struct {
	// Name is the release's label, or else the tags of its workloads.
	Name, Link      string
	Mixed, Labelled bool
	// Health is the worst among its workloads.
	Health apiv1.Health
	// Runs has the pods of a mixed release by their label, or else their tag.
	Runs []run
	More int
}

var worstFirst = []apiv1.Health{apiv1.HealthFailed, apiv1.HealthPaused, apiv1.HealthProgressing, apiv1.HealthStable}

func newReleaseCell(r apiv1.Release) *releaseCell {
	worst := slices.MinFunc(r.Components, func(a, b apiv1.Component) int {
		return slices.Index(worstFirst, a.Health) - slices.Index(worstFirst, b.Health)
	})
	c := &releaseCell{
		Mixed: r.Mixed, Labelled: r.Release != "", Health: worst.Health, Link: matrixLink(r.Application, r.Account),
	}
	if c.Health != apiv1.HealthStable {
		c.Link = statusLink(r.Account, worst.Object)
	}
	var tags []string
	for _, component := range r.Components {
		if !slices.Contains(tags, component.Tag) {
			tags = append(tags, component.Tag)
		}
		if !slices.ContainsFunc(component.Running, func(pods apiv1.Running) bool { return pods.Wanted }) {
			c.Runs = addRun(c.Runs, run{Tag: cmp.Or(component.Release, component.Tag)})
		}
		for _, pods := range component.Running {
			c.Runs = addRun(c.Runs, run{
				Tag: cmp.Or(pods.Release, pods.Tag), Disabled: pods.Disabled, Pods: pods.Pods, Ready: pods.Ready,
			})
		}
	}
	c.Name = cmp.Or(r.Release, strings.Join(tags, ", "))
	if r.Mixed {
		c.Name = mixed
	}
	return c
}

// names are what the filter on releases knows the cell by.
func (c *releaseCell) names() []string {
	names := []string{c.Name}
	for _, r := range c.Runs {
		if c.Mixed && !r.Disabled {
			names = append(names, r.Tag)
		}
	}
	return names
}

type releaseRow struct {
	Account       string
	byApplication map[string]*releaseCell
	// Cells follow the page's columns, and are nil where the account lacks the application.
	Cells []*releaseCell
}

// Releases shows accounts against applications. It is given releases in the order of their
// accounts, and asks for no more than its page needs.
type Releases struct {
	Rows    []releaseRow
	Columns []string
	Across  window
	// Next is the last account of the page, if more follow.
	Next string
	// Tally counts the accounts of each release, where the page is of one application.
	Tally []releaseTally

	after      string
	filter     Filter
	columnPage int
	// counts is nil unless there is to be a tally.
	counts map[string]int
}

type releaseTally struct {
	tally
	Filter string
}

// NewReleases applies the query's "release", and pages by its "after" and "columns".
func NewReleases(query url.Values, ofOneApplication bool) (g *Releases, err error) {
	g = &Releases{after: query.Get("after"), filter: ParseFilter(strings.Join(query["release"], ","))}
	if ofOneApplication {
		g.counts = map[string]int{}
	}
	g.columnPage, err = pageNumber(query, "columns")
	return g, err
}

// Skips returns the last account whose releases it has no use for, or "".
func (g *Releases) Skips() string {
	if g.counts != nil {
		return ""
	}
	return g.after
}

// Lists reports whether a release is on one of the pages.
func (g *Releases) Lists(r apiv1.Release) bool {
	return g.filter.MatchesAny(newReleaseCell(r).names()...)
}

// Add reports whether it wants more.
func (g *Releases) Add(r apiv1.Release) bool {
	c := newReleaseCell(r)
	if g.counts != nil {
		g.counts[c.Name]++
	}
	if r.Account <= g.after || !g.filter.MatchesAny(c.names()...) {
		return true
	}
	if last := len(g.Rows) - 1; last < 0 || g.Rows[last].Account != r.Account {
		if len(g.Rows) == rowsPerPage {
			g.Next = g.Rows[last].Account
			return g.counts != nil
		}
		g.Rows = append(g.Rows, releaseRow{Account: r.Account, byApplication: map[string]*releaseCell{}})
	}
	const runsShown = 4
	shown := min(len(c.Runs), runsShown)
	c.Runs, c.More = c.Runs[:shown], len(c.Runs)-shown
	g.Rows[len(g.Rows)-1].byApplication[r.Application] = c
	return true
}

// Page ends the adding.
func (g *Releases) Page() Page {
	marked := map[string]int{}
	for _, r := range g.Rows {
		for application, c := range r.byApplication {
			marked[application] += countOf(c.Mixed || c.Health != apiv1.HealthStable)
		}
	}
	g.Columns, g.Across = columnsOn(marked, g.columnPage)
	for i, r := range g.Rows {
		for _, application := range g.Columns {
			g.Rows[i].Cells = append(g.Rows[i].Cells, r.byApplication[application])
		}
	}
	const talliesShown = 16
	for i, t := range rank(g.counts) {
		if i < talliesShown || t.Name == mixed {
			g.Tally = append(g.Tally, releaseTally{t, exactly(t.Name)})
		}
	}
	return Page{template: "releases", section: "releases", title: "Releases", data: g}
}
