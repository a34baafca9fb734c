package kube

import (
	"reflect"
)

// merger makes a live value into what a manifest says. Its three inputs are what
// the last manifest had (before), what this one has (want), and what is live. What
// is live and in neither manifest came from the server or another writer, and stays.
//
// It changes none of them, and its result shares memory with them. Where the
// server would store want as what is live, the result is the live value.
type merger struct {
	// unchanged says that the manifest is the one that was last applied, so that
	// nothing has left it.
	unchanged bool
	// exact says that before is all that is live, so that no default is left over.
	exact bool
	// isPod says that the object is a Pod, whose containers keep their defaults for life.
	isPod bool
	// needsPatch is set once the merge has done what a server-side apply cannot.
	needsPatch bool
}

// place is where in an object the merge is.
type place struct {
	shape
	// managed is what any field manager owns here, and theirs what other writers
	// do. They are set only where an apply is to merge as the server would.
	managed, theirs *fieldSet
	owners          owners
	// open says that this is a map to which any writer may add keys.
	open bool
}

func (p place) field(name string) place {
	s := p.shape.field(name)
	open := name == "labels" || name == "annotations" || s.is(reflect.Map) && (name == "data" || name == "binaryData")
	return place{s, p.managed.field(name), p.theirs.field(name), p.owners.field(name), open}
}

func (p place) entry(entry any) place {
	return place{p.shape.entry(), p.managed.entry(entry), p.theirs.entry(entry), p.owners.entry(entry), false}
}

// listKeys returns what tells a list's entries apart, if they merge one by one.
func (p place) listKeys() (keys []string, merges bool) {
	switch {
	case p.mergeKey == "port", p.mergeKey == "containerPort":
		return []string{p.mergeKey, "protocol"}, true
	case p.mergeKey == "topologyKey":
		return []string{p.mergeKey, "whenUnsatisfiable"}, true
	case p.merges && p.mergeKey != "":
		return []string{p.mergeKey}, true
	case p.managed.isKeyedList():
		return p.managed.keys, true
	}
	return nil, p.merges
}

// value returns the merged value, or nil if there is to be none.
func (m *merger) value(at place, before, want, live any) any {
	var merged any
	switch want := want.(type) {
	case nil:
		return m.withdraw(at, before, live)
	case map[string]any:
		merged = m.object(at, asMap(before), want, asMap(live))
	case []any:
		if keys, merges := at.listKeys(); merges {
			merged = m.keyedList(at, keys, asList(before), want, asList(live))
		} else {
			merged = m.wholeList(at, want, asList(live))
		}
	default:
		if at.storesAs(want, live) {
			return live
		}
		merged = want
	}
	if live == nil && at.storesAsNothing(merged) {
		return nil
	}
	return merged
}

func asMap(value any) map[string]any {
	fields, _ := value.(map[string]any)
	return fields
}

func asList(value any) []any {
	entries, _ := value.([]any)
	return entries
}

// withdraw returns what is left of a live value that the manifest does not have.
func (m *merger) withdraw(at place, before, live any) any {
	if before == nil || live == nil {
		return live
	}
	if keys, merges := at.listKeys(); merges {
		if rest := m.keyedList(at, keys, asList(before), nil, asList(live)); len(rest) > 0 {
			return rest
		}
	} else if at.open || at.typeName() == "ObjectMeta" {
		if rest := m.object(at, asMap(before), nil, asMap(live)); len(rest) > 0 {
			return rest
		}
	}
	return nil
}

func (m *merger) object(at place, before, want, live map[string]any) map[string]any {
	if want != nil && at.theirs.isWhole() && at.managed.isWhole() && !at.open {
		// Another writer has set a map that can only be set as one, such as a selector.
		before = live
	}
	merged := cloneMap(live)
	set := func(name string) {
		if value := m.value(at.field(name), before[name], want[name], live[name]); value != nil {
			merged[name] = value
		} else if live[name] != nil {
			delete(merged, name)
			// The server would leave the defaults of what was applied as {}, and make
			// null of what is applied so now.
			m.needsPatch = m.needsPatch || at.managed.isWhole() || want != nil && len(want) == 0
		}
	}
	for name := range want {
		set(name)
	}
	for name := range before {
		if _, wanted := want[name]; !wanted {
			set(name)
		}
	}
	if m.isPod && at.typeName() == "Container" {
		return merged
	}
	for _, name := range outdatedFields(at.shape, want, live, merged) {
		if merged[name] != nil && want[name] == nil {
			delete(merged, name)
			m.needsPatch = true
		}
	}
	return merged
}

// asApplied reports whether a live value is what the cluster made of this very
// manifest. Whatever more it has is then a default, or from a mutating webhook.
func (m *merger) asApplied(o owners) bool {
	return m.unchanged && !m.exact && o.deploys != nil && o.others == nil
}

// wholeList merges a list that has one writer: it is as the manifest gives it.
func (m *merger) wholeList(at place, want, live []any) []any {
	if live == nil || len(want) != len(live) && !m.asApplied(at.owners) {
		return want
	}
	inside := place{shape: at.shape.entry(), owners: at.owners.whole()}
	found := 0
	for _, entry := range live {
		if found < len(want) && m.holds(inside, want[found], entry) {
			found++
		}
	}
	if found < len(want) {
		return want
	}
	return live
}

// holds reports whether a live entry is what the server makes of want. It may
// have more only if it is as applied, since otherwise a default cannot be told
// from another writer's edit, or from what has left the manifest.
func (m *merger) holds(at place, want, live any) bool {
	before := live
	if m.asApplied(at.owners) {
		before = nil
	}
	trial := *m
	return equal(trial.value(at, before, want, live), live) && (want != nil || live == nil)
}

// keyedList merges a list to which other writers may add. The manifest's entries
// come in its order.
func (m *merger) keyedList(at place, keys []string, before, want, live []any) []any {
	beforeByID, wantByID, liveByID := groupByID(before, keys), groupByID(want, keys), groupByID(live, keys)

	// Each entry of another writer stays behind the wanted one that it follows, and
	// those that come last stay last.
	following := map[string][]any{}
	var first, pending []any
	previous, hasPrevious := "", false
	for _, entry := range live {
		id := entryID(entry, keys)
		if len(liveByID[id]) > 1 {
			m.needsPatch = true
		}
		if len(wantByID[id]) == 0 {
			if len(beforeByID[id]) == 0 {
				pending = append(pending, entry)
			}
			continue
		}
		if hasPrevious {
			following[previous] = append(following[previous], pending...)
		} else {
			first = pending
		}
		pending = nil
		previous, hasPrevious = id, true
	}

	if want != nil && len(want) == 0 && len(live) > 0 {
		// The server would make null of it.
		m.needsPatch = true
	}
	merged := append([]any{}, first...)
	seen := map[string]int{}
	for _, entry := range want {
		id := entryID(entry, keys)
		nth := seen[id]
		seen[id]++
		merged = append(merged, m.entry(at.entry(entry), beforeByID[id], wantByID[id], liveByID[id], nth))
		if nth == 0 {
			merged = append(merged, following[id]...)
		}
	}
	return append(merged, pending...)
}

// entry merges the nth of the wanted entries that have one key.
func (m *merger) entry(at place, before, want, live []any, nth int) any {
	if nth >= len(live) || want[nth] == nil {
		return want[nth]
	}
	if len(before) > 1 || len(want) > 1 || len(live) > 1 {
		// Nothing says which entry became which, so none inherits from another.
		if m.holds(at, want[nth], live[nth]) {
			return live[nth]
		}
		return want[nth]
	}
	var earlier any
	if len(before) == 1 {
		earlier = before[0]
	}
	return m.value(at, earlier, want[0], live[0])
}

func groupByID(entries []any, keys []string) map[string][]any {
	groups := make(map[string][]any, len(entries))
	for _, entry := range entries {
		id := entryID(entry, keys)
		groups[id] = append(groups[id], entry)
	}
	return groups
}
