package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
)

// parseJSON is needed because the YAML parser refuses some JSON, such as the
// escapes for a character outside the Basic Multilingual Plane.
func parseJSON(origin string, data []byte) (*node, error) {
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("larger than %d MiB", maxFileBytes>>20)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var object map[string]any
	if err := decoder.Decode(&object); err != nil || object == nil || !json.Valid(data) {
		return nil, errors.New("expected one JSON object")
	}
	tree := &node{origin: origin}
	return tree, (&yamlParser{file: origin}).fill(tree, asYAML(object), 0)
}

func asYAML(value any) *yaml.Node {
	y := &yaml.Node{Kind: yaml.ScalarNode}
	switch value := value.(type) {
	case map[string]any:
		y.Kind = yaml.MappingNode
		for _, name := range slices.Sorted(maps.Keys(value)) {
			y.Content = append(y.Content, asYAML(name), asYAML(value[name]))
		}
	case []any:
		y.Kind = yaml.SequenceNode
		for _, item := range value {
			y.Content = append(y.Content, asYAML(item))
		}
	case string:
		y.Tag, y.Value = "!!str", value
	case nil:
		y.Tag = "!!null"
	default:
		y.Value = fmt.Sprint(value)
	}
	return y
}
