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
	return slices.ContainsFunc(r.Stages, Stage.prunes) && r.sharesSet(other)
}

// wasThere reports whether the revision found the object, or perhaps another version of it, in the cluster.
func (o Object) wasThere() bool {
	lasts := !o.Transient && !o.RunsOnce()
	return lasts && (o.Found != nil || o.isConfigMapVersion() || !o.Versioned && o.Written() && o.Outcome != apiv1.Created)
}

// leftOf returns what the revisions neither deploy nor prune of an earlier one, workloads
// first. It leaves out Jobs, hooks, Secrets, and ConfigMaps that came with workloads and are no longer used.
func (rel release) leftOf(earlier *Revision) (left []Object) {
	if slices.ContainsFunc(rel, func(r *Revision) bool { return r.prunes(earlier) }) {
		return nil
	}
	for _, o := range earlier.Objects {
		switch kind := o.Ref().Kind; {
		case !earlier.has(o.Key()), rel.has(o.Key()), o.Transient, o.RunsOnce(), kind == manifest.Secret:
		case o.IsWorkload():
			left = slices.Insert(left, 0, o)
		case rel.uses(o), (!o.Versioned || len(earlier.Workloads()) == 0) && !(release{earlier}).uses(o):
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

// covers reports whether the revisions hold all that r does.
func (rel release) covers(r *Revision) bool {
	for key := range r.held() {
		if !rel.has(key) {
			return false
		}
	}
	return true
}

func (rel release) hasUse(namespace string, match func(Use) bool) bool {
	for _, r := range rel {
		for _, o := range r.Objects {
			if o.Namespace == namespace && slices.ContainsFunc(o.Uses, match) {
				return true
			}
		}
	}
	return false
}

// uses reports whether the revisions use that very config.
func (rel release) uses(config Object) bool {
	return rel.hasUse(config.Namespace, func(use Use) bool {
		return use.Reference == config.Name && manifest.KindOfArtifact(use.Type) == config.Ref().Kind
	})
}

// usesName reports whether the revisions use any version of some config.
func (rel release) usesName(key manifest.Ref) bool {
	return rel.hasUse(key.Namespace, func(use Use) bool { return use.Name == key.Name && manifest.KindOfArtifact(use.Type) == key.Kind })
}

// Amended returns the id of a revision that the selection replaces only a part of, or "". A request's or an
// account's apply set must then prune nothing. A selection that prunes by itself, or cannot, needs no such care.
func (h History) Amended(s Selection) string {
	chosen := release(s.Revisions)
	if s.omitted != nil || slices.ContainsFunc(chosen, func(r *Revision) bool { return r.prunes(r) }) {
		return ""
	}
	for _, r := range h.Revisions {
		if chosen.amends(r) && slices.ContainsFunc(chosen.leftOf(r), h.Exists) {
			return r.ID
		}
	}
	return ""
}

// survivors returns the objects of an earlier revision that the selection lacks and the cluster still has.
func (h History) survivors(s Selection, earlier *Revision) []Object {
	return slices.DeleteFunc(release(s.Revisions).leftOf(earlier), func(o Object) bool { return !h.Exists(o) })
}

// addAmended adds what runs on of an earlier revision of the same release.
func (h History) addAmended(s *Selection, earlier *Revision) error {
	if !isUnstable(earlier) {
		h.addSurvivors(s, earlier)
	} else if survivors := h.survivors(*s, earlier); len(survivors) > 0 && !h.Gone(earlier) {
		return fault.New(fault.Conflict, "%s of account %s is not stable: %s. The release has %s only from there; "+
			"deploy that again or delete it, or name a revision", earlier, earlier.Account, whyUnstable(earlier), survivors[0].Key())
	}
	return nil
}

// addSurvivors adds an earlier revision's survivors, with the config that they use. Its
// Jobs and hooks come too, unless the selection has its own and all of the workloads.
func (h History) addSurvivors(s *Selection, earlier *Revision) {
	survivors := h.survivors(*s, earlier)
	if len(survivors) == 0 || h.Gone(earlier) {
		return
	}
	newer := release(s.Revisions)
	isStep := func(o Object) bool { return o.Transient || o.RunsOnce() }
	hasSteps := slices.ContainsFunc(newer, func(r *Revision) bool { return slices.ContainsFunc(r.Objects, isStep) })
	needed := &Revision{Record: Record{Objects: survivors}}
	for _, o := range earlier.Objects {
		switch {
		case !isStep(o) || newer.has(o.Key()):
		case !hasSteps || survivors[0].IsWorkload():
			needed.Objects = append(needed.Objects, o)
		case o.RunsOnce():
			s.warnf("%s of %s does not run, since a later deploy of that release has other Jobs", o.Key(), earlier)
		}
	}
	users := append(release{needed}, newer...)
	for key, o := range earlier.held() {
		if !users.has(key) && !users.uses(o) && key.Kind != manifest.Secret {
			s.omit(key)
		}
	}
	s.add(earlier)
}

func (s *Selection) omit(key manifest.Ref) {
	if s.omitted == nil {
		s.omitted = map[manifest.Ref]bool{}
	}
	s.omitted[key] = true
}

// Workloads returns those of a selected revision that it, and no later one of the selection, deploys.
func (s *Selection) Workloads(r *Revision) []Object {
	later := release(s.Revisions[slices.Index(s.Revisions, r)+1:])
	return slices.DeleteFunc(r.Workloads(), func(o Object) bool { return s.omitted[o.Key()] || later.has(o.Key()) })
}
