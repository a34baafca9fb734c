package request

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
)

// decodeStage decodes one operation whose fields are in YAML's flow style. In
// them, PREFS stands for the inside of a valid manifest.
func decodeStage(t *testing.T, operation, text string) (Detail, error) {
	t.Helper()
	text = strings.ReplaceAll(text, "PREFS", "apiVersion: v1, kind: ConfigMap, metadata: {name: prefs, namespace: shop}")
	body, err := yaml.ToJSON(fmt.Appendf(nil, "[{%s: {account: east, %s}}]", operation, text))
	if err != nil {
		t.Fatal(err)
	}
	operations, err := decode(body, config.Limits{Objects: 10, Nesting: 20, DecodedBytes: 1 << 20})
	if err != nil {
		return nil, err
	}
	return operations[0].Detail, nil
}

func TestADeployIsReadAsLooselyAsJavaDoes(t *testing.T) {
	const prefs = "[configMap shop/prefs]"
	objects := func(d *Deploy) any { return fmt.Sprint(d.Touches()) }
	selector := func(d *Deploy) any { return fmt.Sprint(d.Selector) }
	for _, tc := range []struct {
		text string
		read func(*Deploy) any
		want any
	}{
		{"manifests: []", objects, "[]"},
		{"manifests: [null, {}, {PREFS}], kato.tasks: 7, namespaceOverride: ' '", objects, prefs},
		{"manifests: [], manifest: {PREFS}", objects, prefs},
		{"manifests: [{kind: list, items: [{kind: List, items: [{PREFS}]}]}, {kind: List}]", objects, prefs},
		{"manifests: [{apiVersion: v1, kind: SecretList, items: [{metadata: {name: a}}]}]", objects, "[secret a]"},
		{"manifests: [{apiVersion: a.test/v1, kind: AllowList, metadata: {name: a}, items: [1]}]", objects, "[AllowList.a.test a]"},
		{"manifests: [{PREFS}], namespaceOverride: billing", objects, "[configMap billing/prefs]"},
		{"manifests: [{apiVersion: v1, kind: Pod, metadata: {name: 42}}]", objects, "[pod 42]"},
		{"manifests: [], versioned: 'False'", func(d *Deploy) any { return d.Versioned }, new(false)},
		{"manifests: [], versioned: ''", func(d *Deploy) any { return []any{d.Versioned == nil, d.EnableTraffic} }, []any{true, true}},
		{"manifests: [], moniker: {stack: '', sequence: '3.0'}", func(d *Deploy) any { return []any{d.Moniker.Stack, d.Moniker.Detail == nil, d.Moniker.Sequence} }, []any{new(""), true, new(3)}},
		{"manifests: [], requiredArtifacts: [null, {name: typeless}, {type: a}]", func(d *Deploy) any { return len(d.Offer.Required) }, 1},
		{"manifests: [], enableArtifactBinding: 'false', requiredArtifacts: [{type: a}]", func(d *Deploy) any { return d.Offer }, Offer{Off: true}},
		{"manifests: [], labelSelectors: {selectors: [{kind: ANY}]}", selector, "<nil>"},
		{`manifests: [], labelSelectors: {selectors: [{kind: EQUALS, key: a, values: [1, 2]}, {kind: NOT_EQUALS, key: b, values: [1]},
		  {kind: CONTAINS, key: c, values: [1, 2]}, {kind: NOT_CONTAINS, key: d, values: [1]}, {kind: EXISTS, key: e, values: [1]}, {kind: NOT_EXISTS, key: f}]}`,
			selector, "a=1,b!=1,c in (1,2),d notin (1),e,!f"},
	} {
		detail, err := decodeStage(t, "deployManifest", tc.text)
		if err != nil {
			t.Errorf("%s: %v", tc.text, err)
		} else if diff := cmp.Diff(tc.want, tc.read(detail.(*Deploy))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tc.text, diff)
		}
	}
}

func TestARefusedDeployNamesTheField(t *testing.T) {
	const limited = "metadata: {name: %s, annotations: {artifact.spinnaker.io/type: a, strategy.spinnaker.io/max-version-history: 1}}"
	for _, tc := range [][3]string{
		{"deployManifest", "source: text", "manifests: is missing"},
		{"deployManifest", "manifests: {PREFS}", "manifests: must be a list"},
		{"deployManifest", "manifests: [text]", "manifests[0]: must be an object"},
		{"deployManifest", "manifests: [{kind: Pod, metadata: {name: a}}]", "apiVersion: is missing"},
		{"deployManifest", "manifests: [{apiVersion: a/b/c, kind: Pod, metadata: {name: a}}]", "not a group and version"},
		{"deployManifest", "manifests: [{kind: List, items: [{apiVersion: v1, kind: Pod}]}]", "manifests[0].items[0].metadata.name: is missing"},
		{"deployManifest", "manifests: [{apiVersion: v1, kind: Pod, metadata: {name: a/b}}]", "not a valid name"},
		{"deployManifest", "manifests: [{apiVersion: v1, kind: Pod, metadata: {name: a, labels: {b: [c]}}}]", "metadata.labels.b: must be text"},
		{"deployManifest", "manifests: [{PREFS, data: {port: 80}}]", "data.port: must be text"},
		{"deployManifest", "manifests: [{type: remote/map/base64}]", "entity store"},
		{"deployManifest", "manifests: [], namespaceOverride: Not_One", "namespaceOverride"},
		{"deployManifest", "manifests: [], versioned: maybe", "versioned: must be true or false"},
		{"deployManifest", "manifests: [], labelSelectors: {selectors: [{kind: LIKE, key: a}]}", "selectors[0].kind"},
		{"deployManifest", "manifests: [], labelSelectors: {selectors: [{kind: EQUALS, key: a, values: ['b,c']}]}", "selectors[0]"},
		{"deployManifest", "strategy: BLUE_GREEN, manifests: [{apiVersion: apps/v1, kind: ReplicaSet, " + fmt.Sprintf(limited, "web") + "}]", "max-version-history of 1"},
		{"runJob", "manifest: {PREFS}", "must be one Job"},
		{"cleanupArtifacts", "manifests: [{kind: Secret, " + fmt.Sprintf(limited, "../a") + "}]", "not a valid name"},
	} {
		if _, err := decodeStage(t, tc[0], tc[1]); !fault.Is(err, fault.Invalid) || !strings.Contains(err.Error(), tc[2]) {
			t.Errorf("%s: want %q, got %v", tc[1], tc[2], err)
		}
	}
}

func TestANumberThatStandsForTextKeepsItsSpelling(t *testing.T) {
	const metadata = `{"name": 1.10, "labels": {"version": 1.10},
		"annotations": {"build": 12345678901234567890123, "v": 2.0, "e": 1E3, "strategy.spinnaker.io/max-version-history": 2.0}}`
	body := []byte(`[{"deployManifest": {"account": "east", "moniker": {"sequence": 3.0},
		"labelSelectors": {"selectors": [{"kind": "EQUALS", "key": "version", "values": [1.10]}]},
		"requiredArtifacts": [{"type": "a", "version": 1.10, "metadata": {"n": [1.50]}}],
		"manifests": [{"kind": "List", "items": [{"apiVersion": "a.test/v1", "kind": "A", "metadata": ` + metadata + `,
			"spec": {"replicas": 3.0, "ratios": [0.50, 2.0], "template": {"metadata": {"labels": {"version": 1.10}}}}}]}]}},
		{"patchManifest": {"account": "east", "manifestName": "deployment web", "patchBody": {"spec": {"replicas": 3.0}}}}]`)
	want := map[string]any{
		"apiVersion": "a.test/v1", "kind": "A",
		"metadata": map[string]any{"name": "1.10", "labels": map[string]any{"version": "1.10"}, "annotations": map[string]any{
			"build": "12345678901234567890123", "v": "2.0", "e": "1E3", "strategy.spinnaker.io/max-version-history": "2",
		}},
		"spec": map[string]any{
			"replicas": int64(3), "ratios": []any{0.5, int64(2)},
			"template": map[string]any{"metadata": map[string]any{"labels": map[string]any{"version": "1.10"}}},
		},
	}
	for name, measure := range map[string]func([]byte) (*Body, error){
		"sent": func(text []byte) (*Body, error) {
			return Measure(text, config.Limits{Objects: 10, Nesting: 50, DecodedBytes: 1 << 20})
		},
		"stored": Stored,
	} {
		measured, err := measure(body)
		if err != nil {
			t.Fatal(name, err)
		}
		operations, err := measured.Decode()
		if err != nil {
			t.Fatal(name, err)
		}
		d, patch := operations[0].Detail.(*Deploy), operations[1].Detail.(*Patch)
		artifact := d.Offer.Required[0]
		if diff := cmp.Diff(
			[]any{want, "version=1.10", 3, "1.10", []any{1.5}, map[string]any{"replicas": 3.0}},
			[]any{d.Manifests[0].Object, d.Selector.String(), *d.Moniker.Sequence, artifact.Version, artifact.Metadata["n"], patch.Body["spec"]},
		); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
