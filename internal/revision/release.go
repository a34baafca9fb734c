package revision

import (
	"slices"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// release is the revisions that went out together, newest first: those of one
// pipeline execution, or with one label, of which none deploys another again.
type release []*Revision

func together(a, b *Revision) bool {
	return a.Execution != "" && a.Execution == b.Execution || a.Release != "" && a.Release == b.Release
}

func isUnstable(r *Revision) bool { return r.Outcome != apiv1.RevisionStable }

// amends reports whether the revision deploys an earlier one again, or some of it. A deploy
// of a Service or a ConfigMap alone can be a hotfix too, unless it is a pipeline's stage.
func (r *Revision) amends(earlier *Revision) bool {
	return earlier.Repeats(r) || r.Execution == "" && len(r.Workloads()) == 0 && !r.onlyRunsJobs() && r.Overlaps(earlier)
}

func (rel release) amends(earlier *Revision) bool {
	return slices.ContainsFunc(rel, func(r *Revision) bool { return r.ID > earlier.ID && r.amends(earlier) })
}

// isHotfix reports whether the revision deploys again only a part of an earlier one with its
// label. Earlier are newest first. The stages of a pipeline are no hotfixes.
func (r *Revision) isHotfix(earlier []*Revision) bool {
	for _, other := range earlier {
		if r.Execution != "" || !together(r, other) {
			break
		}
		if r.amends(other) && len(release{r}.leftOf(other)) > 0 {
			return true
		}
	}
	return false
}

// goWith returns how many of the newest revisions are of one release with the next.
// Begins says that it is known to be no further stage.
func (rel release) goWith(next *Revision, begins bool) (n int) {
	if len(rel) == 0 || !together(rel[0], next) {
		return 0
	}
	amended := slices.IndexFunc(rel, next.amends)
	switch {
	case amended < 0 && !begins:
		return len(rel)
	case amended >= 0 && isUnstable(rel[amended]):
		// It is another try of that stage, which the stages since then belong with.
		return amended
	}
	// It begins a release, with only the Jobs that ran just before it.
	for n < len(rel) && n != amended && rel[n].onlyRunsJobs() {
		n++
	}
	return n
}

// group takes revisions and returns releases, both newest first.
func group(revisions []*Revision) (all []release) {
	var open release
	afterHotfix := false
	for i, r := range slices.Backward(revisions) {
		// A hotfix is a release by itself, but for the Jobs around it.
		begins := false
		if !r.onlyRunsJobs() {
			isHotfix := r.isHotfix(revisions[i+1:])
			begins = isHotfix || afterHotfix
			afterHotfix = isHotfix
		}
		n := open.goWith(r, begins)
		if n < len(open) {
			all = append(all, open[n:])
		}
		open = slices.Concat(release{r}, open[:n])
	}
	if len(open) > 0 {
		all = append(all, open)
	}
	slices.Reverse(all)
	return all
}

// releases groups revisions. It leaves out a stage whose workloads have been deleted
// while another's run on.
func (h History) releases(revisions []*Revision) []release {
	all := group(revisions)
	for i, rel := range all {
		all[i] = h.withoutGone(rel)
	}
	return all
}

func (h History) withoutGone(revisions []*Revision) []*Revision {
	runsOn := func(r *Revision) bool { return len(r.Workloads()) > 0 && !h.Gone(r) }
	if len(revisions) == 1 || !slices.ContainsFunc(revisions, runsOn) {
		return revisions
	}
	return slices.DeleteFunc(slices.Clone(revisions), h.Gone)
}
