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

// goWith returns how many of the newest revisions are of one release with the next.
func (rel release) goWith(next *Revision) (n int) {
	if len(rel) == 0 || !together(rel[0], next) {
		return 0
	}
	amended := slices.IndexFunc(rel, next.amends)
	switch {
	case amended < 0:
		return len(rel)
	case isUnstable(rel[amended]):
		// It is another try of that stage, which the stages since then belong with.
		return amended
	}
	// It is a hotfix, and only the Jobs that ran just before it are its own.
	for n < amended && rel[n].onlyRunsJobs() {
		n++
	}
	return n
}

// group takes revisions and returns releases, both newest first.
func group(revisions []*Revision) (all []release) {
	var open release
	for _, r := range slices.Backward(revisions) {
		n := open.goWith(r)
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
