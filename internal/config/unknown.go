package config

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// checkKeys refuses an unknown key among our own. Elsewhere Java ignores one,
// so it is left for reportUnread.
func (b *binder) checkKeys(k key, of reflect.Type, fields []field) {
	var known []string
	for _, f := range fields {
		known = append(known, f.name)
	}
	ours := k.path == "clouddriver" || strings.HasPrefix(k.path, "clouddriver.") ||
		of == reflect.TypeFor[apiv1.DeployOptions]()
	for _, n := range k.nodes {
		n.known = known
		if !ours || n.variable {
			continue
		}
		for _, child := range n.children {
			if !slices.ContainsFunc(known, func(name string) bool { return canonical(name) == canonical(child.name) }) {
				name, _ := nearest(child.name, known)
				unknown := key{childPath(k.path, child.name), []*node{child}}
				b.fail(unknown, "unknown key; the nearest is %s", childPath(k.path, name))
			}
		}
	}
}

// harmless lists the keys that are not worth a notice: they are dead in Java
// too, meant for other services, or ask for what this service does anyway.
var harmless = []string{
	"global", "kubernetes.primaryAccount", "dockerRegistry.primaryAccount", "spinnaker.secrets.kubernetes.enabled",
	"spring.application", "spring.profiles", "spring.config.activate", "spring.config.import",
	"sql.taskRepository.enabled", "credentials.poller",
	"services.fiat.host", "services.fiat.port", "services.front50.host", "services.front50.port",
}

// reportUnread gives one notice for each source that has keys nothing read.
func (b *binder) reportUnread(root key) {
	for _, path := range harmless {
		root.at(path).markHandled()
	}
	services := root.child("services")
	for _, name := range services.names() {
		if name := canonical(name); name != "fiat" && name != "front50" {
			services.child(name).markHandled()
		}
	}
	for _, tree := range root.nodes {
		if tree.variable {
			continue
		}
		u := unread{seen: map[string]bool{}}
		u.walk("", tree)
		if len(u.paths) > 0 {
			source := cmp.Or(tree.origin, "account")
			b.notices = append(b.notices, source+": these settings have no effect here: "+strings.Join(u.paths, ", "))
		}
	}
}

type unread struct {
	paths []string
	seen  map[string]bool
}

func (u *unread) walk(path string, n *node) {
	for _, child := range n.children {
		beneath := childPath(path, child.name)
		// A key that every account has is named once.
		if _, isIndex := index(child.name); isIndex {
			beneath = path + "[]"
		}
		switch {
		case child.handled || child.empty():
		case child.visited:
			u.walk(beneath, child)
		case !u.seen[beneath]:
			u.seen[beneath] = true
			if name, edits := nearest(child.name, n.known); name != "" && edits <= min(2, len(name)/3) {
				beneath += fmt.Sprintf(" (is %s meant?)", name)
			}
			u.paths = append(u.paths, beneath)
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
