package source

import (
	"context"
	"crypto/sha256"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/outbound"
	"github.com/clouddriver/clouddriver/internal/source/docker"
	"github.com/clouddriver/clouddriver/internal/textfile"
	"github.com/clouddriver/clouddriver/internal/yamlfile"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// maxIndexBytes is far below the limit on artifacts, because parsing YAML takes
// many times its size in memory.
const maxIndexBytes = 32 << 20

// maxIndexValues leaves room for the largest index, if it is as dense as Bitnami's.
const maxIndexValues = 3_000_000

// helmSource reads a classic chart repository.
type helmSource struct {
	settings config.HelmAccount
	indexURL *url.URL
	client   *outbound.Client
	// parsing is shared by all accounts, so that one index is parsed at a time.
	parsing chan struct{}
	last    atomic.Pointer[helmIndex]
}

// helmIndex is the part of index.yaml that finds a chart.
type helmIndex struct {
	Entries map[string][]chartVersion `yaml:"entries"`
	sum     [sha256.Size]byte
}

type chartVersion struct {
	Version string   `yaml:"version"`
	URLs    []string `yaml:"urls"`
}

func newHelmAccount(c config.HelmAccount, parsing chan struct{}) (account, error) {
	repository, err := parseAddress("repository", c.Repository)
	if err != nil {
		return account{}, err
	}
	if password, ok := repository.User.Password(); ok && c.Password == "" {
		c.Username, c.Password = repository.User.Username(), password
	}
	s := &helmSource{
		settings: c, indexURL: repository.JoinPath("index.yaml"),
		client: outbound.NewClient(outbound.Within()), parsing: parsing,
	}
	a := newAccount(c.Name, "helm", s.fetch, typeChart, typeIndex)
	a.names, a.versions = s.names, s.versions
	return a, nil
}

func (s *helmSource) fetch(ctx context.Context, a spinnaker.Artifact, _ string) (content, error) {
	if a.Type == typeIndex {
		return s.get(ctx, s.indexURL, nil)
	}
	versions, err := s.chart(ctx, a.Name)
	if err != nil {
		return content{}, err
	}
	chosen := slices.MaxFunc(versions, func(x, y chartVersion) int { return compareVersions(x.Version, y.Version) })
	if wanted := strings.TrimSpace(a.Version); wanted != "" {
		i := slices.IndexFunc(versions, func(v chartVersion) bool { return v.Version == wanted })
		if i < 0 {
			return content{}, fault.New(fault.Invalid, "the repository has no version %s of chart %s", wanted, a.Name)
		}
		chosen = versions[i]
	}

	// Further URLs are mirrors.
	err = fault.New(fault.Invalid, "the index gives no usable URL for %s %s", a.Name, chosen.Version)
	for _, location := range chosen.URLs {
		target, malformed := s.indexURL.Parse(location)
		if malformed != nil {
			continue
		}
		// Some servers call a .tgz gzip-encoded, and net/http would then unpack it.
		var chart content
		if chart, err = s.get(ctx, target, http.Header{"Accept-Encoding": {"identity"}}); err == nil {
			return chart, nil
		}
	}
	return content{}, err
}

// get keeps the password from other hosts: whoever can publish a chart can
// write any URL into the index.
func (s *helmSource) get(ctx context.Context, target *url.URL, header http.Header) (content, error) {
	r := outbound.Request{URL: target, Header: header}
	if c := s.settings; c.DangerouslyPassCredentials || outbound.SameOrigin(target, s.indexURL) {
		var err error
		if r.Secret, err = basicLogin(c.Username, c.Password, c.UsernamePasswordFile); err != nil {
			return content{}, err
		}
	}
	return download(ctx, s.client, r)
}

// index downloads the index every time, so that a chart can be deployed the
// moment it is published, but parses it only if it has changed.
func (s *helmSource) index(ctx context.Context) (*helmIndex, error) {
	body, err := s.get(ctx, s.indexURL, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	data, err := outbound.ReadAll(body, maxIndexBytes, "the repository's index")
	if err != nil {
		return nil, err
	}
	index := &helmIndex{sum: sha256.Sum256(data)}

	select {
	case s.parsing <- struct{}{}:
		defer func() { <-s.parsing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if last := s.last.Load(); last != nil && last.sum == index.sum {
		return last, nil
	}
	if err := index.parse(data); err != nil {
		return nil, fault.New(fault.Invalid, "%s is not a chart index: %.200s", outbound.Display(s.indexURL), err.Error())
	}
	s.last.Store(index)
	return index, nil
}

func (index *helmIndex) parse(data []byte) error {
	const name = "index.yaml"
	text, err := textfile.Decode(name, data)
	if err != nil {
		return err
	}
	// Whoever reads an index cannot mend it.
	limits := yamlfile.Limits{Values: maxIndexValues, Bytes: maxIndexBytes, Estimate: true, Lenient: true}
	tops, err := yamlfile.Parse(name, text, limits)
	if err != nil || len(tops) == 0 {
		return err
	}
	return tops[0].Decode(index)
}

// chart returns at least one version, in the order of the index.
func (s *helmSource) chart(ctx context.Context, name string) ([]chartVersion, error) {
	if name == "" {
		return nil, fault.New(fault.Invalid, "the chart has no name")
	}
	index, err := s.index(ctx)
	if err != nil {
		return nil, err
	}
	if len(index.Entries[name]) == 0 {
		return nil, fault.New(fault.Invalid, "the repository has no chart named %s", name)
	}
	return index.Entries[name], nil
}

func (s *helmSource) names(ctx context.Context) ([]string, error) {
	index, err := s.index(ctx)
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(index.Entries)), nil
}

func (s *helmSource) versions(ctx context.Context, name string) ([]string, error) {
	versions, err := s.chart(ctx, name)
	list := make([]string, len(versions))
	for i, v := range versions {
		list[i] = v.Version
	}
	return list, err
}

// newOCIAccount serves the charts of the registry account with that name.
func newOCIAccount(name string, registries *docker.Accounts) account {
	fetch := func(ctx context.Context, a spinnaker.Artifact, _ string) (content, error) {
		layer, size, err := registries.Chart(ctx, name, a.Name, a.Version)
		return content{layer, size}, err
	}
	a := newAccount(name, "helm-oci", fetch, typeOCIChart)
	a.names = func(ctx context.Context) ([]string, error) {
		return registries.Repositories(ctx, docker.Charts, name)
	}
	a.versions = func(ctx context.Context, chart string) ([]string, error) {
		return registries.Tags(ctx, docker.Charts, name, chart)
	}
	return a
}
