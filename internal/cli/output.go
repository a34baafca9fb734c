package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
	"sync"
	"text/tabwriter"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/yaml"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/client"
)

// formats start with the default.
var formats = []string{"table", "json", "yaml"}

// output is the only way from a remote command to the terminal. It escapes all
// that it is given, because names and messages come from clusters.
type output struct {
	format         string
	stdout, stderr io.Writer
	// mu lets accounts print side by side.
	mu sync.Mutex
	// err is the first failure to write the result.
	err error
}

func (o *output) forPeople() bool { return o.format == formats[0] }

// prose is where text for people goes. A script's stdout holds only its data.
func (o *output) prose() io.Writer {
	if o.forPeople() {
		return o.stdout
	}
	return o.stderr
}

func (o *output) write(w io.Writer, text string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, err := io.WriteString(w, text)
	o.err = cmp.Or(o.err, err)
}

// together prints several lines with no other account's among them.
func (o *output) together(show func(*output)) {
	var text strings.Builder
	show(&output{format: o.format, stdout: &text, stderr: &text})
	o.write(o.prose(), text.String())
}

func (o *output) line(format string, args ...any) {
	o.write(o.prose(), printable(fmt.Sprintf(format, args...))+"\n")
}

// note is a line that is no part of the result.
func (o *output) note(format string, args ...any) {
	o.write(o.stderr, printable(fmt.Sprintf(format, args...))+"\n")
}

// table aligns rows under a heading of comma-separated titles, and prints
// nothing if there are none. An empty cell is "-", so that columns can be cut.
func (o *output) table(indent, heading string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	var text strings.Builder
	aligned := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{strings.Split(heading, ",")}, rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = printable(cmp.Or(cell, "-"))
		}
		_, _ = io.WriteString(aligned, indent+strings.Join(cells, "\t")+"\n")
	}
	// A Builder takes every write.
	_ = aligned.Flush()
	o.write(o.prose(), text.String())
}

// data prints a value for a script, and nothing for people.
func (o *output) data(value any) {
	if o.forPeople() {
		return
	}
	encoded, err := json.MarshalIndent(value, "", "  ")
	var text strings.Builder
	for _, r := range string(encoded) {
		if hidden(r) {
			fmt.Fprintf(&text, `\u%04x`, r)
		} else {
			text.WriteRune(r)
		}
	}
	printed := text.String() + "\n"
	if err == nil && o.format == "yaml" {
		// YAML's encoder would undo some of those escapes, and JSON is YAML too.
		encoded, err = yaml.JSONToYAML([]byte(printed))
		if !bytes.ContainsFunc(encoded, hidden) {
			printed = string(encoded)
		}
	}
	o.err = cmp.Or(o.err, err)
	if err == nil {
		o.write(o.stdout, printed)
	}
}

// hidden reports the characters that JSON's encoder leaves as they are and that a
// terminal may act on: DEL, the C1 controls and direction marks.
func hidden(r rune) bool { return r > '~' && r <= 0xFFFF && !unicode.IsGraphic(r) }

// listing is how one kind of item is shown to people.
type listing[T any] struct {
	heading string
	// empty is said when there is no item and nothing was missed.
	empty string
	rows  func(T) [][]string
}

// print shows items and returns their number. After an unreachable account it
// shows what there is, and returns that error.
func (l listing[T]) print(o *output, items iter.Seq2[T, error]) (count int, incomplete error) {
	list := apiv1.List[T]{Items: []T{}}
	for item, err := range items {
		if missed, ok := errors.AsType[*client.UnreachableError](err); ok {
			list.Unreachable = missed.Accounts
			incomplete = fmt.Errorf("the answer is incomplete: %w", err)
		} else if err != nil {
			return 0, err
		} else {
			list.Items = append(list.Items, item)
		}
	}
	if !o.forPeople() {
		o.data(list)
		return len(list.Items), incomplete
	}
	var rows [][]string
	for _, item := range list.Items {
		rows = append(rows, l.rows(item)...)
	}
	o.table("", l.heading, rows)
	if len(rows) == 0 && incomplete == nil && l.empty != "" {
		o.note("%s", l.empty)
	}
	return len(list.Items), incomplete
}

// firstOf passes on at most limit items, or all for 0. It sets more if there were others.
func firstOf[T any](items iter.Seq2[T, error], limit uint, more *bool) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var seen uint
		for item, err := range items {
			if err == nil && limit > 0 && seen == limit {
				*more = true
				return
			}
			seen++
			if !yield(item, err) {
				return
			}
		}
	}
}

// printable spells out what a terminal would act on or hide: escapes, line
// breaks, direction marks. Bytes that are not UTF-8 become U+FFFD.
func printable(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			shown.WriteRune(r)
		} else {
			shown.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return shown.String()
}

// printableLines keeps line breaks. It indents what follows one, so that no text
// can pass for a line of our own.
func printableLines(text, indent string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = printable(strings.ReplaceAll(line, "\t", "    "))
	}
	return strings.Join(lines, "\n"+indent)
}

// summary joins the first few names, and counts the rest.
func summary(names []string, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

func age(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return duration.HumanDuration(max(0, time.Since(t)))
}

func shortDigest(digest string) string {
	return fmt.Sprintf("%.12s", digest[strings.LastIndex(digest, ":")+1:])
}

func shortType(artifactType string) string { return strings.TrimPrefix(artifactType, "kubernetes/") }

func fullName(o apiv1.Object) string { return o.Kind + "/" + o.Name }

// Warn passes on a warning from the service.
func (o *output) Warn(message string, _ ...any) { o.note("Warning: %s", message) }
