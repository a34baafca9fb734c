package spinnaker

// ArtifactAccount is a place that artifacts can be fetched from. Two accounts
// may share a name if they serve different types.
type ArtifactAccount struct {
	Name string `json:"name"`
	// Types are the artifact types that it serves, such as "http/file".
	Types []string `json:"types"`
	// Type labels the kind of account, such as "artifacts-http".
	Type string `json:"type"`
}
