package manifest

import (
	"strconv"
	"strings"

	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// ApplicationOf returns the application that obj states, or "". Obj may be nil.
func ApplicationOf(obj *Object) string { return Annotation(obj, MonikerApplication) }

// MonikerOf reads obj's moniker from its annotations. What they leave out is
// taken from its name, read as "app-stack-detail-v003".
func MonikerOf(obj *Object) spinnaker.Moniker {
	moniker := spinnaker.Moniker{Cluster: obj.GetName()}
	if name, number, ok := SplitVersion(moniker.Cluster); ok {
		moniker.Cluster, moniker.Sequence = name, &number
	}
	moniker.App, _, _ = strings.Cut(moniker.Cluster, "-")
	if strings.HasPrefix(moniker.Cluster, "system:") {
		moniker.App = "system"
	}

	if app := Annotation(obj, MonikerApplication); app != "" {
		moniker.App = app
	}
	if cluster := Annotation(obj, MonikerCluster); cluster != "" {
		moniker.Cluster = cluster
	}
	if stack := Annotation(obj, MonikerStack); stack != "" {
		moniker.Stack = &stack
	}
	if detail := Annotation(obj, MonikerDetail); detail != "" {
		moniker.Detail = &detail
	}
	if n, err := strconv.Atoi(Annotation(obj, MonikerSequence)); err == nil {
		moniker.Sequence = &n
	} else if n := RevisionOf(obj); n != nil {
		moniker.Sequence = n
	}
	return moniker
}

// ShownMoniker is MonikerOf for the screens, and also reports whether obj states its
// application. An empty annotation is how users keep an object out of every one.
func ShownMoniker(obj *Object) (moniker spinnaker.Moniker, stated bool) {
	moniker = MonikerOf(obj)
	_, stated = Map(obj.Object, "metadata", "annotations")[MonikerApplication]
	if stated && Annotation(obj, MonikerApplication) == "" {
		moniker.App = ""
	}
	return moniker, stated
}

// RevisionOf returns a ReplicaSet's place in the history of its Deployment or
// Rollout, or nil.
func RevisionOf(obj *Object) *int {
	if obj.GetKind() != "ReplicaSet" {
		return nil
	}
	// A Rollout hands on its annotations, which may be those of a Deployment that it was made from.
	for _, key := range []string{RolloutRevision, DeploymentRevision} {
		if n, err := strconv.Atoi(Annotation(obj, key)); err == nil {
			return &n
		}
	}
	return nil
}

// PassesOnMoniker reports whether what a kind makes has that owner's moniker,
// unless it states its own. No Clouddriver stamps a CronJob's template, and the
// names of its Jobs and their pods would put them in an application of their own.
func PassesOnMoniker(owner Kind) bool { return owner == CronJob || owner == Job }

// MonikerGenerations is how far a moniker is passed on: to a Job, and to its pod.
const MonikerGenerations = 2
