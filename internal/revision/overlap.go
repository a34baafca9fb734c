package revision

import (
	"slices"

	"github.com/clouddriver/clouddriver/internal/manifest"
)

// held returns the objects that the revision decides the content of, by key.
func (r *Revision) held() map[manifest.Ref]Object {
	if r.holds == nil {
		r.holds = map[manifest.Ref]Object{}
		for _, o := range r.Objects {
			// Every stage may bring its Namespace, which does not make them one.
			if (!o.Withheld || o.Data != "") && (o.Ref().Kind != manifest.Namespace || len(r.Objects) == 1) {
				r.holds[o.Key()] = o
			}
		}
	}
	return r.holds
}

func (r *Revision) has(key manifest.Ref) bool {
	_, has := r.held()[key]
	return has
}

// Overlaps reports whether both revisions deploy some object.
func (r *Revision) Overlaps(other *Revision) bool {
	for key := range r.held() {
		if other.has(key) {
			return true
		}
	}
	return false
}

// Workloads returns the objects that keep pods running.
func (r *Revision) Workloads() []Object {
	var workloads []Object
	for _, o := range r.Objects {
		if o.IsWorkload() {
			workloads = append(workloads, o)
		}
	}
	return workloads
}

// Repeats reports whether the revision deploys again what other does. Stages that
// only share some config do not repeat each other.
func (r *Revision) Repeats(other *Revision) bool {
	ours := r.Workloads()
	if len(ours) == 0 && len(other.Workloads()) == 0 && r.Overlaps(other) {
		return true
	}
	return slices.ContainsFunc(ours, func(o Object) bool { return other.has(o.Key()) }) || r.sharesSet(other)
}

// onlyRunsJobs reports whether there is nothing to roll back in the revision.
func (r *Revision) onlyRunsJobs() bool {
	return len(r.Workloads()) == 0 && slices.ContainsFunc(r.Objects, func(o Object) bool { return o.RunsOnce() && !o.Transient })
}

// In reports whether the revision has anything in a namespace, or nothing in any.
func (r *Revision) In(namespace string) bool {
	return slices.ContainsFunc(r.Objects, func(o Object) bool { return o.Namespace == namespace }) ||
		!slices.ContainsFunc(r.Objects, func(o Object) bool { return o.Namespace != "" })
}

func (r *Revision) sharesSet(other *Revision) bool {
	return slices.ContainsFunc(r.Sets(), func(ours Set) bool {
		return slices.ContainsFunc(other.Sets(), func(theirs Set) bool { return slices.Contains(theirs.Marks, ours.Marks[0]) })
	})
}
