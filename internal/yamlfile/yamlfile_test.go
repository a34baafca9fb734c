package yamlfile_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/clouddriver/clouddriver/internal/yamlfile"
)

var limits = yamlfile.Limits{Values: 50_000, Bytes: 1 << 20, Estimate: true}

// show writes a tree in a short form, with each value as it is spelled.
func show(y *yaml.Node) string {
	var parts []string
	switch y.Kind {
	case yaml.ScalarNode:
		return y.Value
	case yaml.SequenceNode:
		for _, item := range y.Content {
			parts = append(parts, show(item))
		}
		return "[" + strings.Join(parts, " ") + "]"
	}
	for pair := range slices.Chunk(y.Content, 2) {
		parts = append(parts, show(pair[0])+"="+show(pair[1]))
	}
	return "{" + strings.Join(parts, " ") + "}"
}

func TestTreesArePlain(t *testing.T) {
	for text, want := range map[string]string{
		"a: &a {ca: 1.10}\nb: {<<: *a}":                  "[{a={ca=1.10} b={ca=1.10}}]",
		"{b: own, <<: [{a: 1, b: 1}, {a: 2, c: 2}]}":     "[{b=own a=1 c=2}]",
		"{<<: {a: 1}, <<: {a: 2, b: 2}}":                 "[{a=1 b=2}]",
		"[&l [{a: 1}], {<<: *l}]":                        "[[[{a=1}] {a=1}]]",
		"{<<: {<<: {a: 1, b: 1}, a: 2}}":                 "[{a=2 b=1}]",
		"{80: own, <<: {80: merged, 1.10: a, null: ~}}":  "[{80=own 1.10=a null=~}]",
		"{'<<': {a: 1}}":                                 "[{<<={a=1}}]",
		"{a: &a [x], a: [x], b: *a, &k c: 1, d: *k}":     "[{a=[x] b=[x] c=1 d=c}]",
		"a: |\r\n  x\r\n  y\r\n---\r\nb\r\n":             "[{a=x\ny\n} b]",
		"{a: {b: 1, c: True}, a: {c: true, b: 1}}":       "[{a={c=true b=1}}]",
		"{a: , a: null, b: 2026-01-02, b: '2026-01-02'}": "[{a=null b=2026-01-02}]",
		"a: Note:\u00a0x":                                "[{a=Note:\u00a0x}]",
		`{"a": "\ud83d\ude00\ufffd", "<<": {}} [1.10]`:   "[{a=😀\ufffd <<={}} [1.10]]",
		"{\r\r\n\"a\": null}":                            "[{a=null}]",
	} {
		tops, err := yamlfile.Parse("f", []byte(text), limits)
		if got := show(&yaml.Node{Kind: yaml.SequenceNode, Content: tops}); err != nil || got != want {
			t.Errorf("%q gives %q and %v, want %q", text, got, err, want)
		}
	}
}

func TestWhatWouldChangeIsRefusedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"a: |\r\r\n  hunter2\r\r\n":     "f:1: the line ends in CR CR LF",
		"a:\n  b:\u00a0hunter2":         "f:2: a no-break space follows the colon",
		"// why\n{\n\"a\": 1}":          "f:3: mapping values are not allowed in this context (line 1 is a comment",
		"a:\n- b:\u00a0hunter2":         "f:2: a no-break space follows the colon",
		"a:\n  b: 1.1\n  b: 1.10":       "f:3: the key b has another value on line 2",
		"{\"a\": 1,\r\n\"a\": \"1\"}":   "f:2: the key a has another value on line 1",
		"a: {b: 1}\na: {b: 1, c: }":     "f:2: the key a has another value on line 1",
		"a: [b, c]\na: [c, b]":          "f:2: the key a has another value on line 1",
		"a: b\r<<: [{}, hunter2]":       "f:2: << can merge only",
		"a: b\rc: d: hunter2\re: f":     "f:2: mapping values are not allowed",
		"a: b\nc: \"\\ud83dhunter2\"":   "f:2: found invalid Unicode character escape",
		"{\n\"c\": \"\\ud83dhunter2\"}": "f:2: found invalid Unicode character escape",

		strings.Repeat("#", 1<<20) + "\na: b: hunter2": "f:2: mapping values are not allowed",
	} {
		_, err := yamlfile.Parse("f", []byte(text), limits)
		if err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "hunt") {
			t.Errorf("%.50q gives %v, want %q", text, err, want)
		}
	}
}

func TestWhatWouldSwellIsRefused(t *testing.T) {
	laughs, wide := "l0: &l0 [hunter2]\n", "<<:\n"
	for i := range 30 {
		laughs += fmt.Sprintf("l%d: &l%[1]d [*l%d, *l%[2]d]\n", i+1, i)
	}
	for i := range 10_001 {
		wide += fmt.Sprintf(" k%d:\n", i)
	}
	for name, tc := range map[string]struct{ text, want string }{
		"a long anchor":    {"a: &a " + strings.Repeat("hunter2", 1000) + "\nb: [" + strings.Repeat("*a, ", 1000) + "]", "aliases"},
		"nested aliases":   {laughs, "aliases"},
		"its own alias":    {"a: &a {<<: *a}", "aliases"},
		"little else":      {"a: &a [" + strings.Repeat("x,", 210) + "]\nb: [" + strings.Repeat("*a,", 210) + "]", "f:2: too large: nearly all"},
		"a wide merge":     {wide, "may have 10000 keys"},
		"tiny values":      {"[" + strings.Repeat("a,", 50_001) + "]", "more than 50000 values"},
		"carriage returns": {strings.Repeat("-\r", 50_001), "more than 50000 values"},
	} {
		_, err := yamlfile.Parse("f", []byte(tc.text), limits)
		if got := fmt.Sprint(err); !strings.Contains(got, "too large") || !strings.Contains(got, tc.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
