package manifest

import (
	"strconv"
	"strings"

	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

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
	} else if n, err := strconv.Atoi(Annotation(obj, DeploymentRevision)); err == nil && obj.GetKind() == "ReplicaSet" {
		moniker.Sequence = &n
	}
	return moniker
}
