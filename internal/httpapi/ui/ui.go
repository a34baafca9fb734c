// Package ui renders the read-only pages under /ui, and their lists as CSV.
//
// A page is one document with no script and no outside asset. It shows what it
// is given, so the caller must have left out what the viewer may not see. All
// text passes through html/template, and stays text.
package ui

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/read/index"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

var (
	//go:embed templates
	files embed.FS
	//go:embed style.css
	style string
)

// ContentSecurityPolicy lets a page use its own style sheet and submit its
// filters, and nothing else.
var ContentSecurityPolicy = func() string {
	sum := sha256.Sum256([]byte(style))
	return "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) +
		"'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
}()

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"style":  func() template.CSS { return template.CSS(style) },
	"ago":    func(t time.Time) string { return ago(time.Since(t)) },
	"stamp":  stamp,
	"kind":   manifest.KindOfArtifact,
	"digest": shortDigest,
	"count":  count,
	"brief":  brief,
	"base":   path.Base,
	"clock":  func(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" },
	"list":   func(items ...string) []string { return items },
	"lines":  diffLines,
	"result": resultOf,

	"taskLink":           taskLink,
	"revisionLink":       revisionLink,
	"artifactLink":       artifactLink,
	"statusLink":         statusLink,
	"timelineLink":       timelineLink,
	"objectTimelineLink": objectTimelineLink,
	"configDiffLink":     configDiffLink,
	"matrixLink":         matrixLink,
	"releasesLink":       releasesLink,
}).ParseFS(files, "templates/*.html"))

// Page is ready to render.
type Page struct {
	template, section, title string
	data                     any
	// subject names the parameters that say what the page is of. The others are filters.
	subject []string

	// Coverage holds the accounts that were read from the index, whose age the page gives.
	Coverage index.Coverage
	// Unreachable are the accounts that it should have covered and could not.
	Unreachable []apiv1.Unreachable
	// Tasks holds the ids that still lead to a page.
	Tasks    map[string]bool
	Warnings []string
}

// frame is what a template is given.
type frame struct {
	Page
	Section, Title, Path string
	Data                 any
	Query                url.Values
}

// Render returns the document. The address fills the filters and the links to
// further pages.
func (p Page) Render(address *url.URL) ([]byte, error) {
	var out bytes.Buffer
	err := templates.ExecuteTemplate(&out, p.template+".html", frame{
		p, p.section, p.title, address.EscapedPath(), p.data, address.Query(),
	})
	return out.Bytes(), err
}

var pagingParameters = []string{"page", "columns", "pageToken", "after"}

// link leads to the same page, with the parameters that are kept and perhaps one more.
func (f frame) link(keep func(name string) bool, name string, value any) string {
	query := url.Values{}
	for key, values := range f.Query {
		if keep(key) {
			query[key] = values
		}
	}
	query.Set(name, fmt.Sprint(value))
	return address(f.Path, query)
}

// With returns a link to the same page with one parameter changed.
func (f frame) With(name string, value any) string {
	return f.link(func(string) bool { return true }, name, value)
}

// FromStart is With for a change that starts the list again.
func (f frame) FromStart(name string, value any) string {
	return f.link(func(key string) bool { return !slices.Contains(pagingParameters, key) }, name, value)
}

// Unfiltered returns a link to the same page with no filter.
func (f frame) Unfiltered() string {
	return f.link(func(key string) bool { return slices.Contains(f.subject, key) }, "", "")
}

// Filtered reports whether the address narrows the page.
func (f frame) Filtered() bool { return f.FromStart("", "") != f.Unfiltered() }

// field is one input of a form.
type field struct {
	Label, Name, Value, Hint string
	Choices                  []string
}

// Field returns a text input.
func (f frame) Field(label, name, hint string) field {
	return field{Label: label, Name: name, Value: strings.Join(f.Query[name], ", "), Hint: hint}
}

// Choice returns a menu. Hint is what choosing nothing is called.
func (f frame) Choice(label, name, hint string, choices []string) field {
	return field{label, name, f.Query.Get(name), hint, choices}
}

// Hidden returns the inputs that carry parameters through a form unchanged.
func (f frame) Hidden(names ...string) (fields []field) {
	for _, name := range names {
		if f.Query.Get(name) != "" {
			fields = append(fields, f.Field("", name, ""))
		}
	}
	return fields
}

// author is who did something. Link is empty if their task has been purged.
type author struct{ User, Link string }

// By returns the author of a task, or nil if there was no task.
func (f frame) By(taskID, user string) *author {
	switch {
	case taskID == "":
		return nil
	case f.Tasks[taskID]:
		return &author{user, taskLink(taskID)}
	}
	return &author{User: user}
}

// Oldest returns the account whose data is oldest, or nil if none has been read.
func (f frame) Oldest() *index.Account {
	oldest := f.Coverage.AsOf()
	if oldest.IsZero() {
		return nil
	}
	return &f.Coverage[slices.IndexFunc(f.Coverage, func(a index.Account) bool { return a.AsOf.Equal(oldest) })]
}

// FirstUnreachable returns as many as a notice has room for.
func (f frame) FirstUnreachable() []apiv1.Unreachable {
	const most = 10
	return f.Unreachable[:min(len(f.Unreachable), most)]
}

// IsUnreachable reports whether what the page has of an account may be out of date.
func (f frame) IsUnreachable(account string) bool {
	return slices.ContainsFunc(f.Unreachable, func(u apiv1.Unreachable) bool { return u.Account == account })
}

func shortDigest(digest string) string {
	_, hex, _ := strings.Cut(digest, ":")
	return hex[:min(len(hex), 8)]
}

// stamp is empty for the zero time.
func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// brief cuts a text that has its own page down to what a row can hold.
func brief(text string) string {
	const most = 180
	if short := fmt.Sprintf("%.*s", most, text); short != text {
		return short + "…"
	}
	return text
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func ago(d time.Duration) string {
	switch {
	case d < time.Second:
		return "just now"
	case d < time.Minute:
		return count(int(d.Seconds()), "second") + " ago"
	case d < time.Hour:
		return count(int(d.Minutes()), "minute") + " ago"
	case d < 48*time.Hour:
		return count(int(d.Hours()), "hour") + " ago"
	}
	return count(int(d.Hours()/24), "day") + " ago"
}
