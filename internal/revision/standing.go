package revision

import (
	"cmp"
	"slices"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// standing leaves out each roll-back and what it took back, so that the revisions
// which it restored are the newest again.
func (h History) standing() []*Revision {
	byID := map[string]*Revision{}
	for _, r := range h.Revisions {
		byID[r.ID] = r
	}
	var standing Selection
	restorations := map[*Revision]restoration{}
	for _, r := range slices.Backward(h.withoutRotations()) {
		var sources []*Revision
		for _, id := range r.From {
			sources = append(sources, byID[id])
		}
		switch {
		case r.Rollback && r.Partial, r.onlyRunsJobs():
		case !r.Rollback, slices.Contains(sources, nil):
			standing.Revisions = append(standing.Revisions, r)
		default:
			restorations[r] = newRestoration(r, sources, restorations)
			restorations[r].applyTo(&standing)
		}
	}
	slices.Reverse(standing.Revisions)
	return standing.Revisions
}

// restoration is what one roll-back put back.
type restoration struct {
	sources []*Revision
	// from holds the source of each object.
	from map[manifest.Ref]*Revision
	// whole says that it deployed all that they hold.
	whole bool
}

// newRestoration looks through a source that is one of the earlier roll-backs, to the deploys which that restored.
func newRestoration(rollback *Revision, sources []*Revision, earlier map[*Revision]restoration) restoration {
	back := restoration{from: map[manifest.Ref]*Revision{}, whole: len(rollback.Only) == 0}
	for _, source := range sources {
		back.sources = append(back.sources, source)
		for key := range source.held() {
			if back.whole || slices.ContainsFunc(rollback.Only, func(part apiv1.Part) bool { return part.Object == key.API() }) {
				back.from[key] = cmp.Or(earlier[source].from[key], source)
				if !slices.Contains(back.sources, back.from[key]) {
					back.sources = append(back.sources, back.from[key])
				}
			}
		}
	}
	return back
}

func (back restoration) applyTo(standing *Selection) {
	var kept Selection
	for _, r := range standing.Revisions {
		if !back.takesBack(r, &kept) {
			kept.Revisions = append(kept.Revisions, r)
		}
	}
	*standing = kept
	// A source that had itself been taken back stands again, unless it brought nothing new.
	for _, source := range back.sources {
		for key, o := range source.held() {
			if back.from[key] == source && !source.onlyRunsJobs() && standing.contentOf(key) != o.Content {
				standing.add(source)
				break
			}
		}
	}
}

// contentOf returns what the newest revision with that object gives it, or "".
func (s *Selection) contentOf(key manifest.Ref) string {
	for _, r := range slices.Backward(s.Revisions) {
		if o, has := r.held()[key]; has {
			return o.Content
		}
	}
	return ""
}

// takesBack reports whether r no longer counts. Before is what stands of the revisions before it.
func (back restoration) takesBack(r *Revision, before *Selection) bool {
	if slices.Contains(back.sources, r) {
		return false
	}
	// A set's revision may have renamed all of its objects.
	if back.whole && slices.ContainsFunc(back.sources, func(source *Revision) bool { return r.ID > source.ID && r.sharesSet(source) }) {
		return true
	}
	var shares, differs, changedOthers bool
	for key, o := range r.held() {
		if source := back.from[key]; source != nil && r.ID > source.ID {
			shares = true
			differs = differs || source.held()[key].Content != o.Content
		} else if was := before.contentOf(key); was != "" && was != o.Content {
			changedOthers = true
		}
	}
	// One that changed other objects too stands by those, so that a later roll-back finds it.
	// It must not if it could then be gone back to, with content that has been taken back.
	return shares && (!changedOthers || differs && !isUnstable(r))
}
