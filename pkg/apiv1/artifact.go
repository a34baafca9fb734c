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
}
