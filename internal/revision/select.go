package revision

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
)

// History is the recent deploys of one application in one account.
type History struct {
	// Revisions are newest first.
	Revisions []*Revision
	// Gone reports whether a revision has workloads and all have been deleted, as a
	// pipeline's canary is.
	Gone func(*Revision) bool
	// Sites returns the references that a workload has in the cluster, or none if it has been deleted.
	Sites func(Object) []refs.Site
	// Exists reports whether the cluster has an object.
	Exists func(Object) bool
}

// Selection is the revisions to deploy as one, oldest first.
type Selection struct {
	Revisions []*Revision
	Warnings  []string
	// omitted, unless it is nil, makes it a deploy of all but those objects, which prunes nothing.
	omitted map[manifest.Ref]bool
	// Rebound are the workloads among the rest that only get their references to ConfigMaps.
	Rebound []manifest.Ref
}

// Only returns the objects to deploy, or nil if the revisions are deployed whole.
func (s *Selection) Only() (keys []manifest.Ref) {
	if s.omitted == nil {
		return nil
	}
	listed := maps.Clone(s.omitted)
	for _, r := range s.Revisions {
		for _, o := range r.Objects {
			if !listed[o.Key()] {
				listed[o.Key()] = true
				keys = append(keys, o.Key())
			}
		}
	}
	return keys
}

func (s *Selection) warnf(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

func (s *Selection) add(r *Revision) {
	if !slices.Contains(s.Revisions, r) {
		s.Revisions = append(s.Revisions, r)
		slices.SortFunc(s.Revisions, func(a, b *Revision) int { return cmp.Compare(a.ID, b.ID) })
	}
}

// ConfigMaps returns the digests of those that the selection deploys or only names,
// by their names in the cluster.
func (s *Selection) ConfigMaps() map[manifest.Ref]string {
	named, deployed := map[manifest.Ref]string{}, map[manifest.Ref]string{}
	for _, r := range s.Revisions {
		for _, o := range r.Objects {
			if s.omitted[o.Key()] {
				continue
			}
			if o.Ref().Kind == manifest.ConfigMap && o.Written() {
				deployed[o.Ref()] = o.Data
			}
			for _, use := range o.Uses {
				if digest := cmp.Or(use.Digest, use.PlainDigest); digest != "" && use.Type == string(refs.ConfigMap) {
					named[manifest.Ref{Kind: manifest.ConfigMap, Namespace: o.Namespace, Name: use.Reference}] = digest
				}
			}
		}
	}
	maps.Copy(named, deployed)
	return named
}

// checkOnePlace refuses to guess between two copies of an application.
func (h History) checkOnePlace() error {
	type place struct {
		namespace string
		in        *Revision
	}
	seen := map[manifest.Ref]place{}
	for _, r := range h.Revisions {
		for _, o := range r.Workloads() {
			name := manifest.Ref{Kind: o.Ref().Kind, Name: o.Key().Name}
			first, known := seen[name]
			switch {
			case !known:
				seen[name] = place{o.Namespace, r}
			case first.namespace != o.Namespace && !first.in.has(o.Key()) && !h.Gone(r):
				return fault.New(fault.Conflict, "application %s has %s in both namespace %s and namespace %s of account %s; name the namespace that is meant",
					r.Application, name, first.namespace, o.Namespace, r.Account)
			}
		}
	}
	return nil
}

// Current selects the newest release, which must be stable.
func (h History) Current() (Selection, error) {
	var selection Selection
	if err := h.checkOnePlace(); err != nil {
		return selection, err
	}
	all := h.releases(h.forPromotion())
	isRelease := func(rel release) bool {
		return slices.ContainsFunc(rel, func(r *Revision) bool { return !r.onlyRunsJobs() })
	}
	if i := slices.IndexFunc(all, isRelease); i > 0 {
		selection.warnf("%s is passed over, since it only ran %s", all[0][0], describeHeld(all[0][0]))
		all = all[i:]
	}
	for _, r := range all[0] {
		if isUnstable(r) {
			return selection, fault.New(fault.Conflict, "%s of account %s is not stable: %s. Wait for it, or name a revision or a release",
				r, r.Account, whyUnstable(r))
		}
		selection.add(r)
	}
	older := slices.Concat(all[1:]...)
	for last := selection.Revisions[0]; len(older) > 0 && together(last, older[0]); older = older[1:] {
		last = older[0]
		if err := h.addAmended(&selection, last); err != nil {
			return selection, err
		}
	}
	h.warnOfOthers(&selection, older)
	return selection, nil
}

// forPromotion leaves out the rotations, and the deploys that a roll-back has taken back.
// The newest stays, unless it is a roll-back of a part, which says nothing of the rest.
func (h History) forPromotion() []*Revision {
	all, standing := h.withoutRotations(), h.standing()
	newest := first(all, func(r *Revision) bool { return !r.onlyRunsJobs() })
	var kept []*Revision
	for _, r := range all {
		isNewest := r == newest && (len(r.Only) == 0 || isUnstable(r) || len(standing) == 0)
		if isNewest || r.onlyRunsJobs() || slices.Contains(standing, r) {
			kept = append(kept, r)
		}
	}
	return kept
}

// withoutTakenBack is forPromotion with the rotations.
func (h History) withoutTakenBack() []*Revision {
	releases, kept := h.withoutRotations(), h.forPromotion()
	isTakenBack := func(r *Revision) bool { return slices.Contains(releases, r) && !slices.Contains(kept, r) }
	return slices.DeleteFunc(slices.Clone(h.Revisions), isTakenBack)
}

func whyUnstable(r *Revision) string { return cmp.Or(r.Reason, "it is "+string(r.Outcome)) }

// warnOfOthers names what the account has from other releases: each workload, or else one
// object of a revision that the selection amends.
func (h History) warnOfOthers(s *Selection, older []*Revision) {
	newer := release(slices.Clone(s.Revisions))
	for _, r := range older {
		left := newer.leftOf(r)
		if len(left) == 0 {
			continue
		}
		amended, told := release(s.Revisions).amends(r), false
		for _, o := range left {
			if (o.IsWorkload() || amended && !told) && (!amended || h.Exists(o)) {
				s.warnf("%s is not part of this release, but of %s", o.Key(), r)
				told = true
			}
		}
		newer = append(newer, r)
	}
}

// Labelled selects the newest stable revision of each thing that the history has.
// It is for a history that holds only the revisions with one label.
func (h History) Labelled() (Selection, error) {
	var selection Selection
	if err := h.checkOnePlace(); err != nil {
		return selection, err
	}
	revisions, standing := h.withoutGone(h.withoutTakenBack()), h.standing()
	isAmended := func(r *Revision) bool { return slices.ContainsFunc(selection.Revisions, r.Repeats) }
	for _, r := range revisions {
		switch {
		case isAmended(r) && slices.Contains(standing, r):
			if err := h.addAmended(&selection, r); err != nil {
				return selection, err
			}
		case !isUnstable(r) && !isAmended(r) && !release(selection.Revisions).covers(r):
			selection.add(r)
		}
	}
	newer := release(slices.Clone(selection.Revisions))
	for _, r := range revisions {
		counts := !isAmended(r) && !release(selection.Revisions).covers(r) || slices.Contains(standing, r) && len(h.survivors(selection, r)) > 0
		if isUnstable(r) && counts {
			return selection, fault.New(fault.Conflict, "%s of account %s was never stable: %s. To deploy it all the same, name it by its id",
				r, r.Account, whyUnstable(r))
		}
		if left := newer.leftOf(r); len(left) > 0 && left[0].IsWorkload() && slices.Contains(standing, r) {
			selection.warnf("%s is left out: it came with %s, but a later deploy with that label lacks it, and it has been deleted", left[0].Key(), r)
			newer = append(newer, r)
		}
	}
	return selection, nil
}

// WarnOfAmended is for a selection by name. It names what that lacks of the earlier revisions that it amended.
func (h History) WarnOfAmended(s *Selection) {
	isOther := func(r *Revision) bool { return !release(s.Revisions[:1]).amends(r) }
	h.warnOfOthers(s, slices.DeleteFunc(slices.Clone(h.Revisions), isOther))
}

// WarnOfMix is for a selection by label. It names a revision that a roll-back
// had taken back by the time of the next.
func (h History) WarnOfMix(s *Selection) {
	for i, next := range s.Revisions[1:] {
		r := s.Revisions[i]
		then := History{Revisions: slices.DeleteFunc(slices.Clone(h.Revisions), func(other *Revision) bool { return other.ID >= next.ID })}
		isIt := func(other *Revision) bool { return other.ID == r.ID }
		if !r.Rollback && slices.ContainsFunc(then.Revisions, isIt) && !slices.ContainsFunc(then.withoutTakenBack(), isIt) {
			s.warnf("%s had been rolled back before %s was deployed, so the two may never have run together", r, next)
		}
	}
}
