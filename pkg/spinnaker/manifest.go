package spinnaker

// Manifest is a live object with a verdict on it.
type Manifest struct {
	Account  string `json:"account"`
	Location string `json:"location"`
	// Name is the kind and the name: "deployment web".
	Name     string         `json:"name"`
	Moniker  Moniker        `json:"moniker"`
	Manifest map[string]any `json:"manifest"`
	Status   ManifestStatus `json:"status"`
	// Artifacts are the images, ConfigMaps and Secrets that the object names.
	Artifacts []Artifact       `json:"artifacts"`
	Events    []map[string]any `json:"events"`
	Warnings  []string         `json:"warnings"`
	Metrics   []map[string]any `json:"metrics"`
}

// ManifestStatus is the verdict on an object. Orca tests Failed, then Stable.
type ManifestStatus struct {
	Stable    Condition `json:"stable"`
	Paused    Condition `json:"paused"`
	Available Condition `json:"available"`
	Failed    Condition `json:"failed"`
}

// Condition is one part of a verdict, with its reason.
type Condition struct {
	State   bool   `json:"state"`
	Message string `json:"message,omitempty"`
}

// Coordinates locate an object within an account.
type Coordinates struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}
