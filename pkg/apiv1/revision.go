package apiv1

import "time"

// Revision is one line of an account's history: a deploy, or another operation
// that changed objects. A task that failed before its first write leaves none.
type Revision struct {
	// ID sorts by time. It is its task's, with ".0001" and so on for later operations.
	ID          string `json:"id"`
	Operation   string `json:"operation"`
	Account     string `json:"account"`
	Application string `json:"application"`
	Release     string `json:"release"`
	ApplySet    string `json:"applySet,omitempty"`
	User        string `json:"user"`
	// Proof is how User was known. It is zero for a revision of an earlier release.
	Proof Proof `json:"proof,omitzero"`
	// Execution is the id of the pipeline execution, if Orca sent the request.
	Execution string          `json:"execution,omitempty"`
	TaskID    string          `json:"taskId"`
	CreatedAt time.Time       `json:"createdAt"`
	Outcome   RevisionOutcome `json:"outcome"`
	// Reason says why the outcome is not stable, once that is known.
	Reason string `json:"reason,omitempty"`
	// Digest covers a deploy's manifests, images and config. It is empty for a
	// line that cannot be deployed again.
	Digest string `json:"digest,omitempty"`
	// From are the revisions that this one deployed again. Rollback says that they
	// are of the same account and namespaces.
	From     []string `json:"from,omitempty"`
	Rollback bool     `json:"rollback,omitempty"`
	// Only is set if it deployed just those objects of them.
	Only []Part `json:"only,omitempty"`
	// Objects have the names that they got in the cluster.
	Objects  []Change  `json:"objects"`
	Images   []string  `json:"images"`
	Bindings []Binding `json:"bindings"`
	// OtherApplications are those of its objects beside Application. Its reader may read them all.
	OtherApplications []string `json:"otherApplications,omitempty"`
}

// RevisionOutcome is what became of a revision.
type RevisionOutcome string

// The outcomes. A deploy is applied until the service has seen it stable or
// failed. Any other operation stays applied, unless its task failed.
const (
	RevisionApplied RevisionOutcome = "applied"
	RevisionStable  RevisionOutcome = "stable"
	RevisionFailed  RevisionOutcome = "failed"
)

// RevisionDetail is a revision with its content.
type RevisionDetail struct {
	Revision
	// Manifests are as they were submitted, except that Secrets have no values.
	Manifests []map[string]any `json:"manifests"`
	// Diff is a unified diff from the revision that ?diff= names.
	Diff string `json:"diff,omitempty"`
}

// Selection is what to give deployRevision for a roll-back or a promotion. It has
// several revisions, oldest first, where a release was deployed in several stages.
type Selection struct {
	Revisions []Revision `json:"revisions"`
	// Only, if set, names the objects of them to deploy, as after a hotfix.
	Only []Part `json:"only,omitempty"`
	// Amends, if set, is the id of an earlier revision that they replace only a part of.
	// Deploy them with prune off, or the rest of it is deleted.
	Amends   string   `json:"amends,omitempty"`
	Warnings []string `json:"warnings"`
}

// Part is one object of the revisions that are deployed, with no version in its name.
type Part struct {
	Object
	// Rebind says that the live object only gets its references to the ConfigMaps that
	// are deployed beside it. The rest of it, such as its replicas, stays.
	Rebind bool `json:"rebind,omitempty"`
}

// Release is what one account runs of an application.
type Release struct {
	Account     string `json:"account"`
	Application string `json:"application"`
	// Release is empty if it is mixed, or if nothing names it.
	Release string `json:"release"`
	// Mixed says that the components, or the pods that serve, are not all of one release.
	Mixed      bool        `json:"mixed"`
	Components []Component `json:"components"`
}

// Component is one workload of a Release.
type Component struct {
	Object
	Release string `json:"release"`
	// Revision is the one that it runs, if it runs one.
	Revision string  `json:"revision,omitempty"`
	Health   Health  `json:"health"`
	Images   []Image `json:"images"`
	// Tag is the main image's.
	Tag     string    `json:"tag"`
	Running []Running `json:"running"`
}
