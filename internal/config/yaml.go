package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/clouddriver/clouddriver/internal/textfile"
	"github.com/clouddriver/clouddriver/internal/yamlfile"
)

const maxDepth = 100

var fileLimits = yamlfile.Limits{Values: 500_000, Bytes: 4 * textfile.MaxFileBytes}

// parseYAML returns a tree for each document of a YAML or JSON file.
func parseYAML(file string, text []byte) ([]*node, error) {
	tops, err := yamlfile.Parse(file, text, fileLimits)
	if err != nil {
		return nil, err
	}
	var trees []*node
	b := treeBuilder{origin: func(y *yaml.Node) string { return file + ":" + strconv.Itoa(y.Line) }}
	for _, top := range tops {
		if top.ShortTag() == "!!null" {
			continue
		}
		if top.Kind != yaml.MappingNode {
			return nil, yamlfile.Errorf(file, top, "expected keys and values, as in `kubernetes: {}`%s",
				yamlfile.LikelyCause(text))
		}
		tree := &node{origin: file}
		if err := b.fill(tree, top, 0); err != nil {
			return nil, err
		}
		trees = append(trees, tree)
	}
	return trees, nil
}

// parseJSON reads an object that comes from a variable or a request. As in Java,
// the last of a repeated key counts.
func parseJSON(origin string, text []byte) (*node, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var object map[string]any
	// The decoder alone would put U+FFFD for what is not Unicode.
	valid := jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true))
	if !valid || decoder.Decode(&object) != nil || object == nil {
		return nil, errors.New("expected one JSON object in UTF-8")
	}
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	tops, err := yamlfile.ParseJSON("JSON", text, fileLimits)
	if err != nil {
		return nil, err
	}
	tree := &node{origin: origin}
	b := treeBuilder{origin: func(*yaml.Node) string { return origin }}
	return tree, b.fill(tree, tops[0], 0)
}

// treeBuilder turns the YAML of one source into nodes.
type treeBuilder struct {
	origin func(*yaml.Node) string
	// keys counts each part of a dotted key.
	keys int
}

func (b *treeBuilder) fill(n *node, y *yaml.Node, depth int) error {
	n.written = y
	switch {
	case y.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(y.Content, 2) {
			names := splitKey(pair[0].Value)
			if len(names) == 0 {
				names = []string{pair[0].Value}
			}
			if err := b.add(n, names, pair[0], pair[1], depth); err != nil {
				return err
			}
		}
	case len(y.Content) > 0:
		for i, item := range y.Content {
			if err := b.add(n, []string{strconv.Itoa(i)}, item, item, depth); err != nil {
				return err
			}
		}
	default:
		n.set(b.origin(y), scalarText(y))
	}
	return nil
}

// add puts a value at some names beneath n. At is where they are written.
func (b *treeBuilder) add(n *node, names []string, at, value *yaml.Node, depth int) error {
	b.keys += len(names)
	depth += len(names)
	if b.keys > fileLimits.Values || depth > maxDepth {
		return fmt.Errorf("%s: too large: the limits are %d values and %d levels",
			cmp.Or(b.origin(at), "JSON"), fileLimits.Values, maxDepth)
	}
	return b.fill(n.descend(b.origin(at), names...), value, depth)
}

// scalarText returns a value as it is written, so that 1.10 and 007 stay as they
// are. A null is blank, and so is an empty list.
func scalarText(y *yaml.Node) string {
	if y.ShortTag() == "!!null" {
		return ""
	}
	return y.Value
}

// rawJSON returns a node as it was written: no key is respelled or split, and
// no placeholder is resolved.
func rawJSON(n *node) (json.RawMessage, error) {
	if n.written == nil {
		return nil, errors.New("write each entry whole, as nested YAML or JSON, not as dotted keys or variables")
	}
	value, err := jsonValue(n.written)
	if err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

func jsonValue(y *yaml.Node) (value any, err error) {
	switch {
	case y.Kind == yaml.MappingNode:
		object := map[string]any{}
		for pair := range slices.Chunk(y.Content, 2) {
			if object[pair[0].Value], err = jsonValue(pair[1]); err != nil {
				return nil, err
			}
		}
		return object, nil
	case y.Kind == yaml.SequenceNode:
		list := make([]any, len(y.Content))
		for i, item := range y.Content {
			if list[i], err = jsonValue(item); err != nil {
				return nil, err
			}
		}
		return list, nil
	case slices.Contains([]string{"!!null", "!!bool", "!!int", "!!float"}, y.ShortTag()):
		err = y.Decode(&value)
		return value, err
	}
	return y.Value, nil
}
