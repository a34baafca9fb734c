package apiv1

import "time"

// Artifact is one version of a versioned object in one account.
type Artifact struct {
	Account   string `json:"account"`
	Namespace string `json:"namespace"`
	Type      string `json:"type"`
	Name      string `json:"name"`
	Version   string `json:"version"`
	Reference string `json:"reference"`
	// Digest covers the content alone, so it compares across accounts.
	Digest string `json:"digest"`
	// Current marks the version that a successful task deployed last.
	Current     bool   `json:"current"`
	Application string `json:"application"`
	// TaskID and User are empty for a version that something else made.
	TaskID     string    `json:"taskId"`
	User       string    `json:"user"`
	CreatedAt  time.Time `json:"createdAt"`
	DeployedAt time.Time `json:"deployedAt,omitzero"`
	DeletedAt  time.Time `json:"deletedAt,omitzero"`
	// UsedBy is filled by the routes that look in the cluster.
	UsedBy []Object `json:"usedBy,omitzero"`
	// DuplicateOf is set on an orphan whose content repeats. It is the reference
	// of the version of the same name that is best kept in its place.
	DuplicateOf string `json:"duplicateOf,omitempty"`
}

// PruneRequest is the body of POST /v1/prune, which answers with a Task. Among
// its changes a version is Deleted, Kept with the reason or, if only the dry run
// saved it, Skipped.
type PruneRequest struct {
	Account string `json:"account"`
	// Namespace and Application narrow the prune. Empty means all.
	Namespace   string `json:"namespace,omitempty"`
	Application string `json:"application,omitempty"`
	// MinAge spares versions that were made or deployed more recently than this
	// long ago, such as "72h" or "0s". Empty means 24 hours.
	MinAge string `json:"minAge,omitempty"`
	// DryRun must be false for anything to be deleted. Nil means true.
	DryRun *bool `json:"dryRun,omitempty"`
}
