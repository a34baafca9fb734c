package config

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// node is one key of one source. As in Spring, a list is a map with numbers
// for keys, and a key may have both a value and keys beneath it.
type node struct {
	// name is the key as it was written.
	name string
	// origin is a file and line, a variable or a flag.
	origin   string
	text     string
	hasValue bool
	// conflict is the origin of another value for this key in the same source.
	conflict string
	children []*node
	byName   map[string]*node
	// written is the YAML that the node came from, for settings that stay raw.
	written *yaml.Node
	// variable marks the environment, where "_" parts both keys and words.
	variable bool
	// visited says that the key was asked for, and handled that nothing beneath
	// it is left to report.
	visited, handled bool
	// known names the keys that may stand beneath this one.
	known []string
}

// canonical removes what does not matter in a key: case, "-" and "_".
func canonical(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r == '_' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// splitKey parts a.b[0].c into its names. Dots within brackets stay.
func splitKey(dotted string) []string {
	var names []string
	for dotted != "" {
		var name string
		if rest, bracketed := strings.CutPrefix(dotted, "["); bracketed {
			name, dotted, _ = strings.Cut(rest, "]")
		} else if end := strings.IndexAny(dotted, ".["); end >= 0 {
			name, dotted = dotted[:end], strings.TrimPrefix(dotted[end:], ".")
		} else {
			name, dotted = dotted, ""
		}
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// descend returns the node at a path, making it if need be.
func (n *node) descend(origin string, names ...string) *node {
	for _, name := range names {
		child := n.byName[canonical(name)]
		if child == nil {
			child = &node{name: name, origin: origin, variable: n.variable}
			if n.byName == nil {
				n.byName = map[string]*node{}
			}
			n.byName[canonical(name)] = child
			n.children = append(n.children, child)
		}
		n = child
	}
	return n
}

func (n *node) set(origin, text string) {
	if n.hasValue && n.text != text {
		n.conflict = cmp.Or(n.origin, "another spelling of the key")
	}
	n.origin, n.text, n.hasValue = origin, text, true
}

// put sets the value of a dotted key.
func (n *node) put(origin, dotted, text string) {
	n.descend(origin, splitKey(dotted)...).set(origin, text)
}

// replace is put for sources in which a later value beats an earlier one.
func (n *node) replace(origin, dotted, text string) {
	names := splitKey(dotted)
	leaf := n.descend(origin, names[:min(len(names), maxDepth)]...)
	leaf.origin, leaf.text, leaf.hasValue = origin, text, true
}

// find returns the children with a canonical name. Among variables there can
// be several: BASEURL, and URL beneath BASE.
func (n *node) find(name string) []*node {
	var found []*node
	if _, isIndex := index(name); n.variable && !isIndex {
		for cut := 1; cut < len(name); cut++ {
			if child := n.byName[name[:cut]]; child != nil {
				found = append(found, child.find(name[cut:])...)
			}
		}
	}
	if child := n.byName[name]; child != nil {
		found = append(found, child)
	}
	return found
}

func index(name string) (int, bool) {
	i, err := strconv.Atoi(name)
	return i, err == nil && i >= 0
}

// empty reports whether nothing but blanks lie at or beneath the node.
func (n *node) empty() bool {
	return n.text == "" && !slices.ContainsFunc(n.children, func(child *node) bool { return !child.empty() })
}

// key is one setting as all sources see it.
type key struct {
	path string
	// nodes are in rising precedence.
	nodes []*node
}

func (k key) child(name string) key {
	child := key{path: childPath(k.path, name)}
	for _, n := range k.nodes {
		for _, found := range n.find(canonical(name)) {
			found.visited = true
			child.nodes = append(child.nodes, found)
		}
	}
	return child
}

func childPath(parent, name string) string {
	if _, isIndex := index(name); isIndex {
		return parent + "[" + name + "]"
	}
	if parent == "" {
		return name
	}
	return parent + "." + name
}

// at returns the key at a dotted path beneath k.
func (k key) at(dotted string) key {
	for _, name := range splitKey(dotted) {
		k = k.child(name)
	}
	return k
}

// markHandled keeps the key, and all beneath it, from being reported as unread.
func (k key) markHandled() {
	for _, n := range k.nodes {
		n.handled = true
	}
}

// value returns the highest node that has a value, or nil.
func (k key) value() *node {
	for _, n := range slices.Backward(k.nodes) {
		if n.hasValue {
			return n
		}
	}
	return nil
}

// given reports whether the key has a value that is not blank.
func (k key) given() bool {
	n := k.value()
	return n != nil && n.text != ""
}

// written reports whether a file says anything at or beneath the key.
func (k key) written() bool {
	return slices.ContainsFunc(k.nodes, func(n *node) bool { return !n.variable && !n.empty() })
}

// names lists the keys beneath k once each, as first spelled.
func (k key) names() []string {
	var names []string
	seen := map[string]bool{}
	for _, n := range k.nodes {
		for _, child := range n.children {
			if name := canonical(child.name); !seen[name] {
				seen[name] = true
				names = append(names, child.name)
			}
		}
	}
	return names
}

// String names the key and the source that has the last word on it.
func (k key) String() string {
	n := k.value()
	if n == nil && len(k.nodes) > 0 {
		n = k.nodes[len(k.nodes)-1]
	}
	switch {
	case n == nil || n.origin == "":
		return k.path
	case k.path == "":
		return n.origin
	}
	return n.origin + ": " + k.path
}
