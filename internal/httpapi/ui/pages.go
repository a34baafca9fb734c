package ui

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/read/fleet"
	"github.com/clouddriver/clouddriver/internal/read/index"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Error explains why there is no page. User is empty unless it matters who was asking.
func Error(title, message, user string) Page {
	return Page{template: "error", title: title, data: struct{ Message, User string }{message, user}}
}

var objectParameters = []string{"kind", "name", "in"}

// Workload shows one workload in every account that runs it, the odd ones first.
func Workload(g fleet.Group, query url.Values) (Page, error) {
	cells := cellsOf(g)
	details := make([]detail, len(cells))
	for i, w := range g.Workloads {
		details[i] = detail{w, cells[i]}
	}
	slices.SortStableFunc(details, func(a, b detail) int { return troubledFirst(a.Cell, b.Cell) })
	// The form offers the first two, so it starts with an odd one.
	var accounts []string
	for _, d := range details {
		if !slices.Contains(accounts, d.Account) {
			accounts = append(accounts, d.Account)
		}
	}
	rows, err := pageOf(details, query)
	data := struct {
		paged[detail]
		Group    fleet.Group
		Owner    string
		Accounts []string
	}{rows, g, g.Workloads[0].Application, accounts}
	subject := append([]string{"application"}, objectParameters...)
	return Page{template: "workload", section: "workloads", title: g.Name, data: data, subject: subject}, err
}

// Status shows one workload in one account, with what is wrong with it. Its Revision must be one that the viewer may read, or "".
func Status(w apiv1.Workload, d Diagnosis) Page {
	return Page{template: "status", section: "workloads", title: w.Name, subject: objectParameters, data: struct {
		detail
		Diagnosis Diagnosis
	}{detail{w, newCell(w)}, d}}
}

// Find lists the workloads that answer a question.
func Find(list apiv1.List[apiv1.Workload]) Page {
	details := apiv1.List[detail]{NextPageToken: list.NextPageToken}
	for _, w := range list.Items {
		details.Items = append(details.Items, detail{w, newCell(w)})
	}
	return Page{template: "find", section: "find", title: "Find workloads", data: details}
}

// comparison is one difference, with each account's side of it.
type comparison struct {
	Workload apiv1.Drift
	apiv1.Difference
	From, To []apiv1.Value
	// Heads marks the first of its workload.
	Heads bool
}

func valuesOf(d apiv1.Difference, account string) []apiv1.Value {
	return slices.DeleteFunc(slices.Clone(d.Values), func(v apiv1.Value) bool { return v.Account != account })
}

// side is what one account has of a difference.
type side struct {
	Account    string
	Workload   apiv1.Drift
	Difference apiv1.Difference
	Values     []apiv1.Value
}

// Sides returns the first account's, and the second's.
func (c comparison) Sides(from, to string) []side {
	return []side{{from, c.Workload, c.Difference, c.From}, {to, c.Workload, c.Difference, c.To}}
}

// Link leads to the workload that a value is of.
func (s side) Link(v apiv1.Value) string {
	return statusLink(v.Account, apiv1.Object{Kind: s.Workload.Kind, Namespace: v.Namespace, Name: v.Reference})
}

// Compare shows how two accounts differ, and offers a choice of others. From and to are empty until they have been chosen.
func Compare(from, to string, accounts []string, list apiv1.List[apiv1.Drift]) Page {
	var rows []comparison
	for _, drift := range list.Items {
		for i, d := range drift.Differences {
			rows = append(rows, comparison{drift, d, valuesOf(d, from), valuesOf(d, to), i == 0})
		}
	}
	return Page{template: "compare", section: "compare", title: "Compare accounts", subject: []string{"from", "to"}, data: struct {
		From, To, NextPageToken string
		Accounts                []string
		Items                   []comparison
	}{from, to, list.NextPageToken, accounts, rows}}
}

// ConfigDiff shows how two ConfigMaps or Secrets differ.
func ConfigDiff(d apiv1.ConfigDiff) Page {
	return Page{template: "config", section: "compare", title: d.From.Reference, data: d}
}

type timeline struct {
	apiv1.List[apiv1.Event]
	Application, Account string
	Object               apiv1.Object
}

// Timeline shows what has happened to an application.
func Timeline(application string, events apiv1.List[apiv1.Event]) Page {
	data := timeline{List: events, Application: application}
	return Page{
		template: "timeline", section: "workloads", title: "Timeline of " + application,
		subject: []string{"of"}, data: data,
	}
}

// ObjectTimeline shows what has happened to one object.
func ObjectTimeline(account string, o apiv1.Object, events apiv1.List[apiv1.Event]) Page {
	data := timeline{List: events, Account: account, Object: o}
	return Page{
		template: "timeline", section: "workloads", title: "Timeline of " + o.Name,
		subject: objectParameters, data: data,
	}
}

// Accounts shows how old each account's data is: those that cannot be read first, and then the oldest.
func Accounts(coverage index.Coverage, query url.Values) (Page, error) {
	coverage = slices.Clone(coverage)
	slices.SortStableFunc(coverage, func(a, b index.Account) int {
		return cmp.Or(countOf(b.Err != nil)-countOf(a.Err != nil), a.AsOf.Compare(b.AsOf))
	})
	rows, err := pageOf(coverage, query)
	return Page{template: "accounts", section: "accounts", title: "Accounts", data: struct {
		paged[index.Account]
		Unreadable int
	}{rows, len(coverage.Unreachable())}}, err
}

type artifactRow struct {
	apiv1.Artifact
	// Linked says that its name still has a page.
	Linked bool
}

// Artifacts lists versions from the store. An account may have been removed since.
func Artifacts(list apiv1.List[apiv1.Artifact], reaches func(account, namespace string) bool) Page {
	rows := apiv1.List[artifactRow]{NextPageToken: list.NextPageToken}
	for _, a := range list.Items {
		linked := a.DeletedAt.IsZero() && a.Live != apiv1.VersionGone && reaches(a.Account, a.Namespace)
		rows.Items = append(rows.Items, artifactRow{a, linked})
	}
	return Page{template: "artifacts", section: "artifacts", title: "Artifacts", data: rows}
}

// Artifact shows the versions of one name, with their users.
func Artifact(account, name string, versions []apiv1.Artifact) Page {
	return Page{template: "artifact", section: "artifacts", title: name, data: struct {
		Account  string
		Versions []apiv1.Artifact
	}{account, versions}}
}

// Tasks lists tasks.
func Tasks(list apiv1.List[apiv1.Task]) Page {
	return Page{template: "tasks", section: "tasks", title: "Tasks", data: list}
}

// resultOf is green only for what is known to have gone well.
func resultOf(t apiv1.Task) string { return cmp.Or(string(t.Outcome), string(t.State)) }

// Task shows what a task did, and why it bound what it did. Its Revision must be one that the viewer may read, or "".
func Task(t apiv1.Task, d Diagnosis) Page {
	return Page{template: "task", section: "tasks", title: t.Operation, data: struct {
		apiv1.Task
		Diagnosis Diagnosis
	}{t, d}}
}

// RevisionView is a revision with what its page needs beside it.
type RevisionView struct {
	apiv1.RevisionDetail
	Diagnosis Diagnosis
	// Against is the revision that Diff starts from, or nil. Others are those that it could start from.
	Against *apiv1.Revision
	Others  []apiv1.Revision
	// Sources are those of From that are still kept.
	Sources []apiv1.Revision
}

// Revision shows a line of the history.
func Revision(v RevisionView) Page {
	title := v.Operation
	if v.Release != "" {
		title = "Release " + v.Release
	}
	return Page{template: "revision", section: "tasks", title: title, data: v}
}

type diffLine struct{ Class, Text string }

// diffLines classifies the first lines of a unified diff.
func diffLines(diff string) (lines []diffLine) {
	const most = 5000
	for text := range strings.Lines(diff) {
		if len(lines) == most {
			return append(lines, diffLine{"hunk", fmt.Sprintf("… and %d more lines", strings.Count(diff, "\n")-most)})
		}
		line := diffLine{Text: strings.TrimSuffix(text, "\n")}
		switch {
		case strings.HasPrefix(text, "--- "), strings.HasPrefix(text, "+++ "):
			line.Class = "file"
		case text[0] == '@':
			line.Class = "hunk"
		case text[0] == '+':
			line.Class = "added"
		case text[0] == '-':
			line.Class = "removed"
		}
		lines = append(lines, line)
	}
	return lines
}
