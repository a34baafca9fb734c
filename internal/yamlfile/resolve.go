package yamlfile

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// resolver turns the parsed documents of one file into plain trees, in place.
type resolver struct {
	name   string
	limits Limits
	// lastFirst has the sources of each mapping with several <<, in kubectl's order.
	lastFirst map[*yaml.Node][]*yaml.Node
	// firstReuse is the first alias or merge key, and tooWide a mapping past maxKeys.
	firstReuse, tooWide *yaml.Node
}

func resolve(name string, tops []*yaml.Node, limits Limits) ([]*yaml.Node, error) {
	if err := limits.check(name, tops); err != nil {
		return nil, err
	}
	r := resolver{name: name, limits: limits, lastFirst: map[*yaml.Node][]*yaml.Node{}}
	all := &yaml.Node{Kind: yaml.SequenceNode, Content: tops}
	if err := r.check(all); err != nil {
		return nil, err
	}
	if r.firstReuse == nil {
		return tops, nil
	}
	if err := r.checkAliases(all); err != nil {
		return nil, err
	}
	return tops, r.expand(all)
}

func unalias(y *yaml.Node) *yaml.Node {
	if y.Kind == yaml.AliasNode {
		return y.Alias
	}
	return y
}

// quoted returns a key that is text whatever it looks like.
func quoted(text string, line int) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text, Line: line}
}

// gluedKey matches a key and a value that read as one text.
var gluedKey = regexp.MustCompile(`^[\w./-]+:\x{A0}`)

// check visits what is written at and beneath y, and follows no alias.
func (r *resolver) check(y *yaml.Node) error {
	for i, child := range y.Content {
		followsKey := y.Kind == yaml.MappingNode && i%2 == 1 && child.Line == y.Content[i-1].Line
		if !r.limits.Lenient && !followsKey && child.Style == 0 && gluedKey.MatchString(child.Value) {
			return Errorf(r.name, child, "a no-break space follows the colon; use a space, or put the text in quotes")
		}
		if err := r.check(child); err != nil {
			return err
		}
	}
	switch y.Kind {
	case yaml.AliasNode:
		r.firstReuse = cmp.Or(r.firstReuse, y)
	case yaml.MappingNode:
		return r.checkKeys(y)
	}
	return nil
}

// checkKeys leaves a mapping as the library takes it: with each key once, and
// with all that it merges under one << at its end.
func (r *resolver) checkKeys(y *yaml.Node) error {
	var kept []*yaml.Node
	var merges [][]*yaml.Node
	places := map[string]int{}
	for pair := range slices.Chunk(y.Content, 2) {
		key, value := unalias(pair[0]), pair[1]
		if key.ShortTag() == "!!null" {
			// The library would drop it from a merge.
			key = quoted(key.Value, key.Line)
		}
		switch at, repeated := places[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			return Errorf(r.name, key, "a key must be text; is this a template that was not rendered?")
		case key.Style == 0 && strings.HasPrefix(key.Value, "\u00a0"):
			// It looks indented, and would be read as a key of the level above.
			return Errorf(r.name, key, "the key is indented with a no-break space")
		case key.ShortTag() == "!!merge" && unalias(value).Kind == yaml.SequenceNode:
			merges = append(merges, unalias(value).Content)
		case key.ShortTag() == "!!merge":
			merges = append(merges, []*yaml.Node{value})
		case !repeated:
			places[key.Value] = len(kept)
			kept = append(kept, key, value)
		case r.limits.Lenient || same(kept[at+1], value):
			// Charts often repeat a label, which loses nothing.
			kept[at+1] = value
		case key.Column == 1:
			return Errorf(r.name, key, "the key %s has another value on line %d; is a --- missing between two documents?",
				key.Value, kept[at].Line)
		default:
			return Errorf(r.name, key, "the key %s has another value on line %d", key.Value, kept[at].Line)
		}
	}
	if len(places) > maxKeys {
		r.tooWide = y
	}
	sources := slices.Concat(merges...)
	if r.limits.StrictMerges && len(merges) > 1 {
		slices.Reverse(merges)
		r.lastFirst[y] = slices.Concat(merges...)
	}
	if len(sources) > 0 {
		r.firstReuse = cmp.Or(r.firstReuse, sources[0])
		kept = append(kept, mergeKey(), listOf(sources))
	}
	y.Content = kept
	return nil
}

func mergeKey() *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!merge", Value: "<<"} }

func listOf(items []*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.SequenceNode, Content: items, Line: items[0].Line}
}

// same reports whether two values are equal, in whatever order their keys stand.
// Numbers must be spelled alike, since 1.1 and 1.10 differ as settings.
func same(a, b *yaml.Node) bool {
	a, b = unalias(a), unalias(b)
	switch tag := meaning(a); {
	case a.Kind != b.Kind || tag != meaning(b):
		return false
	case a.Kind == yaml.MappingNode:
		return maps.EqualFunc(byKey(a), byKey(b), same)
	case a.Kind == yaml.SequenceNode:
		return slices.EqualFunc(a.Content, b.Content, same)
	case tag == "!!bool":
		return strings.EqualFold(a.Value, b.Value)
	default:
		return tag == "!!null" || a.Value == b.Value
	}
}

// meaning returns a value's tag. A date counts as text.
func meaning(y *yaml.Node) string {
	if tag := y.ShortTag(); tag != "!!timestamp" {
		return tag
	}
	return "!!str"
}

func byKey(y *yaml.Node) map[string]*yaml.Node {
	values := map[string]*yaml.Node{}
	for pair := range slices.Chunk(y.Content, 2) {
		values[pair[0].Value] = pair[1]
	}
	return values
}

// expand puts its anchor in the place of each alias, and merged keys in that of each <<.
func (r *resolver) expand(y *yaml.Node) error {
	for i, child := range y.Content {
		y.Content[i] = unalias(child)
		if err := r.expand(y.Content[i]); err != nil {
			return err
		}
	}
	last := len(y.Content) - 2
	if y.Kind != yaml.MappingNode || last < 0 || y.Content[last].Tag != "!!merge" {
		return nil
	}
	// The mapping's own keys are kept from the library, which would let a merged
	// key beat one of them that looks like a number.
	merged, err := r.merge(y.Content[last+1])
	if err != nil {
		return err
	}
	y.Content = y.Content[:last]
	for pair := range slices.Chunk(y.Content, 2) {
		delete(merged, pair[0].Value)
	}
	for _, key := range slices.Sorted(maps.Keys(merged)) {
		y.Content = append(y.Content, quoted(key, merged[key].Line), new(merged[key]))
	}
	return r.checkOrder(r.lastFirst[y], merged)
}

// merge returns the keys of a list of mappings. The first to give a key wins.
func (r *resolver) merge(sources *yaml.Node) (merged map[string]yaml.Node, err error) {
	mapping := yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{mergeKey(), sources}}
	if mapping.Decode(&merged) != nil {
		return nil, Errorf(r.name, sources, "<< can merge only keys and values")
	}
	return merged, nil
}

// checkOrder refuses merged keys whose values kubectl's order would change.
func (r *resolver) checkOrder(lastFirst []*yaml.Node, merged map[string]yaml.Node) error {
	if len(lastFirst) == 0 {
		return nil
	}
	other, err := r.merge(listOf(lastFirst))
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(merged)) {
		if !same(new(merged[key]), new(other[key])) {
			return Errorf(r.name, lastFirst[0],
				"two << give the key %s different values; write one, as <<: [*a, *b], in which the first wins", key)
		}
	}
	return nil
}
