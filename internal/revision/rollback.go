package revision

import (
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Previous selects what the account ran before its last release that changed anything.
func (h History) Previous() (Selection, error) {
	if err := h.checkOnePlace(); err != nil {
		return Selection{}, err
	}
	all := h.releases(h.standing())
	// running holds the newest revision of each thing that has been passed so far.
	var running release
	for i, rel := range all {
		for _, r := range rel {
			if running.replaces(r) {
				continue
			}
			if h.Gone(r) {
				return Selection{}, fault.New(fault.Conflict, "the workloads of %s have been deleted; name the revision or release to go to",
					r)
			}
			running = append(running, r)
		}
		selection, fresh := before(running, all[i+1:])
		switch {
		case len(selection.Revisions) > 0:
			h.addRebound(&selection, slices.Concat(all...))
			if newest := h.Revisions[0]; newest != h.withoutRotations()[0] {
				selection.warnf("%s is passed over, since it holds only %s; to take that back, go to the revision "+
					"with the earlier values by name, and rebind", newest, describeHeld(newest))
			}
			return selection, nil
		case fresh != nil && (fresh.ID >= h.lastRollback() || i == len(all)-1):
			return selection, nothingBefore(fresh)
		}
	}
	return Selection{}, fault.New(fault.Conflict, "account %s has no stable revision of application %s with other content to go back to",
		h.Revisions[0].Account, h.Revisions[0].Application)
}

// addRebound adds the workloads that had the selected config and have been moved off
// it, so that they go back with it.
func (h History) addRebound(s *Selection, standing []*Revision) {
	restored := map[string]bool{}
	for _, r := range s.Revisions {
		for _, o := range r.Objects {
			restored[o.Data] = o.Data != "" && o.Ref().Kind == manifest.ConfigMap
		}
	}
	usesRestored := func(o Object) bool {
		return slices.ContainsFunc(o.Uses, func(use Use) bool { return restored[use.Digest] })
	}
	for i, r := range standing {
		replaced := slices.ContainsFunc(standing[:i], r.Overlaps) || slices.ContainsFunc(s.Revisions, r.Overlaps)
		if !replaced && !isUnstable(r) && slices.ContainsFunc(r.Workloads(), usesRestored) && h.Changed(r) {
			s.add(r)
		}
	}
}

func nothingBefore(r *Revision) error {
	return fault.New(fault.Conflict, "account %s has no stable revision with other content from before %s to go back to; "+
		"to take one that was not seen stable, name it", r.Account, r)
}

func (h History) lastRollback() string {
	if i := slices.IndexFunc(h.Revisions, func(r *Revision) bool { return r.Rollback && !r.Partial }); i >= 0 {
		return h.Revisions[i].ID
	}
	return ""
}

// Undo selects what one revision replaced, even if that has the same content.
func (h History) Undo(id string) (Selection, error) {
	at := slices.IndexFunc(h.Revisions, func(r *Revision) bool { return r.ID == id })
	if at < 0 {
		return Selection{}, fault.New(fault.NotFound, "revision %s is not among the recent deploys of that account and application", id)
	}
	undone := h.Revisions[at]
	if i := slices.IndexFunc(h.Revisions[:at], undone.Overlaps); i >= 0 {
		return Selection{}, fault.New(fault.Conflict, "%s cannot be taken back, because %s has replaced it", undone, h.Revisions[i])
	}
	good := slices.DeleteFunc(slices.Clone(h.Revisions[at+1:]), isUnstable)
	selection, _ := before(release{undone}, []release{good})
	if i := slices.IndexFunc(good, undone.Overlaps); i >= 0 && len(selection.Revisions) == 0 {
		selection.add(good[i])
	}
	// The selected revisions may hold other objects, which have been deployed since the undone one.
	since := slices.DeleteFunc(slices.Clone(h.Revisions[:at]), func(r *Revision) bool { return r.Outcome == apiv1.RevisionFailed })
	selection.addLater(slices.Concat(since, good))
	if len(selection.Revisions) == 0 {
		return selection, nothingBefore(undone)
	}
	return selection, nil
}

// before selects the stable revisions that give a release's objects their earlier
// content. It selects none if the release changed nothing. Fresh is a revision of
// the release that has nothing stable before it, if there is one.
func before(rel release, earlier []release) (selection Selection, fresh *Revision) {
	hasUnstable := func(rel release) bool { return slices.ContainsFunc(rel, isUnstable) }
	good := slices.Concat(slices.DeleteFunc(slices.Clone(earlier), hasUnstable)...)
	for _, r := range rel {
		nearest := slices.IndexFunc(good, r.Repeats)
		if nearest < 0 && len(r.Workloads()) == 0 {
			nearest = slices.IndexFunc(good, r.Overlaps)
		}
		if nearest < 0 {
			fresh = r
			selection.warnf("%s stays, because no stable revision before %s has it", describeHeld(r), r)
			continue
		}
		// An apply set's last revision may have had objects that this one dropped.
		whole := r.sharesSet(good[nearest])
		if whole && r.Digest != good[nearest].Digest {
			selection.add(good[nearest])
		}
		for key, o := range r.held() {
			switch from := holder(good, key); {
			case from == nil || hadLeft(o, from, good[nearest], whole):
				selection.add(good[nearest])
				if !good[nearest].prunes(r) && !o.Transient && !o.Versioned {
					selection.warnf("%s is new in %s, and stays; an apply set with pruning would delete it", key, r)
				}
			case from.held()[key].Content != o.Content:
				selection.add(from)
			}
		}
	}
	selection.addLater(good)
	return selection, fresh
}

// holder returns the first of the revisions that has an object, or nil.
func holder(revisions []*Revision, key manifest.Ref) *Revision {
	if i := slices.IndexFunc(revisions, func(r *Revision) bool { return r.has(key) }); i >= 0 {
		return revisions[i]
	}
	return nil
}

// addLater adds the good revisions that have since given other content to what the selected ones hold.
func (s *Selection) addLater(good []*Revision) {
	for size := 0; size < len(s.Revisions); {
		size = len(s.Revisions)
		for _, r := range slices.Clone(s.Revisions) {
			for key, o := range r.held() {
				if from := holder(good, key); from.held()[key].Content != o.Content {
					s.add(from)
				}
			}
		}
	}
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

func describeHeld(r *Revision) string {
	objects := r.Workloads()
	if len(objects) == 0 {
		objects = r.Objects
	}
	var names []string
	for _, o := range objects[:min(len(objects), 3)] {
		names = append(names, o.Key().String())
	}
	return strings.Join(names, ", ")
}
