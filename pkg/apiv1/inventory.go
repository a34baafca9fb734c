package apiv1

import "time"

// Workload is a live object that runs containers and that no other controls.
type Workload struct {
	Account string `json:"account"`
	Object
	// Application is empty for a workload that belongs to none.
	Application string `json:"application"`
	// Version is the app.kubernetes.io/version label, if there is one.
	Version string `json:"version,omitempty"`
	Health  Health `json:"health"`
	// HealthMessage says what is wrong or awaited.
	HealthMessage string    `json:"healthMessage,omitempty"`
	Images        []Image   `json:"images"`
	Configs       []Config  `json:"configs"`
	CreatedAt     time.Time `json:"createdAt"`
	// TaskID, User and DeployedAt are of the last deploy through this service.
	// They are empty if there was none. Images and Configs are always what is
	// live, whoever changed it since.
	TaskID     string    `json:"taskId,omitempty"`
	User       string    `json:"user,omitempty"`
	DeployedAt time.Time `json:"deployedAt,omitzero"`
}

// Health sums up a workload's status.
type Health string

// The states of health.
const (
	HealthStable      Health = "stable"
	HealthProgressing Health = "progressing"
	HealthPaused      Health = "paused"
	HealthFailed      Health = "failed"
)

// Image is what one container runs.
type Image struct {
	// Container is empty for an image that a custom resource names elsewhere.
	Container string `json:"container"`
	// Image is the whole reference, as the workload spells it.
	Image   string  `json:"image"`
	Tag     string  `json:"tag"`
	Digest  string  `json:"digest"`
	TagKind TagKind `json:"tagKind"`
}

// TagKind is what an image's tag says about the release that it holds.
type TagKind string

// The kinds of tag.
const (
	// TagRelease is a version: 1.4.2, v2.0.0-rc.1.
	TagRelease TagKind = "release"
	// TagHash is a commit: 9fceb02, main-9fceb02.
	TagHash TagKind = "hash"
	// TagFloating is expected to move: latest, main, 1.4-SNAPSHOT, or no tag at all.
	TagFloating TagKind = "floating"
	// TagOther is any other tag, or a digest in the place of one.
	TagOther TagKind = "other"
)

// Config is a ConfigMap or Secret that a workload names.
type Config struct {
	Type string `json:"type"`
	// Name is Reference without its version.
	Name      string `json:"name"`
	Reference string `json:"reference"`
	// Digest is of the live content. It is empty if there is none to read.
	Digest string `json:"digest"`
	Exists bool   `json:"exists"`
	// Optional says that the workload starts without it.
	Optional bool `json:"optional,omitempty"`
	// Unreadable says that the account may not look, so Exists means nothing.
	Unreadable bool `json:"unreadable,omitempty"`
}

// Missing reports whether the workload needs config that is known not to exist.
func (c Config) Missing() bool { return !c.Exists && !c.Optional && !c.Unreadable }

// Drift is a workload that is not the same in every account that runs it, or
// that names config which is missing.
type Drift struct {
	Application string `json:"application"`
	Kind        string `json:"kind"`
	// Name has no version.
	Name string `json:"name"`
	// Namespace is empty if the accounts run it in different namespaces.
	Namespace   string       `json:"namespace"`
	Differences []Difference `json:"differences"`
}

// DifferenceKind is what a Difference is about.
type DifferenceKind string

// The kinds of difference.
const (
	ImageDiffers  DifferenceKind = "image"
	ConfigDiffers DifferenceKind = "config"
	ConfigMissing DifferenceKind = "missing-config"
)

// Difference is one container or one ConfigMap or Secret of a Drift.
type Difference struct {
	Kind DifferenceKind `json:"kind"`
	// Type is an artifact type: "docker/image", "kubernetes/configMap".
	Type string `json:"type"`
	// Name is the container's, or the config's without its version.
	Name string `json:"name"`
	// Values has every account that runs the workload or, for ConfigMissing,
	// those that lack the config.
	Values []Value `json:"values"`
}

// Value is what one account has.
type Value struct {
	Account   string `json:"account"`
	Namespace string `json:"namespace"`
	// Reference is the image or the config's name. It is empty where the workload
	// has no such container or names no such config.
	Reference string `json:"reference"`
	Digest    string `json:"digest"`
}
