// Package yamlfile is the one reader of YAML and JSON files: settings, manifests,
// kubeconfigs and chart indexes. It returns plain trees, in which no alias or
// merge key is left, each key is text and stands once, and each value keeps its
// line and its spelling. What a value means is left to the caller.
//
// Text that is past its limits is refused before its aliases are expanded. An
// error has the file and the line, and quotes no value, since it may be a secret.
package yamlfile

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Parse returns the top node of each document of YAML, or of each of a run of
// JSON values. The text comes from package textfile, and name is for errors.
func Parse(name string, text []byte, limits Limits) ([]*yaml.Node, error) {
	if limits.Estimate && EstimateValues(text) > limits.Values {
		return nil, fmt.Errorf("%s: too large: it holds more than %d values", name, limits.Values)
	}
	// YAML's parser refuses some JSON, such as the escapes of a surrogate pair.
	tops, err := parseJSON(name, text)
	if err != nil {
		tops, err = parseYAML(name, text, limits)
	}
	if err != nil {
		return nil, err
	}
	return resolve(name, tops, limits)
}

// ParseJSON is Parse for text that must be JSON. YAML would take some broken JSON
// for something that its author did not mean.
func ParseJSON(name string, text []byte, limits Limits) ([]*yaml.Node, error) {
	tops, err := parseJSON(name, text)
	if err != nil {
		return nil, err
	}
	return resolve(name, tops, limits)
}

// Lookup returns the value of a key, or nil if y is no mapping or lacks the key.
func Lookup(y *yaml.Node, key string) *yaml.Node {
	if y.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(y.Content, 2) {
			if pair[0].Value == key {
				return pair[1]
			}
		}
	}
	return nil
}

// Errorf returns an error that starts with the file and the line of a node.
func Errorf(name string, y *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", name, y.Line, fmt.Sprintf(format, args...))
}
