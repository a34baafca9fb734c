// Package config turns flags, variables and files into one validated Config.
package config

import (
	"encoding/json"
	"time"
)

// Config is everything that the service can be told. Its JSON form is the
// shape of Spinnaker's clouddriver.yml. Start from Default.
type Config struct {
	Kubernetes  Kubernetes  `json:"kubernetes"`
	Credentials Credentials `json:"credentials"`
	Service     Service     `json:"clouddriver"`
}

// Service holds the settings that Spinnaker's Clouddriver does not have.
type Service struct {
	// Listen is a host and a port.
	Listen string `json:"listen"`
	// Kubeconfig, when set, gives an account for each of its contexts.
	Kubeconfig string `json:"kubeconfig"`
	// Database is sqlite://PATH or mysql://user:password@host:port/name.
	Database string `json:"database"`
	// EncryptionKey is 32 bytes in base64. When empty, a key is made once and
	// kept in the database.
	EncryptionKey string `json:"encryptionKey"`

	Log        Log        `json:"log"`
	Versioning Versioning `json:"versioning"`
	Apply      Apply      `json:"apply"`
	Tasks      Tasks      `json:"tasks"`
	Clusters   Clusters   `json:"clusters"`
	Limits     Limits     `json:"limits"`

	// Mappings say where custom resources name config; see refs.ParseMapping.
	Mappings []json.RawMessage `json:"mappings"`
	// Stability says when custom resources are stable; see health.Rule.
	Stability []json.RawMessage `json:"stability"`
	// CustomKindsFile is go-clouddriver's file of status checks.
	CustomKindsFile string `json:"customKindsFile"`
}

// Log sets what is logged, and how.
type Log struct {
	// Level is debug, info, warn or error.
	Level string `json:"level"`
	// Format is json or text.
	Format string `json:"format"`
}

// Versioning sets when a new version is made.
type Versioning struct {
	// Reuse keeps the version of unchanged content.
	Reuse bool `json:"reuse"`
}

// Apply sets how objects are written.
type Apply struct {
	// FieldValidation is what the cluster does with an unknown field: Strict,
	// Warn or Ignore.
	FieldValidation string `json:"fieldValidation"`
}

// Tasks sets how operations are queued and run.
type Tasks struct {
	// Lease is how long a dead replica's task waits to be taken over.
	Lease Duration `json:"lease"`
	// Timeout fails a task that has not ended this long after it was accepted.
	Timeout Duration `json:"timeout"`
	// Retention is how long a finished task can be read.
	Retention Duration `json:"retention"`
	// Drain is how long a stopping replica lets its tasks run before it hands
	// them over.
	Drain Duration `json:"drain"`
	// WorkersPerAccount bounds one account's running tasks on one replica.
	WorkersPerAccount int `json:"workersPerAccount"`
}

// Clusters sets the patience for API servers.
type Clusters struct {
	// RequestTimeout bounds one call, unless the account sets its own.
	RequestTimeout Duration `json:"requestTimeout"`
	// RetryFor is how long passing faults are retried.
	RetryFor Duration `json:"retryFor"`
}

// Limits bound what callers can make the service hold.
type Limits struct {
	RequestBytes int64 `json:"requestBytes"`
	// InFlightBytes bounds the bodies of all requests being read at one time.
	InFlightBytes int64 `json:"inFlightBytes"`
	Objects       int   `json:"objects"`
	Nesting       int   `json:"nesting"`
	// WaitingTasks bounds one account's queue.
	WaitingTasks int `json:"waitingTasks"`
	// HeldPolls bounds the task reads that wait for their task to end.
	HeldPolls     int   `json:"heldPolls"`
	ArtifactBytes int64 `json:"artifactBytes"`
}

// Kubernetes holds Spinnaker's settings for its Kubernetes provider.
type Kubernetes struct {
	// Enabled, when false, leaves Accounts unused.
	Enabled  bool      `json:"enabled"`
	Accounts []Account `json:"accounts"`
	V2       struct {
		ApplyAppLabels  bool   `json:"applyAppLabels"`
		ManagedBySuffix string `json:"managedBySuffix"`
	} `json:"v2"`
	ArtifactBinding struct {
		// DockerImage is MatchNameAndTag or MatchNameOnly.
		DockerImage string `json:"dockerImage"`
	} `json:"artifactBinding"`
	Jobs struct {
		DetailedPodStatus bool `json:"detailedPodStatus"`
	} `json:"jobs"`
}

// Spinnaker's names for the two ways to bind images. They mislead: the first
// overwrites an image's tag, and the second binds only an image that has none.
const (
	MatchNameAndTag = "match-name-and-tag"
	MatchNameOnly   = "match-name-only"
)

// Account is one way into one cluster. With no kubeconfig and no
// ServiceAccount, it uses kubectl's own lookup.
type Account struct {
	Name string `json:"name"`
	// Environment and AccountType are labels; each defaults to Name.
	Environment        string `json:"environment,omitempty"`
	AccountType        string `json:"accountType,omitempty"`
	KubeconfigFile     string `json:"kubeconfigFile,omitempty"`
	KubeconfigContents string `json:"kubeconfigContents,omitempty"`
	Context            string `json:"context,omitempty"`
	// ServiceAccount uses the identity of this service's own pod.
	ServiceAccount bool `json:"serviceAccount,omitempty"`
	// Namespaces is an allow list and OmitNamespaces a deny list.
	Namespaces                   []string            `json:"namespaces,omitempty"`
	OmitNamespaces               []string            `json:"omitNamespaces,omitempty"`
	CustomResources              []CustomResource    `json:"customResources,omitempty"`
	Permissions                  map[string][]string `json:"permissions,omitempty"`
	RequiredGroupMembership      []string            `json:"requiredGroupMembership,omitempty"`
	KubectlRequestTimeoutSeconds int                 `json:"kubectlRequestTimeoutSeconds,omitempty"`
}

// CustomResource overrides how one account treats a kind.
type CustomResource struct {
	KubernetesKind string `json:"kubernetesKind"`
	SpinnakerKind  string `json:"spinnakerKind,omitempty"`
	// DeployPriority is a number, or the name of one of Spinnaker's.
	DeployPriority string `json:"deployPriority,omitempty"`
	Versioned      bool   `json:"versioned,omitempty"`
}

// Credentials sets how Deck presents accounts.
type Credentials struct {
	PrimaryAccountTypes                     []string `json:"primaryAccountTypes"`
	ChallengeDestructiveActionsEnvironments []string `json:"challengeDestructiveActionsEnvironments"`
}

// Default returns the settings of a service that was told nothing.
func Default() Config {
	const mib = 1 << 20
	c := Config{
		Credentials: Credentials{[]string{"default"}, []string{"default"}},
		Service: Service{
			Listen:     "127.0.0.1:7002",
			Database:   "sqlite://clouddriver.db",
			Log:        Log{Level: "info", Format: "json"},
			Versioning: Versioning{Reuse: true},
			Apply:      Apply{FieldValidation: "Strict"},
			Tasks: Tasks{
				Lease:             Duration(15 * time.Second),
				Timeout:           Duration(30 * time.Minute),
				Retention:         Duration(7 * 24 * time.Hour),
				Drain:             Duration(20 * time.Second),
				WorkersPerAccount: 16,
			},
			Clusters: Clusters{RequestTimeout: Duration(30 * time.Second), RetryFor: Duration(30 * time.Second)},
			Limits: Limits{
				RequestBytes: 64 * mib, InFlightBytes: 128 * mib, Objects: 5000, Nesting: 200,
				WaitingTasks: 1000, HeldPolls: 256, ArtifactBytes: 512 * mib,
			},
		},
	}
	c.Kubernetes.Enabled = true
	c.Kubernetes.V2.ApplyAppLabels = true
	c.Kubernetes.ArtifactBinding.DockerImage = MatchNameAndTag
	c.Kubernetes.Jobs.DetailedPodStatus = true
	return c
}

// Duration is written as "15s" or "168h".
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}
