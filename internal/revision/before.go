package revision

import (
	"cmp"
	"slices"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// before selects the good revisions that give a release's objects their earlier content.
// It selects none if the release changed nothing. Since are the deploys of other objects
// after it, and deploys all that count. Fresh is a revision of it that has nothing good before it.
func (h History) before(rel, since, good, deploys release) (selection Selection, fresh *Revision) {
	added := map[*Revision][]Object{}
	for _, r := range rel {
		nearest := first(good, r.Repeats)
		if nearest == nil && len(r.Workloads()) == 0 {
			nearest = first(good, r.Overlaps)
		}
		if nearest == nil {
			fresh = r
			selection.warnf("%s stays, because no stable revision before %s has it", describeHeld(r), r)
			continue
		}
		// An apply set's last revision may have had objects that this one dropped.
		if set := lastOfSet(good, r); set != nil && (set == nearest && r.Digest != set.Digest || !(release{r}).covers(set)) {
			selection.add(set)
		}
		for _, o := range r.Objects {
			switch from := holder(good, o.Key()); {
			case !r.has(o.Key()):
			case from == nil || hadLeft(o, from, nearest, r.sharesSet(nearest)):
				selection.add(cmp.Or(lastOfSet(good, r), nearest))
				added[r] = append(added[r], o)
			case from.held()[o.Key()].Content != o.Content:
				selection.add(from)
			}
		}
	}
	if len(selection.Revisions) == 0 {
		return selection, fresh
	}
	h.complete(&selection, rel, slices.Concat(since, good))
	h.addRebound(&selection, rel, deploys, good)
	for _, r := range rel {
		selection.warnOfAdded(r, added[r])
	}
	for _, key := range selection.changedBetween(rel) {
		selection.warnf("%s had changed since the revision that it goes back to; a rebind is kept, but no other change", key)
	}
	return selection, fresh
}

func first(revisions []*Revision, match func(*Revision) bool) *Revision {
	if i := slices.IndexFunc(revisions, match); i >= 0 {
		return revisions[i]
	}
	return nil
}

// holder returns the first of the revisions that has an object, or nil.
func holder(revisions []*Revision, key manifest.Ref) *Revision {
	return first(revisions, func(r *Revision) bool { return r.has(key) })
}

// lastOfSet returns the first of the revisions that deployed the whole of r's apply set, or nil.
func lastOfSet(revisions []*Revision, r *Revision) *Revision {
	if len(r.Only) > 0 {
		return nil
	}
	return first(revisions, func(other *Revision) bool { return len(other.Only) == 0 && r.sharesSet(other) })
}

// goodOf returns the revisions of the earlier releases that were stable, or were fixed before rel.
func goodOf(earlier []release, rel release) (good release) {
	for _, candidate := range earlier {
		if !slices.ContainsFunc(candidate, func(r *Revision) bool { return isUnstable(r) && !wasFixed(r, good, rel) }) {
			good = append(good, candidate...)
		}
	}
	return good
}

// wasFixed reports whether good deploys replaced a part of an unstable revision, and rel
// then found the rest of it stable.
func wasFixed(r *Revision, good, rel release) bool {
	foundUnstable := func(o Object) bool {
		next := holder(rel, o.Key())
		if next == nil || good.has(o.Key()) {
			return false
		}
		found := next.held()[o.Key()].Found
		return found == nil || found.Health != apiv1.HealthStable
	}
	return !r.Partial && slices.ContainsFunc(good, r.Repeats) && !slices.ContainsFunc(r.Workloads(), foundUnstable)
}

// hadLeft reports whether an object that a release holds was no part of what ran before it,
// though from had deployed it. Nearest is the revision that the release replaced.
func hadLeft(o Object, from, nearest *Revision, sameSet bool) bool {
	if nearest.has(o.Key()) {
		return false
	}
	if o.wasThere() {
		return from.ID < nearest.ID && nearest.prunes(from)
	}
	return sameSet || from.ID < nearest.ID && from.Repeats(nearest)
}

// complete leaves out what rel did not touch, if it was only a part of what runs. To what
// remains it adds the revisions that have since given it other content.
func (h History) complete(s *Selection, rel, good release) {
	isPart := h.isPart(*s, rel)
	for size := 0; size < len(s.Revisions); {
		size = len(s.Revisions)
		for _, r := range slices.Clone(s.Revisions) {
			for key, o := range r.held() {
				if from := holder(good, key); (!isPart || rel.has(key)) && from.held()[key].Content != o.Content {
					s.add(from)
				}
			}
		}
	}
	if isPart {
		h.omitUntouched(s, rel, good)
	}
}

// omitUntouched leaves out what rel does not hold, except config that the restored objects need.
func (h History) omitUntouched(s *Selection, rel, good release) {
	restored := &Revision{}
	for _, r := range s.Revisions {
		for key, o := range r.held() {
			if rel.has(key) && holder(good, key).held()[key].Content == o.Content {
				restored.Objects = append(restored.Objects, o)
			}
		}
	}
	s.omitted = map[manifest.Ref]bool{}
	for _, r := range s.Revisions {
		for key, o := range r.held() {
			isNewest := holder(good, key) == r
			// Config that has another name in each release may have been cleaned up since.
			comesAlong := isNewest && release{restored}.uses(o) && !rel.usesName(key)
			if rel.has(key) || comesAlong {
				continue
			}
			s.omit(key)
			if o.IsWorkload() && isNewest && !h.Exists(o) {
				s.warnf("%s has been deleted, and does not come back; to have it, go to %s by name", key, r)
			}
		}
	}
}

// isPart reports whether deploying the selection whole would write, prune or unbind what rel left alone.
func (h History) isPart(s Selection, rel release) bool {
	prunesFor := func(r *Revision) bool {
		return slices.ContainsFunc(rel, func(own *Revision) bool { return own.prunes(r) })
	}
	if slices.ContainsFunc(s.Revisions, prunesFor) {
		return false
	}
	return len(s.changedBetween(rel)) > 0 || slices.ContainsFunc(s.Revisions, func(r *Revision) bool {
		return r.prunes(r) && !slices.ContainsFunc(rel, r.sharesSet) || slices.ContainsFunc(rel.leftOf(r), h.Exists)
	})
}

// warnOfAdded names the objects that were new in r, unless the selection prunes them.
func (s *Selection) warnOfAdded(r *Revision, added []Object) {
	prunesIt := func(source *Revision) bool { return source.prunes(r) }
	if s.omitted == nil && len(r.Only) == 0 && slices.ContainsFunc(s.Revisions, prunesIt) {
		return
	}
	for _, o := range added {
		if !o.Transient && !o.Versioned {
			s.warnf("%s is new in %s, and stays; an apply set with pruning would delete it", o.Key(), r)
		}
	}
}

// changedBetween returns the workloads that rel did not find as the selection had left them.
func (s *Selection) changedBetween(rel release) (keys []manifest.Ref) {
	oldestFirst := slices.Clone(rel)
	slices.Reverse(oldestFirst)
	for _, source := range s.Revisions {
		for _, o := range s.Workloads(source) {
			next := holder(oldestFirst, o.Key())
			if next == nil || !o.Written() || slices.Contains(s.Rebound, o.Key()) {
				continue
			}
			if found := next.held()[o.Key()].Found; found != nil && found.Spec != o.Left.Spec {
				keys = append(keys, o.Key())
			}
		}
	}
	return keys
}
