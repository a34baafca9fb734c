package manifestfile

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	kubectlyaml "sigs.k8s.io/yaml"
)

const (
	clean = `apiVersion: v1
kind: ConfigMap
metadata:
  name: app
  labels: {app: shop}
data:
  greeting: Grüße 😀
  script: |
    one
    two
`
	cleanJSON = `{"apiVersion":"v1","data":{"greeting":"Grüße 😀","script":"one\ntwo\n"},"kind":"ConfigMap","metadata":{"labels":{"app":"shop"},"name":"app"}}`
)

func utf16Of(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func asJSON(t *testing.T, name, text string) (objects []string) {
	t.Helper()
	documents, err := read(name, strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	for _, document := range documents {
		encoded, err := json.Marshal(document.Content)
		if err != nil {
			t.Fatal(err)
		}
		objects = append(objects, string(encoded))
	}
	return objects
}

func TestEveryWayOfSavingReadsAlike(t *testing.T) {
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, tc := range map[string]struct {
		text  string
		count int
	}{
		"clean":          {clean, 1},
		"BOM":            {"\ufeff" + clean, 1},
		"CRLF":           {crlf, 1},
		"CR":             {strings.ReplaceAll(clean, "\n", "\r"), 1},
		"PowerShell":     {utf16Of(binary.LittleEndian, "\ufeff"+crlf), 1},
		"Helm":           {"---\n# Source: c/templates/off.yaml\n---\n{}\n--- # on\n# Source: c/templates/a.yaml\n\n" + clean + "...\n---\nnull\n---\n", 1},
		"repeated label": {strings.Replace(clean, "{app: shop}", "{app: shop, app: shop}", 1), 1},
		"anchors":        {strings.Replace(clean, "labels: {app: shop}", "<<: [&m {labels: {app: shop}, name: loses}, {labels: {}}, *m]", 1), 1},
		"JSON":           {cleanJSON, 1},
		"JSON escapes":   {strings.NewReplacer("😀", `\ud83d\ude00`, ",", ",\n\t").Replace(cleanJSON), 1},
		"JSON array":     {"[" + cleanJSON + ", null, " + cleanJSON + "]", 2},
		"List":           {`{"kind": "List", "items": [` + cleanJSON + "," + cleanJSON + "]}", 2},
		"JSON lines":     {cleanJSON + "\n" + cleanJSON + "\n", 2},
		"JSON documents": {cleanJSON + "\n---\n" + cleanJSON, 2},
	} {
		t.Run(name, func(t *testing.T) {
			got := asJSON(t, "stdin", tc.text)
			if len(got) != tc.count {
				t.Fatalf("got %d objects, want %d", len(got), tc.count)
			}
			for _, object := range got {
				if object != cleanJSON {
					t.Errorf("got %s", object)
				}
			}
		})
	}
}

func TestValuesMeanWhatTheyDoToKubectl(t *testing.T) {
	values := strings.Fields(`yes No ON off y N yEs "yes" 'on' True ~ null 0644 0o644 0x1F 0b11 1_000 +3 08 1e3 1.50 .5 1:30
		9007199254740993 9223372036854775807 -9223372036854775808 2026-01-02 2026-01-02T03:04:05Z 100m 1.2.3 =`)
	for _, value := range append(values, "{80: a, true: b}", "{<<: {a: 1, b: 2}, <<: {a: 1, c: 3}}", "{<<: {a: 1}, <<: {a: 2}, a: 3}", "{<<: [{a: 1}, {a: 2}], <<: {b: 2}}",
		"!!str 12", "!!str yes", "!!bool yes", "!!binary aGk=", ">-\n  on") {
		text := "kind: Thing\nvalue: " + value + "\n"
		want, err := kubectlyaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if got := asJSON(t, "a.yaml", text)[0]; got != string(want) {
			t.Errorf("%s: got %s, want %s", value, got, want)
		}
	}
}

func TestFaultNamesFileAndLine(t *testing.T) {
	bomb := "kind: X\na0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8))
	}
	for name, tc := range map[string]struct{ file, text, want string }{
		"syntax":                {"a.yaml", clean + "---\nkind: X\nb: c: d\n", "a.yaml:13: mapping values are not allowed"},
		"syntax on line 1":      {"a.yaml", "b: c: d\n", "a.yaml:1: "},
		"bad indentation":       {"a.yaml", "kind: X\na:\n    b: 1\n    c: 1\n  d: 2\n", "a.yaml:5: "},
		"open quote":            {"a.yaml", clean + "---\nkind: X\na: 'b\nc: d\ne: f\n", "a.yaml:13: "},
		"item of a List":        {"a.yaml", "kind: List\nitems:\n- kind: X\n- name: b\n", "a.yaml:4: this is not a Kubernetes object"},
		"tab":                   {"a.yaml", "kind: X\na:\n\tb: 1\n", "line 3 is indented with a tab"},
		"no-break space":        {"a.yaml", "kind: X\na:\n\u00a0\u00a0b: 1\n", "a.yaml:3: the key is indented with a no-break space"},
		"Latin-1":               {"a.yaml", "kind: X\na: caf\xe9\n", "a.yaml:2: this is not UTF-8"},
		"UTF-16 with no mark":   {"a.yaml", utf16Of(binary.BigEndian, clean), "a.yaml:1: this has a zero byte"},
		"CRLF twice":            {"a.yaml", strings.ReplaceAll(clean, "\n", "\r\r\n"), "a.yaml:1: the line ends in CR CR LF"},
		"joined with marks":     {"a.yaml", "\ufeff" + clean + "\ufeff---\n" + clean, "a.yaml:11: the line starts with a second byte order mark"},
		"half a surrogate pair": {"a.json", "{\"kind\": \"X\",\n\"a\": \"\\ud83dhunter2\"}", "a.json:2: this is not valid JSON: an escape"},
		"merged label":          {"a.yaml", "kind: X\nspec: &s {version: 1.10}\nmetadata: {labels: {<<: *s}}", "a.yaml:2: the value of version"},
		"control character":     {"a.yaml", "kind: X\na: b\n\x1a", "a.yaml:3: control characters"},
		"missing separator":     {"a.yaml", "kind: X\nkind: Z\n", "a.yaml:2: the key kind has another value on line 1; is a --- missing"},
		"Helm's pull notice":    {"a.yaml", "Pulled: reg.test/c:1\n---\n" + clean, "a.yaml:1: this is not a Kubernetes object"},
		"bare text":             {"a.yaml", clean + "---\nhunter2\n", "a.yaml:12: this is not a Kubernetes object"},
		"unrendered template":   {"a.yaml", "kind: X\nname: {{ .Values.name }}\n", "a.yaml:2: a key must be text"},
		"label as a number":     {"a.yaml", "kind: X\nmetadata:\n  labels:\n    version: 1.10\n", "a.yaml:4: the value of version"},
		"label as a boolean":    {"a.yaml", "kind: X\nmetadata:\n  labels:\n    country: no\n", "a.yaml:4: the value of country"},
		"name as a boolean":     {"a.yaml", "kind: X\nmetadata:\n  name: y\n", "a.yaml:3: the value of name"},
		"namespace as octal":    {"a.yaml", "kind: X\nmetadata:\n  namespace: 010\n", "a.yaml:3: the value of namespace"},
		"key as a boolean":      {"a.yaml", "kind: X\ndata:\n  on: push\n", "a.yaml:3: YAML reads the key on as true"},
		"65 bits":               {"a.yaml", "kind: X\na: 9223372036854775808\n", "a.yaml:2: the number does not fit"},
		"many bits":             {"a.json", "{\"kind\": \"X\",\n\"a\": 123456789012345678901234567890}", "a.json:2: the number does not fit"},
		"infinity":              {"a.yaml", "kind: X\na: .inf\n", "a.yaml:2: JSON has no such number"},
		"unquoted star":         {"a.yaml", "kind: X\na: *hunter2\n", "a.yaml:2: an alias names no anchor"},
		"unquoted bang":         {"a.yaml", "kind: X\na: !hunter2\n", "a.yaml:2: unknown tag"},
		"wrong tag":             {"a.yaml", "kind: X\na: !!int hunter2\n", "a.yaml:2: the value is not a !!int"},
		"merge of text":         {"a.yaml", "kind: X\n<<: hunter2\n", "a.yaml:2: << can merge only"},
		"rival merges":          {"a.yaml", "kind: X\na: &a {k: x}\nb: &b {k: hunter2}\nc:\n  <<: *a\n  <<: *b\n", "a.yaml:6: two << give the key k different"},
		"merge of itself":       {"a.yaml", "kind: X\na: &a {<<: *a}\n", "a.yaml:2: too large"},
		"alias bomb":            {"a.yaml", bomb, "too large"},
		"JSON with a comma":     {"a.json", "{\"kind\": \"X\"}\n{\"kind\": \"X\",\n}\n", "a.json:2: this is not valid JSON"},
		"JSON cut short":        {"a.json", "{\n\"kind\": \"X\"", "a.json:2: this is not valid JSON"},
		"JSON with a comment":   {"stdin", "{\"kind\": \"X\", // why\n\"a\": 1}", "stdin:"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := read(tc.file, strings.NewReader(tc.text))
			if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v, want %q and no value", err, tc.want)
			}
		})
	}
}

func TestFolderIsReadInNameOrder(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"app/b.YML", "app/a.json", "app/notes.txt", "app/._a.yaml", "app/sub/c.yaml", "app/..data/b.yaml", "bare/sub/d.yaml"} {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte("\n"+cleanJSON), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for recursive, want := range map[bool][]string{
		false: {"stdin:1", "app/a.json:2", "app/b.YML:2"},
		true:  {"stdin:1", "app/a.json:2", "app/b.YML:2", "app/sub/c.yaml:2"},
	} {
		documents, err := Load([]string{"-", "app"}, recursive, strings.NewReader(clean))
		var got []string
		for _, document := range documents {
			got = append(got, document.Origin)
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("recursive %t: %v\n%s", recursive, err, diff)
		}
	}
	for path, want := range map[string]string{"-": "stdin holds no manifest", "bare": "only with --recursive", "gone.yaml": "gone.yaml: no such file"} {
		if _, err := Load([]string{"app", path}, false, strings.NewReader("# nothing\n")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}
