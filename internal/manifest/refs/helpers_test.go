package refs_test

import (
	"os"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/clouddriver/clouddriver/internal/manifest/refs"
)

func object(t testing.TB, text string) *unstructured.Unstructured {
	t.Helper()
	obj := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), &obj.Object); err != nil {
		t.Fatal(err)
	}
	return obj
}

func readFile(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func objectsIn(t testing.TB, file string) []*unstructured.Unstructured {
	t.Helper()
	var objects []*unstructured.Unstructured
	for text := range strings.SplitSeq(readFile(t, file), "\n---\n") {
		objects = append(objects, object(t, text))
	}
	return objects
}

// tableWith decodes a YAML list of mappings the way the configuration does.
func tableWith(t testing.TB, text string) *refs.Table {
	t.Helper()
	var mappings []refs.Mapping
	if err := yaml.Unmarshal([]byte(text), &mappings); err != nil {
		t.Fatal(err)
	}
	table, err := refs.NewTable(mappings...)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

// describe gives each site as "type [namespace/]name flags".
func describe(sites []refs.Site) []string {
	var lines []string
	for _, site := range sites {
		_, line, _ := strings.Cut(string(site.Type), "/")
		line += " " + strings.TrimPrefix(site.Namespace+"/"+site.Name, "/")
		flags := []bool{site.Optional, site.Essential, site.BoundByJava, site.ProtectOnly}
		for i, flag := range []string{"optional", "essential", "boundByJava", "protect"} {
			if flags[i] {
				line += " " + flag
			}
		}
		lines = append(lines, line)
	}
	return lines
}
