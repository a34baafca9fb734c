package config

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"
)

// bindLabels keeps each key as it was typed, since a selector must match it:
// a dot makes no level, and case, "-" and "_" all count.
func (b *binder) bindLabels(k key, labels *map[string]string) {
	k.markHandled()
	for _, n := range k.nodes {
		if n.text != "" || n.written != nil && len(n.children) > 0 && n.written.Kind != yaml.MappingNode {
			b.fail(key{k.path, []*node{n}}, "expected keys and values")
			return
		}
		values := labelValues(n)
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if *labels == nil {
				*labels = map[string]string{}
			}
			label := key{childPath(k.path, name), []*node{values[name]}}
			if !values[name].hasValue {
				b.fail(label, "expected a single value, not a list or a map")
			}
			(*labels)[name] = b.text(label)
		}
	}
}

// labelValues returns the value of each label beneath n, by its name.
func labelValues(n *node) map[string]*node {
	values := map[string]*node{}
	typed := map[string]bool{}
	if n.written != nil && n.written.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(n.written.Content, 2) {
			name := pair[0].Value
			value := &node{origin: n.origin, text: scalarText(pair[1]), hasValue: pair[1].Kind == yaml.ScalarNode}
			// Spring asks for brackets around a key with a slash.
			values[strings.TrimSuffix(strings.TrimPrefix(name, "["), "]")] = value
			typed[canonical(strings.Join(splitKey(name), "."))] = true
		}
	}
	// Dotted keys, properties and variables are only in the tree.
	var walk func(prefix string, parent *node)
	walk = func(prefix string, parent *node) {
		for _, child := range parent.children {
			child.visited = true
			name := prefix + child.name
			if child.variable {
				name = strings.ToLower(name)
			}
			if child.hasValue && !typed[canonical(name)] {
				values[name] = child
			}
			walk(name+".", child)
		}
	}
	walk("", n)
	return values
}

func (p *problems) labels(labels map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		path := childPath("labels", name)
		p.require(len(validation.IsQualifiedName(name)) == 0, path,
			"is not a label's key, such as env or example.com/tier")
		p.require(len(validation.IsValidLabelValue(labels[name])) == 0, path,
			`needs a value of at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end`)
	}
}
