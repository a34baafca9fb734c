package request

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"reflect"
	"runtime"
	"strings"
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

var smallLimits = config.Limits{Objects: 10, Nesting: 20, DecodedBytes: 200_000}

const prefsJSON = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "prefs"}}`

func decode(body []byte, limits config.Limits) ([]Operation, error) {
	measured, err := Measure(body, limits)
	if err != nil {
		return nil, err
	}
	return measured.Decode()
}

func decodeArtifact(body []byte, limits config.Limits) (spinnaker.Artifact, error) {
	measured, err := MeasureValue(body, limits)
	if err != nil {
		return spinnaker.Artifact{}, err
	}
	return measured.Artifact()
}

func deployOf(fields string) []byte {
	return []byte(`[{"deployManifest": {"account": "east", ` + fields + `}}]`)
}

func listOf(n int, item string) string {
	return "[" + strings.TrimSuffix(strings.Repeat(item+",", n), ",") + "]"
}

func wantRefusal(t *testing.T, err error, part string) {
	t.Helper()
	if !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), part) {
		t.Errorf("got %.300v, want a refusal that says %q", err, part)
	}
}

func TestWhatIsPastALimitIsRefusedUndecoded(t *testing.T) {
	eleven, tiny := listOf(11, prefsJSON), listOf(1000, "{}")
	half := `{"kind": "Widget", "spec": ` + listOf(500, "{}") + `}`
	for name, tc := range map[string]struct {
		body []byte
		want string
	}{
		"manifests":       {deployOf(`"manifests": ` + eleven), "11 objects"},
		"nested Lists":    {deployOf(`"manifests": [{"items": [{"kind": "list", "items": ` + eleven + `}], "kind": "List"}]`), "11 objects"},
		"a typed list":    {deployOf(`"manifest": {"kind": "SecretList", "items": ` + eleven + `}`), "11 objects"},
		"operations":      {[]byte(listOf(11, `{"destroyJob": {}}`)), "11 objects"},
		"empty manifests": {deployOf(`"manifests": ` + listOf(101, "{}")), "101 empty manifests"},
		"empty Lists":     {deployOf(`"manifests": ` + listOf(101, `{"kind": "List"}`)), "101 empty manifests"},
		"empty entries":   {[]byte(tiny), "outside manifests"},
		"artifacts":       {deployOf(`"requiredArtifacts": ` + tiny), "outside manifests"},
		"a patch":         {[]byte(`[{"patchManifest": {"patchBody": ` + tiny + `}}]`), "outside manifests"},
		"one manifest":    {deployOf(`"manifests": [{"kind": "Widget", "spec": ` + tiny + `}]`), "one manifest"},
		"a List's extras": {deployOf(`"manifests": [{"kind": "List", "extra": ` + tiny + `}]`), "one manifest"},
		"the sum":         {deployOf(`"manifests": ` + listOf(8, half)), "once decoded"},
		"unread nesting":  {deployOf(`"x": ` + strings.Repeat("[", 20) + strings.Repeat("]", 20)), "20 levels"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Measure(tc.body, smallLimits)
			wantRefusal(t, err, tc.want)
			if _, err := Stored(tc.body); err != nil {
				t.Errorf("once stored: %v", err)
			}
		})
	}
}

func TestWhatIsNotReadCostsNothing(t *testing.T) {
	for _, fields := range []string{
		`"manifests": ` + listOf(10, prefsJSON) + `, "outputs": ` + listOf(100_000, "{}"),
		`"manifests": ` + listOf(10, prefsJSON+", {}, null") + `, "manifest": ` + prefsJSON,
		`"manifests": [{"apiVersion": "a.test/v1", "kind": "AllowList", "metadata": {"name": "a"}, "items": ` + listOf(20, `{"a": 1}`) + `}]`,
	} {
		if _, err := decode(deployOf(fields), smallLimits); err != nil {
			t.Errorf("%.100s: %v", fields, err)
		}
	}
}

func TestTextThatIsNotUnicodeIsRefusedWithItsPlace(t *testing.T) {
	for body, want := range map[string]string{
		"[{\"a\": \"caf\xe9 hunter2\"}]": "must be UTF-8, and is not on line 1, at byte 11, in /0/a",
		"\r\n[\"caf\xe9\", \"hunter2\"]": "must be UTF-8, and is not on line 2, at byte 7",
		"[{\"caf\xe9\": 1}]":             "must be UTF-8",
		"\xff\xfe[\x00]\x00":             "must be UTF-8, and is not on line 1, at byte 0",
		"[\x00]\x00":                     "must be UTF-8, and is not on line 1, at byte 1",
		"[]\xa0":                         "must be UTF-8, and is not on line 1, at byte 2",
		`["\ud83dhunter2"]`:              "surrogate pair, which UTF-8 cannot hold, on line 1, at byte 2",
		`["a\ude00"]`:                    "surrogate pair, which UTF-8 cannot hold, on line 1, at byte 3",
		`["\ud83d\u0041"]`:               "surrogate pair",
		`["\uhunter2"]`:                  "invalid escape",
		`[] []`:                          "more than one JSON value",
		``:                               "ends too soon",
		`[1,]`:                           "not valid JSON",
	} {
		_, decoding := decode([]byte(body), smallLimits)
		checking := CheckJSON([]byte(body))
		for _, err := range []error{decoding, checking} {
			wantRefusal(t, err, want)
			if strings.Contains(fmt.Sprint(err), "hunt") {
				t.Errorf("%v quotes the text", err)
			}
		}
	}
}

func TestAStoredRequestMayHaveAByteOrderMark(t *testing.T) {
	stored, err := Stored(append([]byte("\ufeff"), deployOf(`"manifests": [`+prefsJSON+`]`)...))
	if err != nil {
		t.Fatal(err)
	}
	if operations, err := stored.Decode(); err != nil || len(operations) != 1 {
		t.Errorf("got %v and %v", operations, err)
	}
}

func TestLongTextIsNotQuoted(t *testing.T) {
	long := strings.Repeat("n", 100_000)
	for _, body := range [][]byte{deployOf(`"manifests": [], "namespaceOverride": "` + long + `"`), []byte(`[{"` + long + `": {}}]`)} {
		if _, err := decode(body, smallLimits); err == nil || len(err.Error()) > 1000 {
			t.Errorf("got %.200v", err)
		}
	}
	artifact, err := decodeArtifact([]byte(`{"type": "embedded/base64", "reference": "`+long+`"}`), smallLimits)
	if err != nil || artifact.Reference != long {
		t.Errorf("an embedded artifact gave %v", err)
	}
}

// Stored requests were read by Kubernetes' decoder when they were accepted.
func FuzzValuesAreBuiltAsKubernetesDoes(f *testing.F) {
	for _, seed := range []string{
		`[0, -0, 1.0, 1e3, 9007199254740993, 9223372036854775808, -1.5E-3, true, false, null, [], {}]`, `1e999`,
		`{"a": 1, "a": {"b": "\u00e9\ud83d\ude00\n\/é�"}}`, "[\"caf\xe9\", \"\\ud83d\", \"\\ude00x\\n\xff\"]", `{"a" 1}`, `[1}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		sent := bytes.Clone(body)
		var want any
		wantErr := utiljson.Unmarshal(body, &want)
		r := newReader(body, true)
		got := manifest.ParseNumbers(r.value())
		if err := r.end(); (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %#v and %v, want %#v and %v", body, got, err, want, wantErr)
		}
		if !bytes.Equal(body, sent) {
			t.Errorf("%q was changed to %q", sent, body)
		}
	})
}

func TestADryRunIsRefusedInEverySpelling(t *testing.T) {
	refusal := func(fields string) error {
		operations, err := decode(deployOf(`"manifests": [], `+fields), smallLimits)
		if err != nil {
			t.Fatal(err)
		}
		return RefuseDryRun(operations)
	}
	for _, place := range []string{`"dryRun": %s`, `"dry-run": %s`, `"dryrun": %s`, `"options": {"dryRun": %s}`} {
		for _, value := range []string{`true`, `"True"`, `"server"`, `"client"`, `"All"`, `["All"]`, `1`} {
			wantRefusal(t, refusal(fmt.Sprintf(place, value)), "/v1/plan")
		}
		for _, value := range []string{`false`, `"false"`, `"none"`, `""`, `null`, `[]`} {
			if err := refusal(fmt.Sprintf(place, value)); err != nil {
				t.Errorf(place+": %v", value, err)
			}
		}
	}
	for text, want := range map[string]bool{"dryRun": true, "dryRun=All": true, "dryRun=false&dry-run=1": true, "dryRun=false": false, "": false} {
		if query, _ := url.ParseQuery(text); QueryHasDryRun(query) != want {
			t.Errorf("?%s: want %t", text, want)
		}
	}
}

func benchmarkBody(manifests int) []byte {
	const deployment = `{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "labels": {"app": "web"}},
		"spec": {"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "template": {"metadata": {"labels": {"app": "web"}},
		"spec": {"volumes": [{"name": "prefs", "configMap": {"name": "prefs"}}], "containers": [{"name": "web",
		"image": "registry.example/shop/web:1.4", "ports": [{"containerPort": 8080}], "env": [{"name": "MODE", "value": "live"}]}]}}}}`
	var body bytes.Buffer
	_ = json.Compact(&body, deployOf(`"cloudProvider": "kubernetes", "source": "text", "moniker": {"app": "shop"},
		"trafficManagement": {"enabled": false, "options": {"services": []}}, "manifests": `+listOf(manifests, deployment)))
	return body.Bytes()
}

func BenchmarkDecodeSmallDeploy(b *testing.B) {
	body, limits := benchmarkBody(2), config.Default().Service.Limits
	b.ReportAllocs()
	for b.Loop() {
		if _, err := decode(body, limits); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkSizeEstimate reports the estimate over the heap that is really held.
func BenchmarkSizeEstimate(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	measured, err := Measure(benchmarkBody(5000), config.Default().Service.Limits)
	if err != nil {
		b.Fatal(err)
	}
	var ratio float64
	for b.Loop() {
		before := heap()
		operations, _ := measured.Decode()
		ratio = float64(measured.Size) / (heap() - before)
		runtime.KeepAlive(operations)
	}
	b.ReportMetric(ratio, "estimate/held")
}
