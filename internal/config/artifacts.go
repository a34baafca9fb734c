package config

// Artifacts holds Spinnaker's artifact accounts, by the kind of source.
type Artifacts struct {
	HTTP      ArtifactProvider[FileAccount] `json:"http"`
	GitHub    ArtifactProvider[FileAccount] `json:"github"`
	GitLab    ArtifactProvider[FileAccount] `json:"gitlab"`
	Bitbucket ArtifactProvider[FileAccount] `json:"bitbucket"`
	GitRepo   GitRepo                       `json:"gitRepo"`
	Helm      ArtifactProvider[HelmAccount] `json:"helm"`
	S3        ArtifactProvider[S3Account]   `json:"s3"`
	GCS       ArtifactProvider[GCSAccount]  `json:"gcs"`
}

// ArtifactProvider holds the accounts of one kind, which are unused unless it
// is enabled.
type ArtifactProvider[A any] struct {
	Enabled  bool `json:"enabled"`
	Accounts []A  `json:"accounts,omitempty"`
}

// FileAccount reads single files from a web server, GitHub, GitLab or
// Bitbucket. A file beats the inline value and is read on each use; a token
// beats a password.
type FileAccount struct {
	Name     string `json:"name"`
	Username string `json:"username,omitempty"`
	Password string `json:"password,omitempty" secret:"true"`
	// UsernamePasswordFile holds "user:password".
	UsernamePasswordFile string          `json:"usernamePasswordFile,omitempty"`
	Token                string          `json:"token,omitempty" secret:"true"`
	TokenFile            string          `json:"tokenFile,omitempty"`
	URLRestrictions      URLRestrictions `json:"urlRestrictions,omitzero"`

	// The rest is for GitHub alone.
	GitHubApp GitHubApp `json:"githubApp,omitzero"`
	// UseContentAPI asks for the raw file in one request instead of two.
	UseContentAPI bool `json:"useContentAPI,omitempty"`
	// GitHubAPIVersion defaults to v3.
	GitHubAPIVersion string `json:"githubAPIVersion,omitempty"`
}

// GitHubApp signs in as an installation of a GitHub App. It is in use when
// AppID is set, and then beats the account's other credentials.
type GitHubApp struct {
	AppID             string `json:"appId,omitempty"`
	AppPrivateKeyPath string `json:"appPrivateKeyPath,omitempty"`
	// AppInstallationID, when empty, is looked up from each repository.
	AppInstallationID string `json:"appInstallationId,omitempty"`
	// APIBaseURL defaults to https://api.github.com.
	APIBaseURL string `json:"apiBaseUrl,omitempty"`
	// AllowedOrganizations limits the installations that may be looked up.
	AllowedOrganizations []string `json:"allowedOrganizations,omitempty"`
}

// URLRestrictions says which addresses a pipeline may make an account call.
type URLRestrictions struct {
	// AllowedSchemes defaults to http and https.
	AllowedSchemes []string `json:"allowedSchemes,omitempty"`
	// AllowedHostnamesRegex defaults to any name with a dot in it.
	AllowedHostnamesRegex string `json:"allowedHostnamesRegex,omitempty"`
	// AllowedDomains are patterns; when there are any, the host must match one.
	AllowedDomains []string `json:"allowedDomains,omitempty"`
	// ExcludedDomains are refused suffixes. Nil means spinnaker, local,
	// localdomain and internal; an empty list means none.
	ExcludedDomains []string `json:"excludedDomains,omitzero"`
	// ExcludedDomainsFromEnvironment names variables that hold more suffixes.
	ExcludedDomainsFromEnvironment []string `json:"excludedDomainsFromEnvironment,omitempty"`
	ExtraExcludedPatterns          []string `json:"extraExcludedPatterns,omitempty"`
	// The three switches default to true.
	RejectLocalhost   *bool `json:"rejectLocalhost,omitempty"`
	RejectLinkLocal   *bool `json:"rejectLinkLocal,omitempty"`
	RejectVerbatimIPs *bool `json:"rejectVerbatimIps,omitempty"`
	// RejectedIPs are addresses or CIDR ranges.
	RejectedIPs []string `json:"rejectedIps,omitempty"`
}

// GitRepo holds the accounts that read whole Git repositories.
type GitRepo struct {
	Enabled  bool         `json:"enabled"`
	Accounts []GitAccount `json:"accounts,omitempty"`
	// ValidGitURLRegex, when set, must match the whole of a clone URL.
	ValidGitURLRegex string `json:"validGitUrlRegex,omitempty"`
}

// GitAccount uses the first that it has of: a GitHub App, a user with a
// password, a token, an SSH key.
type GitAccount struct {
	Name      string    `json:"name"`
	Username  string    `json:"username,omitempty"`
	Password  string    `json:"password,omitempty" secret:"true"`
	Token     string    `json:"token,omitempty" secret:"true"`
	TokenFile string    `json:"tokenFile,omitempty"`
	GitHubApp GitHubApp `json:"githubApp,omitzero"`

	SSHPrivateKeyFilePath      string `json:"sshPrivateKeyFilePath,omitempty"`
	SSHPrivateKeyPassphrase    string `json:"sshPrivateKeyPassphrase,omitempty" secret:"true"`
	SSHPrivateKeyPassphraseCmd string `json:"sshPrivateKeyPassphraseCmd,omitempty" secret:"true"`
	SSHKnownHostsFilePath      string `json:"sshKnownHostsFilePath,omitempty"`
	SSHTrustUnknownHosts       bool   `json:"sshTrustUnknownHosts,omitempty"`

	// AllowedHosts admits each host and its subdomains. Empty admits all.
	AllowedHosts []string `json:"allowedHosts,omitempty"`
}

// HelmAccount reads one classic chart repository.
type HelmAccount struct {
	Name                 string `json:"name"`
	Repository           string `json:"repository"`
	Username             string `json:"username,omitempty"`
	Password             string `json:"password,omitempty" secret:"true"`
	UsernamePasswordFile string `json:"usernamePasswordFile,omitempty"`
	// DangerouslyPassCredentials sends the password to whichever host the
	// repository's index names, as Spinnaker's Clouddriver always does.
	DangerouslyPassCredentials bool `json:"dangerouslyPassCredentials,omitempty"`
}

// S3Account uses the AWS SDK's default credentials unless it has both keys.
type S3Account struct {
	Name   string `json:"name"`
	Region string `json:"region,omitempty"`
	// APIEndpoint names an S3-compatible server, whose region is APIRegion.
	APIEndpoint        string `json:"apiEndpoint,omitempty"`
	APIRegion          string `json:"apiRegion,omitempty"`
	AWSAccessKeyID     string `json:"awsAccessKeyId,omitempty"`
	AWSSecretAccessKey string `json:"awsSecretAccessKey,omitempty" secret:"true"`
}

// GCSAccount uses Google's default credentials unless it has a key file.
type GCSAccount struct {
	Name     string `json:"name"`
	JSONPath string `json:"jsonPath,omitempty"`
	// APIEndpoint defaults to https://storage.googleapis.com.
	APIEndpoint string `json:"apiEndpoint,omitempty"`
}

// Jenkins holds the servers whose build artifacts can be fetched.
type Jenkins struct {
	Enabled bool            `json:"enabled"`
	Masters []JenkinsMaster `json:"masters,omitempty"`
}

// JenkinsMaster is one Jenkins server, and an artifact account of that name.
type JenkinsMaster struct {
	Name     string `json:"name"`
	Address  string `json:"address"`
	Username string `json:"username,omitempty"`
	Password string `json:"password,omitempty" secret:"true"`
}

// DockerRegistry holds the registries whose tags Deck lists and Igor watches.
type DockerRegistry struct {
	Enabled  bool              `json:"enabled"`
	Accounts []RegistryAccount `json:"accounts,omitempty"`
}

// RegistryAccount is one login to one registry. It doubles as a helm/image
// artifact account.
type RegistryAccount struct {
	Name string `json:"name"`
	// Address is a URL, or a bare host that is reached over HTTPS.
	Address string `json:"address"`
	// Environment and AccountType are labels; each defaults to Name.
	Environment             string              `json:"environment,omitempty"`
	AccountType             string              `json:"accountType,omitempty"`
	Permissions             map[string][]string `json:"permissions,omitempty"`
	RequiredGroupMembership []string            `json:"requiredGroupMembership,omitempty"`

	Username         string `json:"username,omitempty"`
	Password         string `json:"password,omitempty" secret:"true"`
	PasswordFile     string `json:"passwordFile,omitempty"`
	PasswordCommand  string `json:"passwordCommand,omitempty" secret:"true"`
	DockerconfigFile string `json:"dockerconfigFile,omitempty"`
	Email            string `json:"email,omitempty"`
	// InsecureRegistry accepts any TLS certificate.
	InsecureRegistry bool `json:"insecureRegistry,omitempty"`

	// Repositories, when empty, come from CatalogFile, or else from the
	// registry's own catalog narrowed by RepositoriesRegex.
	Repositories        []string `json:"repositories,omitempty"`
	RepositoriesRegex   string   `json:"repositoriesRegex,omitempty"`
	CatalogFile         string   `json:"catalogFile,omitempty"`
	Skip                []string `json:"skip,omitempty"`
	HelmOCIRepositories []string `json:"helmOciRepositories,omitempty"`
	TrackDigests        bool     `json:"trackDigests,omitempty"`
	InspectDigests      bool     `json:"inspectDigests,omitempty"`
	SortTagsByDate      bool     `json:"sortTagsByDate,omitempty"`

	// CacheThreads is how many repositories are listed at once; 1 by default.
	CacheThreads int `json:"cacheThreads,omitempty"`
	// CacheIntervalSeconds defaults to 30.
	CacheIntervalSeconds int `json:"cacheIntervalSeconds,omitempty"`
	// ClientTimeoutMillis bounds one listing request; 60000 by default.
	ClientTimeoutMillis int `json:"clientTimeoutMillis,omitempty"`
	// PaginateSize defaults to 100.
	PaginateSize int `json:"paginateSize,omitempty"`
}
