package yamlfile

import (
	"bytes"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// maxDepth also ends the walk of an anchor that holds an alias of itself.
	maxDepth = 1000
	// maxKeys bounds a mapping in a file with aliases or merge keys, because the
	// library compares each key with every other as it resolves them.
	maxKeys = 10_000
)

// Limits bound one file with its aliases expanded. Keys count as values. They
// add to the library's limit on aliases, which counts no bytes, and so allows
// thousands of aliases of one large string.
type Limits struct {
	Values, Bytes int
	// Estimate holds the text to Values by EstimateValues before it is parsed. It is for
	// text from the network, since parsed YAML can take a hundred times its size.
	Estimate bool
	// Lenient takes what kubectl and helm take: a key that is given again with another value, of
	// which the last wins, lines that end in CR CR LF, and a no-break space after a colon.
	Lenient bool
	// StrictMerges refuses a mapping with two << that give one key different values.
	// Without it the first wins, as in Spring. In kubectl the last does.
	StrictMerges bool
}

// EstimateValues guesses from its punctuation how many values YAML or JSON holds.
// The true number is at most about twice as many.
func EstimateValues(text []byte) (values int) {
	for _, mark := range []string{"\n", "\r", "\u0085", "\u2028", "\u2029", ",", ":", "[", "{", "- ", "-\t", "? ", "?\t"} {
		values += bytes.Count(text, []byte(mark))
	}
	// A Windows line end is one mark.
	return values - bytes.Count(text, []byte("\r\n"))
}

// check measures parsed YAML, in time that the limits bound.
func (l Limits) check(name string, tops []*yaml.Node) error {
	left := l
	if over := left.spend(tops, 0); over != nil {
		return Errorf(name, over, "too large: with aliases expanded, the limits are %d values, %d MiB and %d levels",
			l.Values, l.Bytes>>20, maxDepth)
	}
	return nil
}

// spend takes nodes out of the limits, and returns the one at which they run out.
func (l *Limits) spend(nodes []*yaml.Node, depth int) *yaml.Node {
	for _, written := range nodes {
		y := unalias(written)
		l.Values--
		l.Bytes -= len(y.Value)
		if l.Values < 0 || l.Bytes < 0 || depth > maxDepth {
			return written
		}
		if over := l.spend(y.Content, depth+1); over != nil {
			return over
		}
	}
	return nil
}

// checkAliases applies the library's limit, as kubectl does. Only decoding applies
// it. Whatever else decoding finds wrong is reported later, with its line.
func (r *resolver) checkAliases(all *yaml.Node) error {
	if r.tooWide != nil {
		return Errorf(r.name, r.tooWide, "too large: in a file with aliases or <<, a mapping may have %d keys", maxKeys)
	}
	if err := all.Decode(new(any)); err != nil && strings.Contains(err.Error(), "excessive aliasing") {
		return Errorf(r.name, r.firstReuse, "too large: nearly all of its values come from aliases")
	}
	return nil
}
