package revision

import (
	"maps"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Set is an apply set as one revision has it.
//
// A set is at home in the namespaces of its workloads, or failing that of its other
// objects. So one name can be used in two namespaces, and neither prunes the other.
type Set struct {
	Name string
	// Marks has one entry for each home: "application/name/namespace". The first is
	// what its objects are annotated with.
	Marks []string
	// Stages are the revision's stages that belong to it.
	Stages []int
	// Whole says that it has all of the set's objects, without which nothing is dropped or pruned.
	Whole, Prune bool
}

// SetTerm finds the revisions of the set that has a mark.
func SetTerm(account, mark string) string { return "set " + account + "\x00" + mark }

// Sets returns the revision's apply sets. A set with no objects is left out.
func (r *Revision) Sets() (sets []Set) {
	byName := map[string]*Set{}
	for i, stage := range r.Stages {
		if name := stage.Options.ApplySet; name != "" {
			if byName[name] == nil {
				byName[name] = &Set{Name: name}
			}
			byName[name].Stages = append(byName[name].Stages, i)
			if !stage.Part {
				byName[name].Whole = true
				// A later stage that does not prune, as a hotfix, only adds to the set.
				byName[name].Prune = byName[name].Prune || stage.prunes()
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		set := byName[name]
		for _, namespace := range r.homes(set.Stages) {
			set.Marks = append(set.Marks, r.Application+"/"+name+"/"+namespace)
		}
		if len(set.Marks) > 0 {
			sets = append(sets, *set)
		}
	}
	return sets
}

func (s Stage) prunes() bool { return !s.Part && s.Options.Prune != nil && *s.Options.Prune }

func (r *Revision) homes(stages []int) []string {
	for _, counts := range []func(Object) bool{
		Object.IsWorkload,
		func(o Object) bool { return o.Namespace != "" && !o.Transient },
		func(o Object) bool { return !o.Transient },
	} {
		namespaces := map[string]bool{}
		for _, o := range r.Objects {
			if slices.Contains(stages, o.Stage) && counts(o) {
				namespaces[o.Namespace] = true
			}
		}
		if len(namespaces) > 0 {
			return slices.Sorted(maps.Keys(namespaces))
		}
	}
	return nil
}

// SameSet reports whether two marks differ only in their namespaces.
func SameSet(a, b string) bool {
	return a[:strings.LastIndexByte(a, '/')+1] == b[:strings.LastIndexByte(b, '/')+1]
}

// Members returns the objects that the set with that mark had after the revision.
func (r *Revision) Members(mark string) (members []Object) {
	for _, o := range slices.Concat(r.Objects, r.Leftovers) {
		if o.Set != "" && o.Written() && SameSet(o.Set, mark) {
			members = append(members, Object{
				Change: apiv1.Change{Object: o.Object}, Base: o.Base, Versioned: o.Versioned,
				Left: &Sighting{UID: o.Left.UID}, Set: o.Set, SharedWith: o.SharedWith,
			})
		}
	}
	return members
}
