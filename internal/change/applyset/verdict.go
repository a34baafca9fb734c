// Package applyset finds the objects that have left an apply set, and prunes them.
//
// It deletes only an object that is still the one that the set last deployed, and
// keeps whatever it cannot be sure of. What it fails to delete stays in the set's
// membership, for the next deploy to look at again.
package applyset

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/revision"
	"github.com/clouddriver/clouddriver/internal/version"
)

// split sorts a set's earlier members by what a revision does with them. Staying are
// named by the request and were not written. Those that were written are in neither.
func split(members []revision.Object, now *revision.Revision, unselected []manifest.Ref) (staying, dropped []revision.Object) {
	written := map[manifest.Ref]bool{}
	for _, ref := range unselected {
		written[ref] = false
	}
	uids := map[string]bool{}
	for _, o := range now.Objects {
		written[o.Key()] = o.Written()
		if o.Written() {
			uids[o.Left.UID] = true
		}
	}
	for _, member := range members {
		wasWritten, named := written[member.Key()]
		switch {
		case wasWritten || uids[member.Left.UID]:
		case named:
			staying = append(staying, member)
		default:
			dropped = append(dropped, member)
		}
	}
	return staying, dropped
}

// whyKept returns why a live object of a dropped member is no longer the set's to
// delete, or "" if it is.
func whyKept(member revision.Object, live *manifest.Object, application string) string {
	mark := manifest.Annotation(live, manifest.ApplySet)
	syncOptions := strings.ReplaceAll(manifest.Annotation(live, "argocd.argoproj.io/sync-options"), " ", "")
	switch {
	case member.Ref().Kind.Can(manifest.HoldsData):
		return "pruning never deletes its kind, since others' objects or data would go with it"
	case strings.EqualFold(strings.TrimSpace(manifest.Annotation(live, "helm.sh/resource-policy")), "keep"):
		return "its helm.sh/resource-policy is keep"
	case slices.Contains(strings.Split(syncOptions, ","), "Prune=false"):
		return "its argocd.argoproj.io/sync-options say Prune=false"
	case live.GetName() == member.Name && string(live.GetUID()) != member.Left.UID:
		return "it is not the object that this set deployed, which has been deleted"
	case mark == "":
		return "it was last deployed outside any apply set"
	case !revision.SameSet(mark, member.Set) || live.GetName() == member.Name && mark != member.Set:
		return "it was last deployed by the apply set " + mark
	case metav1.GetControllerOf(live) != nil:
		return "it is now controlled by " + metav1.GetControllerOf(live).Kind + " " + metav1.GetControllerOf(live).Name
	}
	if member.Versioned {
		for other := range version.NotedOn(live) {
			if other != application && other != manifest.ApplicationOf(live) {
				return "application " + other + " has deployed it too"
			}
		}
	}
	return ""
}
