package config

import (
	"slices"
	"strings"
)

// checkKeys reports the keys beneath k that none of its fields reads.
func (b *binder) checkKeys(k key, fields []field) {
	if k.path != "clouddriver" && !strings.HasPrefix(k.path, "clouddriver.") {
		return
	}
	var known []string
	for _, f := range fields {
		known = append(known, f.name)
	}
	for _, n := range k.nodes {
		for _, child := range n.children {
			if n.variable || slices.ContainsFunc(known, func(name string) bool { return canonical(name) == canonical(child.name) }) {
				continue
			}
			name, _ := nearest(child.name, known)
			b.fail(key{childPath(k.path, child.name), []*node{child}}, "unknown key; the nearest is %s", childPath(k.path, name))
		}
	}
}

// nearest returns the known name that the fewest edits lead to.
func nearest(name string, known []string) (best string, edits int) {
	for _, candidate := range known {
		if d := editDistance(canonical(name), canonical(candidate)); best == "" || d < edits {
			best, edits = candidate, d
		}
	}
	return best, edits
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
