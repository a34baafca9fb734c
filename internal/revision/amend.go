package revision

import (
	"slices"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// A deploy deletes nothing unless it prunes. So one that holds only part of what an
// earlier one did, as a hotfix does, amends that one: the rest runs on as it was.

// prunes reports whether the revision deletes what it lacks of another's apply set.
func (r *Revision) prunes(other *Revision) bool {
	asks := func(stage Stage) bool { return stage.Options.Prune != nil && *stage.Options.Prune }
	return slices.ContainsFunc(r.Stages, asks) && r.sharesSet(other)
}

// wasThere reports whether the revision found the object, or a version of that workload, in the cluster.
func (o Object) wasThere() bool {
	lasts := !o.Transient && !o.RunsOnce()
	return lasts && (o.Found != nil || !o.Versioned && o.Written() && o.Outcome != apiv1.Created)
}

// leftOf returns what the revisions neither deploy nor prune of an earlier one, workloads
// first. It leaves out Jobs, hooks, Secrets, and ConfigMaps that are no longer used.
func (rel release) leftOf(earlier *Revision) (left []Object) {
	if slices.ContainsFunc(rel, func(r *Revision) bool { return r.prunes(earlier) }) {
		return nil
	}
	for _, o := range earlier.Objects {
		switch kind := o.Ref().Kind; {
		case !earlier.has(o.Key()), rel.has(o.Key()), o.Transient, o.RunsOnce(), kind == manifest.Secret:
		case o.IsWorkload():
			left = slices.Insert(left, 0, o)
		case rel.uses(o), !o.Versioned && !(release{earlier}).uses(o):
			left = append(left, o)
		}
	}
	return left
}

// replaces reports whether the revisions deploy an earlier one again, and leave nothing of it.
func (rel release) replaces(earlier *Revision) bool {
	return slices.ContainsFunc(rel, earlier.Repeats) && len(rel.leftOf(earlier)) == 0
}

func (rel release) has(key manifest.Ref) bool {
	return slices.ContainsFunc(rel, func(r *Revision) bool { return r.has(key) })
}

func (rel release) uses(config Object) bool {
	names := func(use Use) bool {
		return use.Reference == config.Name && manifest.KindOfArtifact(use.Type) == config.Ref().Kind
	}
	for _, r := range rel {
		for _, o := range r.Objects {
			if o.Namespace == config.Namespace && slices.ContainsFunc(o.Uses, names) {
				return true
			}
		}
	}
	return false
}

// survivor returns an object of an earlier revision that the selection lacks and the cluster still has.
func (h History) survivor(s Selection, earlier *Revision) (_ Object, found bool) {
	left := release(s.Revisions).leftOf(earlier)
	if i := slices.IndexFunc(left, h.Exists); i >= 0 {
		return left[i], true
	}
	return Object{}, false
}

// addAmended adds an earlier revision of the same release, if something of it runs on.
func (h History) addAmended(s *Selection, earlier *Revision) error {
	o, found := h.survivor(*s, earlier)
	switch {
	case !found || h.Gone(earlier):
	case isUnstable(earlier):
		return fault.New(fault.Conflict, "%s of account %s is not stable: %s. The release has %s only from there, "+
			"so deploy it whole, or name a revision", earlier, earlier.Account, whyUnstable(earlier), o.Key())
	default:
		s.add(earlier)
	}
	return nil
}

// Workloads returns those of a selected revision that no later one of the selection deploys again.
func (s *Selection) Workloads(r *Revision) []Object {
	later := release(s.Revisions[slices.Index(s.Revisions, r)+1:])
	return slices.DeleteFunc(r.Workloads(), func(o Object) bool { return later.has(o.Key()) })
}
