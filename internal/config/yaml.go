package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/clouddriver/clouddriver/internal/textfile"
)

// Bounds on one file. Values and depth are counted with aliases expanded.
const (
	maxFileBytes = 16 << 20
	maxValues    = 500_000
	maxDepth     = 100
)

// parseYAML returns a tree for each document of a file. JSON is YAML too.
func parseYAML(file string, data []byte) ([]*node, error) {
	var trees []*node
	p := yamlParser{file: file}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return trees, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w%s", file, err, textfile.LikelyCause(data))
		}
		top := document.Content[0]
		if top.ShortTag() == "!!null" {
			continue
		}
		if top.Kind != yaml.MappingNode {
			return nil, fmt.Errorf("%s: expected keys and values, as in `kubernetes: {}`", p.origin(top))
		}
		tree := &node{origin: file}
		if err := p.fill(tree, top, 0); err != nil {
			return nil, err
		}
		trees = append(trees, tree)
	}
}

type yamlParser struct {
	file         string
	values, size int
}

func (p *yamlParser) origin(y *yaml.Node) string {
	if y.Line == 0 {
		return p.file
	}
	return p.file + ":" + strconv.Itoa(y.Line)
}

func (p *yamlParser) count(y *yaml.Node, depth int) error {
	p.values++
	p.size += len(y.Value)
	if p.values > maxValues || p.size > 4*maxFileBytes || depth > maxDepth {
		return fmt.Errorf("%s: too large: with aliases expanded, the limits are %d values, %d MiB and %d levels",
			cmp.Or(p.origin(y), "JSON"), maxValues, 4*maxFileBytes>>20, maxDepth)
	}
	return nil
}

func unalias(y *yaml.Node) *yaml.Node {
	if y.Kind == yaml.AliasNode {
		return y.Alias
	}
	return y
}

func (p *yamlParser) fill(n *node, y *yaml.Node, depth int) error {
	y = unalias(y)
	if err := p.count(y, depth); err != nil {
		return err
	}
	n.written = y
	switch y.Kind {
	case yaml.MappingNode:
		pairs, err := p.pairs(y, depth)
		if err != nil {
			return err
		}
		for _, pair := range pairs {
			names := splitKey(pair.key.Value)
			if len(names) == 0 {
				names = []string{pair.key.Value}
			}
			// Each dot makes a level, and is counted before any is made.
			p.values += len(names) - 1
			if err := p.count(pair.key, depth+len(names)); err != nil {
				return err
			}
			if err := p.fill(n.descend(p.origin(pair.key), names...), pair.value, depth+len(names)); err != nil {
				return err
			}
		}
	case yaml.SequenceNode:
		if len(y.Content) == 0 {
			n.set(p.origin(y), "")
		}
		for i, item := range y.Content {
			if err := p.fill(n.descend(p.origin(item), strconv.Itoa(i)), item, depth+1); err != nil {
				return err
			}
		}
	default:
		if y.ShortTag() == "!!null" {
			n.set(p.origin(y), "")
		} else {
			n.set(p.origin(y), y.Value)
		}
	}
	return nil
}

type pair struct{ key, value *yaml.Node }

// pairs returns a mapping's entries, with those that "<<" merges into it.
func (p *yamlParser) pairs(y *yaml.Node, depth int) ([]pair, error) {
	var pairs []pair
	var merged []*yaml.Node
	lines := map[string]int{}
	for i := 0; i < len(y.Content); i += 2 {
		k, v := unalias(y.Content[i]), unalias(y.Content[i+1])
		if err := p.count(k, depth); err != nil {
			return nil, err
		}
		switch first, repeated := lines[k.Value]; {
		case k.Kind != yaml.ScalarNode:
			return nil, fmt.Errorf("%s: a key must be text; is this a template that was not rendered?", p.origin(k))
		case strings.HasPrefix(k.Value, "\u00a0"):
			// It looks indented, and would be read as a key of the level above.
			return nil, fmt.Errorf("%s: the key is indented with a no-break space", p.origin(k))
		case k.ShortTag() == "!!merge" && v.Kind == yaml.SequenceNode:
			merged = append(merged, v.Content...)
		case k.ShortTag() == "!!merge":
			merged = append(merged, v)
		case repeated:
			return nil, fmt.Errorf("%s: the key %s is already on line %d", p.origin(k), k.Value, first)
		default:
			lines[k.Value] = k.Line
			pairs = append(pairs, pair{k, v})
		}
	}
	for _, source := range merged {
		if source = unalias(source); source.Kind != yaml.MappingNode {
			return nil, fmt.Errorf("%s: << can merge only keys and values", p.origin(source))
		}
		if err := p.count(source, depth); err != nil {
			return nil, err
		}
		inherited, err := p.pairs(source, depth+1)
		if err != nil {
			return nil, err
		}
		for _, pair := range inherited {
			if _, overridden := lines[pair.key.Value]; !overridden {
				lines[pair.key.Value] = pair.key.Line
				pairs = append(pairs, pair)
			}
		}
	}
	return pairs, nil
}

// rawJSON returns a node as it was written: no key is respelled or split, and
// no placeholder is resolved.
func rawJSON(n *node) (json.RawMessage, error) {
	if n.written == nil {
		return nil, errors.New("write each entry whole, as nested YAML or JSON, not as dotted keys or variables")
	}
	value, err := new(yamlParser).plain(n.written)
	if err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

// plain converts YAML that fill has already found to be within bounds.
func (p *yamlParser) plain(y *yaml.Node) (any, error) {
	y = unalias(y)
	switch y.Kind {
	case yaml.MappingNode:
		pairs, err := p.pairs(y, 0)
		object := map[string]any{}
		for i := 0; i < len(pairs) && err == nil; i++ {
			object[pairs[i].key.Value], err = p.plain(pairs[i].value)
		}
		return object, err
	case yaml.SequenceNode:
		var err error
		list := make([]any, len(y.Content))
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = p.plain(y.Content[i])
		}
		return list, err
	default:
		switch y.ShortTag() {
		case "!!null", "!!bool", "!!int", "!!float":
			var value any
			err := y.Decode(&value)
			return value, err
		}
		return y.Value, nil
	}
}
