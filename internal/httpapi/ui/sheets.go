package ui

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/clouddriver/clouddriver/internal/read/fleet"
	"github.com/clouddriver/clouddriver/internal/read/index"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Sheet says how a list is laid out as CSV. Its first column is the account.
type Sheet[T any] struct {
	Name string
	// columns are separated by spaces.
	columns string
	rows    func(T) [][]string
	// partial says that the list may lack accounts, which a last column then explains.
	partial bool
}

// SheetWriter buffers a few rows. After an error it writes no more.
type SheetWriter[T any] struct {
	Sheet[T]
	out    *csv.Writer
	header []string
}

// Start writes the header.
func (s Sheet[T]) Start(out io.Writer) *SheetWriter[T] {
	w := &SheetWriter[T]{s, csv.NewWriter(out), strings.Fields(s.columns)}
	if s.partial {
		w.header = append(w.header, "unreachable")
	}
	w.write(w.header)
	return w
}

func (w *SheetWriter[T]) write(row []string) {
	cells := make([]string, len(w.header))
	for i, text := range row {
		cells[i] = asText(text)
	}
	// The writer keeps its error for Add and End.
	_ = w.out.Write(cells)
}

// Add writes an item's rows, and reports whether the reader is still there.
func (w *SheetWriter[T]) Add(item T) bool {
	for _, row := range w.rows(item) {
		w.write(row)
	}
	return w.out.Error() == nil
}

// End adds a row for each account that could not be read, so that the list does not pass for complete.
func (w *SheetWriter[T]) End(unreachable []apiv1.Unreachable) error {
	for _, u := range unreachable {
		row := make([]string, len(w.header))
		row[0], row[len(row)-1] = u.Account, u.Error
		w.write(row)
	}
	w.out.Flush()
	return w.out.Error()
}

// asText keeps a spreadsheet from running a cell as a formula.
func asText(cell string) string {
	if strings.IndexAny(cell, "\t\r\n") == 0 || strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
		return "'" + cell
	}
	return cell
}

func joined[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, "; ")
}

func listed[T ~string](items []T) string {
	return joined(items, func(item T) string { return string(item) })
}

func objectName(o apiv1.Object) string { return o.Kind + "/" + o.Name }

const workloadColumns = "account application namespace kind name health marks " +
	"tag release pods ready wanted disabled images config deployedBy deployedAt"

// workloadRows has a row for each thing that pods run, and one with no pods for a template that none has.
func workloadRows(d detail) (rows [][]string) {
	marks := joined(d.Cell.Marks(), func(m mark) string { return m.Text })
	for _, t := range d.Templates() {
		r := cmp.Or(t.Run, &run{Tag: d.Tag, Release: d.Release, Wanted: true})
		rows = append(rows, []string{
			d.Account, d.Application, d.Namespace, d.Kind, d.Name, string(d.Health), marks, r.Tag, r.Release,
			strconv.Itoa(r.Pods), strconv.Itoa(r.Ready), strconv.FormatBool(r.Wanted), strconv.FormatBool(r.Disabled),
			joined(t.Images, func(image apiv1.Image) string { return image.Image }),
			joined(t.Configs, func(c apiv1.Config) string { return kindOf(c.Type) + "/" + c.Reference }),
			d.User, stamp(d.DeployedAt),
		})
	}
	return rows
}

// The sheets, one for each kind of list.
var (
	WorkloadSheet = Sheet[apiv1.Workload]{Name: "workloads", partial: true, columns: workloadColumns,
		rows: func(w apiv1.Workload) [][]string { return workloadRows(detail{w, newCell(w)}) },
	}
	GroupSheet = Sheet[fleet.Group]{Name: "workloads", partial: true, columns: workloadColumns,
		rows: func(g fleet.Group) (rows [][]string) {
			for i, c := range cellsOf(g) {
				rows = append(rows, workloadRows(detail{g.Workloads[i], c})...)
			}
			return rows
		},
	}
	ReleaseSheet = Sheet[apiv1.Release]{Name: "releases", partial: true,
		columns: "account application release mixed health readyPods",
		rows: func(r apiv1.Release) [][]string {
			c := newReleaseCell(r)
			pods := joined(c.Runs, func(r run) string {
				text := fmt.Sprintf("%s: %d of %d", r.Tag, r.Ready, r.Pods)
				if r.Disabled {
					text += " disabled"
				}
				return text
			})
			return [][]string{{r.Account, r.Application, r.Release, strconv.FormatBool(r.Mixed), string(c.Health), pods}}
		},
	}
	DriftSheet = Sheet[apiv1.Drift]{Name: "differences", partial: true,
		columns: "account application namespace kind name difference type of reference digest keys reason",
		rows: func(drift apiv1.Drift) (rows [][]string) {
			for _, d := range drift.Differences {
				for _, v := range d.Values {
					rows = append(rows, []string{
						v.Account, drift.Application, v.Namespace, drift.Kind, drift.Name,
						string(d.Kind), d.Type, d.Name, v.Reference, v.Digest, listed(d.Keys), v.Reason,
					})
				}
			}
			return rows
		},
	}
	EventSheet = Sheet[apiv1.Event]{Name: "timeline", partial: true,
		columns: "account application at kind operation user tool release outcome revision summary images",
		rows: func(e apiv1.Event) [][]string {
			return [][]string{{
				e.Account, e.Application, stamp(e.At), string(e.Kind), e.Operation, e.User, e.Tool,
				e.Release, string(e.Outcome), e.Revision, e.Summary, listed(e.Images),
			}}
		},
	}
	AccountSheet = Sheet[index.Account]{Name: "accounts", columns: "account asOf namespaces unreadKinds unreachable",
		rows: func(a index.Account) [][]string {
			problem := ""
			if a.Err != nil {
				problem = a.Err.Error()
			}
			return [][]string{{a.Name, stamp(a.AsOf), listed(a.Reach()), listed(a.Limits().Unread), problem}}
		},
	}
	ArtifactSheet = Sheet[apiv1.Artifact]{Name: "artifacts",
		columns: "account application namespace type name version current live digest " +
			"user task deployedAt deletedAt usedBy usersUnknown",
		rows: func(a apiv1.Artifact) [][]string {
			return [][]string{{
				a.Account, a.Application, a.Namespace, a.Type, a.Name, a.Version,
				strconv.FormatBool(a.Current), string(a.Live), a.Digest,
				a.User, a.TaskID, stamp(a.DeployedAt), stamp(a.DeletedAt), joined(a.UsedBy, objectName), a.UsersUnknown,
			}}
		},
	}
	TaskSheet = Sheet[apiv1.Task]{Name: "tasks",
		columns: "account application id operation state outcome reason release images objects user createdAt finishedAt",
		rows: func(t apiv1.Task) [][]string {
			return [][]string{{
				t.Account, t.Application, t.ID, t.Operation, string(t.State), string(t.Outcome),
				cmp.Or(t.Error, t.Reason), t.Release, listed(t.Images),
				joined(t.Changes, func(c apiv1.Change) string { return objectName(c.Object) }),
				t.User, stamp(t.CreatedAt), stamp(t.FinishedAt),
			}}
		},
	}
)
