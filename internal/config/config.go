// Package config turns flags, variables and files into one validated Config.
//
// Spinnaker's files mean what they do to Spring: the same order, spelling,
// placeholders and secret references. No setting in a file is dropped unseen. It
// is used, or refused with its file and line, or named in a notice, unless it has
// no effect in Spinnaker's Clouddriver either. No message quotes a secret.
//
// Each source becomes a tree of nodes. A key is one setting across all the trees,
// and a binder fills Config from keys.
package config

import (
	"context"
	"encoding/json"
	"time"

	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Config is everything that the service can be told. Its JSON form is the
// shape of Spinnaker's clouddriver.yml. Start from Default.
type Config struct {
	Kubernetes  Kubernetes  `json:"kubernetes"`
	Credentials Credentials `json:"credentials"`
	Service     Service     `json:"clouddriver"`
	Services    Services    `json:"services"`
	Account     struct {
		Storage struct {
			// Enabled, when false, refuses accounts that are sent over the API.
			Enabled bool `json:"enabled"`
		} `json:"storage"`
	} `json:"account"`

	Artifacts      Artifacts      `json:"artifacts"`
	Jenkins        Jenkins        `json:"jenkins"`
	DockerRegistry DockerRegistry `json:"dockerRegistry"`

	// Notices name the settings that were given but have no effect here.
	Notices []string `json:"-"`
	// Warnings name what works as it is set, but puts something at risk.
	Warnings []string `json:"-"`
	// PodNamespace is the namespace that the service runs in, or "" outside a pod.
	PodNamespace string `json:"-"`
	// Files are the files and folders that Load read.
	Files []string `json:"-"`

	// secrets holds the paths of the settings that came from secret references.
	secrets map[string]bool
	// reveal is set only if stored accounts may hold secret references.
	reveal func(ctx context.Context, reference string) (string, error)
}

// Service holds the settings that Spinnaker's Clouddriver does not have.
type Service struct {
	// Listen is a host and a port.
	Listen string `json:"listen"`
	// ReadOnly answers reads and plans, and writes to no cluster or database.
	ReadOnly bool `json:"readOnly"`
	// Kubeconfig, when set, gives an account for each of its contexts.
	Kubeconfig string `json:"kubeconfig"`
	// Database is sqlite://PATH or mysql://user:password@host:port/name.
	Database string `json:"database"`
	// MigrationDatabase, when set, is Database as a user who may change tables.
	MigrationDatabase string `json:"migrationDatabase"`
	// EncryptionKey is 32 bytes in base64. When empty, a key is made once and
	// kept in the database.
	EncryptionKey string `json:"encryptionKey" secret:"true"`
	// PreviousEncryptionKey, when set, is the key that EncryptionKey replaces.
	PreviousEncryptionKey string `json:"previousEncryptionKey" secret:"true"`
	// Defaults is DefaultsSpinnaker or DefaultsGoClouddriver. Load has already
	// applied it to the other settings.
	Defaults string `json:"defaults"`

	Log        Log        `json:"log"`
	Versioning Versioning `json:"versioning"`
	Apply      Apply      `json:"apply"`
	Tasks      Tasks      `json:"tasks"`
	Revisions  Revisions  `json:"revisions"`
	Clusters   Clusters   `json:"clusters"`
	Limits     Limits     `json:"limits"`
	TLS        TLS        `json:"tls"`
	Auth       Auth       `json:"auth"`
	Arcade     Arcade     `json:"arcade"`
	Accounts   Accounts   `json:"accounts"`
	Cache      Cache      `json:"cache"`
	Index      Index      `json:"index"`

	// Mappings say where custom resources name config; see refs.ParseMapping.
	Mappings []json.RawMessage `json:"mappings"`
	// Stability says when custom resources are stable; see health.Rule.
	Stability []json.RawMessage `json:"stability"`
	// CustomKindsFile is go-clouddriver's file of status checks.
	CustomKindsFile string `json:"customKindsFile"`
}

// Whose defaults apply to the settings on which the two Clouddrivers differ.
const (
	DefaultsSpinnaker     = "spinnaker"
	DefaultsGoClouddriver = "go-clouddriver"
)

// TLS names PEM files. With no CertFile, the listener speaks plain HTTP.
type TLS struct {
	CertFile string `json:"certFile"`
	KeyFile  string `json:"keyFile"`
	// ClientCAFile, when set, requires client certificates that it has signed.
	ClientCAFile string `json:"clientCAFile"`
}

// Arcade is the sidecar that issues tokens for go-clouddriver's providers.
type Arcade struct {
	URL    string `json:"url"`
	APIKey string `json:"apiKey" secret:"true"`
	// AllowedHosts, when set, are the only clusters that its tokens are sent to.
	AllowedHosts []string `json:"allowedHosts"`
}

// Accounts sets how accounts are added and changed.
type Accounts struct {
	// ReloadEvery is how often files and the database are checked for changes.
	ReloadEvery Duration `json:"reloadEvery"`
	// RefetchEvery is how often secret references are fetched again.
	RefetchEvery Duration `json:"refetchEvery"`
	// CloudLogins are the uses of the service's own cloud identity that stored accounts may make.
	CloudLogins []CloudLogin `json:"cloudLogins,omitempty"`
	// DangerouslyAllowLocalCredentials lets an account that was sent over the
	// API name commands, local files, secret references and this pod's identity.
	DangerouslyAllowLocalCredentials bool `json:"dangerouslyAllowLocalCredentials"`
	// DangerouslyAllowAnonymousProviders lets callers with no user use
	// go-clouddriver's providers API.
	DangerouslyAllowAnonymousProviders bool `json:"dangerouslyAllowAnonymousProviders"`
}

// Index sets how the fleet index is kept.
type Index struct {
	// Retention is how long it remembers what a workload ran before.
	Retention Duration `json:"retention"`
}

// Cache bounds the watches behind Deck's screens.
type Cache struct {
	// IdleAfter stops a watch that no read has used for this long.
	IdleAfter Duration `json:"idleAfter"`
	// HeldBytes bounds what all of one replica's watches hold.
	HeldBytes int64 `json:"heldBytes"`
}

// Services are the other parts of Spinnaker that this one calls.
type Services struct {
	Fiat    Fiat    `json:"fiat"`
	Front50 Front50 `json:"front50"`
}

// Fiat is Spinnaker's authorization service.
type Fiat struct {
	Enabled bool   `json:"enabled"`
	BaseURL string `json:"baseUrl"`
	// UseProxy makes calls follow HTTP_PROXY, HTTPS_PROXY and NO_PROXY, which Java's do not.
	UseProxy bool `json:"useProxy,omitempty"`
	// LegacyFallback trusts X-SPINNAKER-ACCOUNTS while Fiat is down.
	LegacyFallback   bool `json:"legacyFallback"`
	ConnectTimeoutMs int  `json:"connectTimeoutMs"`
	ReadTimeoutMs    int  `json:"readTimeoutMs"`
	Cache            struct {
		ExpiresAfterWriteSeconds int `json:"expiresAfterWriteSeconds"`
		MaxEntries               int `json:"maxEntries"`
	} `json:"cache"`
}

// Front50 is Spinnaker's store of applications and pipelines.
type Front50 struct {
	// Enabled, when left out, is true if BaseURL was given.
	Enabled bool   `json:"enabled"`
	BaseURL string `json:"baseUrl"`
	// UseProxy is as for Fiat.
	UseProxy bool `json:"useProxy,omitempty"`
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
	// DangerouslySkipRehearsal writes without dry runs first, so that a request
	// which the cluster refuses may be left half done.
	DangerouslySkipRehearsal bool `json:"dangerouslySkipRehearsal"`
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
	// Workers bounds the running tasks of all accounts on one replica.
	Workers int `json:"workers"`
	// WorkersPerAccount bounds one account's running tasks on one replica.
	WorkersPerAccount int `json:"workersPerAccount"`
}

// Revisions sets how long the history is kept.
type Revisions struct {
	Retention Duration `json:"retention"`
	// Keep is how many deploys of an application in an account outlast the retention.
	Keep int `json:"keep"`
}

// Clusters sets the patience for API servers.
type Clusters struct {
	// RequestTimeout bounds one call, unless the account sets its own.
	RequestTimeout Duration `json:"requestTimeout"`
	// RetryFor is how long temporary failures are retried.
	RetryFor Duration `json:"retryFor"`
}

// Limits bound what callers can make the service hold.
type Limits struct {
	RequestBytes int64 `json:"requestBytes"`
	// DecodedBytes bounds the memory that one request takes once it is decoded. One
	// manifest may take a quarter of it, and so may all that is outside manifests.
	DecodedBytes int64 `json:"decodedBytes"`
	// InFlightBytes bounds the bodies of all open requests, with their decoded forms.
	InFlightBytes int64 `json:"inFlightBytes"`
	// Plans bounds the plans being made, and ExecPlugins the credential plugins running.
	Plans       int `json:"plans"`
	ExecPlugins int `json:"execPlugins"`
	Objects     int `json:"objects"`
	Nesting     int `json:"nesting"`
	// RunningBytes bounds the large requests of running tasks. Small ones have
	// half as much again.
	RunningBytes int64 `json:"runningBytes"`
	// WaitingTasks bounds one account's queue.
	WaitingTasks int `json:"waitingTasks"`
	// HeldPolls bounds the task reads that wait for their task to end.
	HeldPolls int `json:"heldPolls"`
	// OrcaHolds bounds the replies that all replicas together keep back unasked,
	// and the stages that may wait for a cluster on Orca's threads.
	OrcaHolds     int   `json:"orcaHolds"`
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
	KubeconfigContents string `json:"kubeconfigContents,omitempty" secret:"true"`
	Context            string `json:"context,omitempty"`
	// ServiceAccount uses the identity of this service's own pod.
	ServiceAccount bool `json:"serviceAccount,omitempty"`
	// DefaultNamespace is where an object that names none goes. It beats the context's.
	DefaultNamespace string `json:"defaultNamespace,omitempty"`
	// Namespaces is an allow list and OmitNamespaces a deny list.
	Namespaces                   []string            `json:"namespaces,omitempty"`
	OmitNamespaces               []string            `json:"omitNamespaces,omitempty"`
	CustomResources              []CustomResource    `json:"customResources,omitempty"`
	Permissions                  map[string][]string `json:"permissions,omitempty"`
	RequiredGroupMembership      []string            `json:"requiredGroupMembership,omitempty"`
	KubectlRequestTimeoutSeconds int                 `json:"kubectlRequestTimeoutSeconds,omitempty"`
	// Kinds is an allow list and OmitKinds a deny list, as kind or kind.group.
	Kinds     []string `json:"kinds,omitempty"`
	OmitKinds []string `json:"omitKinds,omitempty"`
	// OnlySpinnakerManaged hides from Deck what Spinnaker did not deploy.
	OnlySpinnakerManaged       bool         `json:"onlySpinnakerManaged,omitempty"`
	RawResourcesEndpointConfig RawResources `json:"rawResourcesEndpointConfig,omitzero"`
	// CacheThreads is only echoed by /credentials, where 0 stands for 1.
	CacheThreads int `json:"cacheThreads,omitempty"`
	// RefuseImageTags lists the kinds of tag, hash and floating, that may not be
	// deployed to this account.
	RefuseImageTags []string `json:"refuseImageTags,omitempty"`
	// Labels let a command choose accounts with a selector, such as env=prod.
	Labels map[string]string `json:"labels,omitempty"`
	// Deploy holds the defaults of the options that a deploy leaves out.
	Deploy apiv1.DeployOptions `json:"deploy,omitzero"`
	// DangerouslyShowSecretValues puts a Secret's values into a live manifest read,
	// for callers with WRITE. Only the operator's files can set it.
	DangerouslyShowSecretValues bool `json:"dangerouslyShowSecretValues,omitempty"`
}

// RawResources picks the kinds of Deck's raw resources view by regular
// expression. At most one of the lists is set. As in Spinnaker, KindExpressions
// hides nothing.
type RawResources struct {
	KindExpressions     []string `json:"kindExpressions,omitempty"`
	OmitKindExpressions []string `json:"omitKindExpressions,omitempty"`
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
			Defaults:   DefaultsSpinnaker,
			Arcade:     Arcade{URL: "http://localhost:1982"},
			Accounts:   Accounts{ReloadEvery: Duration(5 * time.Second), RefetchEvery: Duration(5 * time.Minute)},
			Cache:      Cache{IdleAfter: Duration(30 * time.Minute), HeldBytes: 64 * mib},
			Index:      Index{Retention: Duration(90 * 24 * time.Hour)},
			Log:        Log{Level: "info", Format: "json"},
			Versioning: Versioning{Reuse: true},
			Apply:      Apply{FieldValidation: "Strict"},
			Tasks: Tasks{
				Lease:             Duration(15 * time.Second),
				Timeout:           Duration(30 * time.Minute),
				Retention:         Duration(7 * 24 * time.Hour),
				Drain:             Duration(20 * time.Second),
				Workers:           128,
				WorkersPerAccount: 16,
			},
			Revisions: Revisions{Retention: Duration(400 * 24 * time.Hour), Keep: 10},
			Clusters:  Clusters{RequestTimeout: Duration(30 * time.Second), RetryFor: Duration(30 * time.Second)},
			Limits: Limits{
				RequestBytes: 64 * mib, InFlightBytes: 128 * mib, Objects: 5000, Nesting: 200,
				DecodedBytes: 192 * mib, Plans: 16, ExecPlugins: 8,
				RunningBytes: 64 * mib, WaitingTasks: 1000, HeldPolls: 256, OrcaHolds: 8, ArtifactBytes: 512 * mib,
			},
		},
	}
	c.Services.Fiat = Fiat{ConnectTimeoutMs: 5000, ReadTimeoutMs: 10000}
	c.Services.Fiat.Cache.ExpiresAfterWriteSeconds = 20
	c.Services.Fiat.Cache.MaxEntries = 1000
	c.Services.Front50.BaseURL = "http://localhost:8080"
	c.Account.Storage.Enabled = true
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
