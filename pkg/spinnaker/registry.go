package spinnaker

// RegistryCredentials describe a Docker registry account. They hold nothing
// secret, and no command.
type RegistryCredentials struct {
	Credentials
	// RegistrySettings is nil in the short form.
	*RegistrySettings
}

// RegistrySettings is what the expanded form of a registry account adds.
type RegistrySettings struct {
	Address string `json:"address"`
	// Registry is the host, and port if any, that image names start with.
	Registry             string   `json:"registry"`
	Repositories         []string `json:"repositories"`
	RepositoriesRegex    string   `json:"repositoriesRegex,omitempty"`
	Skip                 []string `json:"skip"`
	HelmOCIRepositories  []string `json:"helmOciRepositories"`
	TrackDigests         bool     `json:"trackDigests"`
	InspectDigests       bool     `json:"inspectDigests"`
	SortTagsByDate       bool     `json:"sortTagsByDate"`
	InsecureRegistry     bool     `json:"insecureRegistry"`
	CacheIntervalSeconds int      `json:"cacheIntervalSeconds"`
	ClientTimeoutMillis  int      `json:"clientTimeoutMillis"`
	PaginateSize         int      `json:"paginateSize"`
}

// TaggedImage is one tag of an image or of an OCI chart.
type TaggedImage struct {
	Account    string `json:"account"`
	Registry   string `json:"registry"`
	Repository string `json:"repository"`
	Tag        string `json:"tag"`
	// Digest is set only by an account that tracks or inspects digests.
	Digest   string   `json:"digest,omitempty"`
	Artifact Artifact `json:"artifact"`

	// These come from the image's labels, when details are asked for.
	CommitID    string `json:"commitId,omitempty"`
	BuildNumber string `json:"buildNumber,omitempty"`
	Branch      string `json:"branch,omitempty"`
}
