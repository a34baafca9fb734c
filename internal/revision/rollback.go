package revision

import (
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/fault"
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
			if running.replaces(r) || h.addedOnlyWhatHasGone(r) {
				continue
			}
			if h.Gone(r) {
				return Selection{}, fault.New(fault.Conflict, "the workloads of %s have been deleted; name the revision or release to go to",
					r)
			}
			running = append(running, r)
		}
		selection, fresh := h.before(running, nil, goodOf(all[i+1:], running), slices.Concat(all...))
		switch {
		case len(selection.Revisions) > 0:
			selection.warnOfUnstableRest(running, slices.Concat(all[i+1:]...))
			if newest := h.Revisions[0]; newest != h.withoutRotations()[0] {
				selection.warnf("%s is passed over, since it holds only %s; to take that back, go to the revision "+
					"with the earlier values by name, and rebind", newest, describeHeld(newest))
			}
			return selection, nil
		case fresh != nil && (fresh.ID >= h.lastRollback() || i == len(all)-1):
			return selection, h.nothingBefore(fresh)
		}
	}
	return Selection{}, fault.New(fault.Conflict, "account %s has no stable revision of application %s with other content to go back to",
		h.Revisions[0].Account, h.Revisions[0].Application)
}

// warnOfUnstableRest names a workload that stays on a release which the undone one was to mend.
func (s *Selection) warnOfUnstableRest(undone release, earlier []*Revision) {
	amended := first(earlier, undone[0].Repeats)
	if amended == nil || !isUnstable(amended) || slices.Contains(s.Revisions, amended) {
		return
	}
	if left := undone.leftOf(amended); len(left) > 0 && left[0].IsWorkload() && s.omitted[left[0].Key()] {
		s.warnf("%s stays on %s, which was never stable; another roll-back takes that back too", left[0].Key(), amended)
	}
}

// onlyAdds reports whether there were deploys before r, and none had anything of it.
func (h History) onlyAdds(r *Revision) bool {
	earlier := h.Revisions[slices.Index(h.Revisions, r)+1:]
	return len(earlier) > 0 && !slices.ContainsFunc(earlier, r.Overlaps) && !slices.ContainsFunc(earlier, r.sharesSet)
}

// addedOnlyWhatHasGone reports whether a deploy with no workload has been taken back by deleting its objects.
func (h History) addedOnlyWhatHasGone(r *Revision) bool {
	return len(r.Workloads()) == 0 && h.onlyAdds(r) && !slices.ContainsFunc(r.Objects, h.Exists)
}

func (h History) nothingBefore(r *Revision) error {
	if h.onlyAdds(r) {
		return fault.New(fault.Conflict, "%s of account %s only added %s, so it replaced nothing to go back to; "+
			"delete that to take it back, or name the revision or release to go to", r, r.Account, describeHeld(r))
	}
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
	var earlier []release
	for _, r := range h.Revisions[at+1:] {
		earlier = append(earlier, release{r})
	}
	since := slices.DeleteFunc(slices.Clone(h.Revisions[:at]), func(r *Revision) bool { return r.Outcome == apiv1.RevisionFailed })
	rel := release{undone}
	good := goodOf(earlier, rel)
	selection, _ := h.before(rel, since, good, h.Revisions)
	if replaced := first(good, undone.Overlaps); replaced != nil && len(selection.Revisions) == 0 {
		selection.add(replaced)
		h.complete(&selection, rel, slices.Concat(since, good))
	}
	if len(selection.Revisions) == 0 {
		return selection, h.nothingBefore(undone)
	}
	return selection, nil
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
