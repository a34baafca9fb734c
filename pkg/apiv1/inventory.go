package apiv1

import "time"

// Workload is a live object that runs containers and that no other controls.
type Workload struct {
	Account string `json:"account"`
	Object
	// Application is empty for a workload that belongs to none.
	Application string `json:"application"`
	// Version is the app.kubernetes.io/version label of its pod template, or else its own.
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

	// Tag, Release and Revision are as in Running, of the template. Like Images and
	// Configs they say what is wanted, which its pods may not be running.
	Tag      string `json:"tag,omitempty"`
	Release  string `json:"release,omitempty"`
	Revision string `json:"revision,omitempty"`
	// Running holds its pods, by what they run. RunningUnknown says that it may lack some.
	Running        []Running `json:"running"`
	RunningUnknown bool      `json:"runningUnknown,omitempty"`
	// Edited says that its template has been changed since its last deploy, and not through this service.
	Edited     bool        `json:"edited,omitempty"`
	LastChange *LastChange `json:"lastChange,omitempty"`
}

// Running is those of a workload's pods that run the same.
type Running struct {
	// Name is of the object that made them, such as a ReplicaSet.
	Name  string `json:"name"`
	Pods  int    `json:"pods"`
	Ready int    `json:"ready"`
	// Wanted says that they have the images and config of the workload's template.
	Wanted bool `json:"wanted"`
	// Tag is the main image's, or else the start of its digest.
	Tag     string `json:"tag"`
	Version string `json:"version,omitempty"`
	// Revision is the newest deploy with these images and ConfigMaps, and Release is its label.
	Release  string   `json:"release,omitempty"`
	Revision string   `json:"revision,omitempty"`
	Images   []Image  `json:"images"`
	Configs  []Config `json:"configs"`
	// Services select the pods. Disabled says that blue/green keeps traffic from them.
	Services []string `json:"services,omitempty"`
	Disabled bool     `json:"disabled,omitempty"`
}

// LastChange is who last changed a workload or a version. One from outside this service has only a time and a tool.
type LastChange struct {
	At        time.Time `json:"at"`
	User      string    `json:"user,omitempty"`
	Operation string    `json:"operation,omitempty"`
	Revision  string    `json:"revision,omitempty"`
	// Tool is the field manager, such as "kubectl-set".
	Tool string `json:"tool,omitempty"`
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
	// Main marks the one image that the workload's release is known by.
	Main bool `json:"main,omitempty"`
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
	// SupersededBy is the version of its name that was deployed last, if that is another.
	SupersededBy string `json:"supersededBy,omitempty"`
	// Edited says that it no longer has the content that was deployed.
	Edited bool `json:"edited,omitempty"`
	// PerAccount says that it is annotated as meant to differ between accounts.
	PerAccount bool `json:"perAccount,omitempty"`
}

// Missing reports whether the workload needs config that is known not to exist.
func (c Config) Missing() bool { return !c.Exists && !c.Optional && !c.Unreadable }

// Drift is a workload that is not the same in every account, or that in some account is not
// as it should be. With no Kind or Name, it says that the application or namespace has no workload at all.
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
	// RolloutUnfinished is a workload whose pods do not all run its template, or that has failed.
	RolloutUnfinished DifferenceKind = "rollout"
	// WorkloadMissing is one that an account lacks, although the request names that account.
	WorkloadMissing DifferenceKind = "missing-workload"
	// EditedByHand is a workload or its config that has been changed since it was deployed.
	EditedByHand DifferenceKind = "edited"
)

// Difference is about one container, ConfigMap or Secret of a Drift, or about the workload itself.
type Difference struct {
	Kind DifferenceKind `json:"kind"`
	// Type is an artifact type: "docker/image", "kubernetes/configMap".
	Type string `json:"type"`
	// Name is the container's, or the config's without its version.
	Name string `json:"name"`
	// Values has, for ImageDiffers and ConfigDiffers, every account that runs the workload.
	// For the other kinds it has those that are at fault.
	Values []Value `json:"values"`
	// Keys are those of the config whose values differ.
	Keys []string `json:"keys,omitempty"`
}

// Value is what one account has.
type Value struct {
	Account   string `json:"account"`
	Namespace string `json:"namespace"`
	// Reference is the image or the config's name. It is empty where the workload
	// has no such container or names no such config.
	Reference string `json:"reference"`
	Digest    string `json:"digest"`
	// Reason says what is wrong with the workload.
	Reason string `json:"reason,omitempty"`
}

// ConfigDiff is how two ConfigMaps or Secrets differ.
type ConfigDiff struct {
	Type string   `json:"type"`
	From Value    `json:"from"`
	To   Value    `json:"to"`
	Keys []string `json:"keys"`
	// Diff is a unified diff. A Secret has none.
	Diff string `json:"diff,omitempty"`
}
