// Package spinnaker holds the JSON that Orca, Gate and scripts exchange with
// Clouddriver.
package spinnaker

// Artifact names something that a pipeline produced or needs: an image, a
// file, or one version of a Kubernetes object.
type Artifact struct {
	// Type is "docker/image", "kubernetes/configMap" and so on.
	Type string `json:"type,omitempty"`
	// Name carries no version: "app-config".
	Name string `json:"name,omitempty"`
	// Version is "v003", or empty for an unversioned object.
	Version string `json:"version"`
	// Location is the namespace of a Kubernetes object.
	Location string `json:"location"`
	// Reference is what a bound field is set to: "app-config-v003".
	Reference       string `json:"reference,omitempty"`
	ArtifactAccount string `json:"artifactAccount,omitempty"`
	Provenance      string `json:"provenance,omitempty"`
	UUID            string `json:"uuid,omitempty"`
	CustomKind      bool   `json:"customKind"`
	// Metadata is free-form. Its "account" says where a Kubernetes object is.
	Metadata map[string]any `json:"metadata,omitempty"`
}

// Account returns the Kubernetes account that holds the artifact, if it says.
func (a Artifact) Account() string {
	account, _ := a.Metadata["account"].(string)
	return account
}

// Moniker places an object in Spinnaker's applications and clusters. A nil
// Stack or Detail is left off the object; an empty one is written.
type Moniker struct {
	App      string  `json:"app,omitempty"`
	Cluster  string  `json:"cluster,omitempty"`
	Stack    *string `json:"stack,omitempty"`
	Detail   *string `json:"detail,omitempty"`
	Sequence *int    `json:"sequence,omitempty"`
}
