package docker

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"oras.land/oras-go/v2/errdef"
	oras "oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/outbound"
)

// maxPageBytes is generous because Google's registries ignore the page size and
// describe every manifest along with the tags.
const maxPageBytes = 64 << 20

// client speaks the distribution protocol with one registry. oras-go answers
// its Basic and Bearer challenges and follows its Link headers.
type client struct {
	host string
	// base is the path that comes before /v2, if the address has one.
	base      string
	plainHTTP bool
	pageSize  int
	transport *http.Transport
	// lists has a deadline on each request. Downloads have their caller's.
	lists, downloads remote.Client
}

func newClient(c config.RegistryAccount, address *url.URL) *client {
	timeout := time.Duration(c.ClientTimeoutMillis) * time.Millisecond
	transport := outbound.NewTransport()
	transport.ResponseHeaderTimeout = timeout
	if c.InsecureRegistry {
		transport.TLSClientConfig = &tls.Config{InsecureSkipVerify: true} //nolint:gosec // The operator asked for it.
	}
	retrying := &retryTransport{next: transport}
	// A protocol's version is no part of the address, though Docker's own files write one.
	base := strings.TrimRight(address.Path, "/")
	base = strings.TrimSuffix(strings.TrimSuffix(base, "/v1"), "/v2")
	signedIn := &login{settings: c, host: address.Host, tokens: auth.NewCache()}
	return &client{
		host: address.Host, base: base, plainHTTP: address.Scheme == "http", pageSize: c.PaginateSize, transport: transport,
		lists:     &sender{&http.Client{Transport: retrying, Timeout: timeout}, signedIn, base},
		downloads: &sender{&http.Client{Transport: retrying}, signedIn, base},
	}
}

// registry is what comes before a repository in the name of an image.
func (c *client) registry() string { return c.host + c.base }

func checkRepository(name string) error {
	if (oras.Reference{Repository: name}).ValidateRepository() != nil {
		return fault.New(fault.Invalid, "%q is not the name of a repository", name)
	}
	return nil
}

// open checks the name, since it becomes part of a URL's path.
func (c *client) open(name string, via remote.Client) (*remote.Repository, error) {
	return &remote.Repository{
		Client: via, PlainHTTP: c.plainHTTP, Reference: oras.Reference{Registry: c.host, Repository: name},
		MaxMetadataBytes: maxPageBytes,
	}, checkRepository(name)
}

func (c *client) catalog(ctx context.Context) ([]string, error) {
	r := c.root()
	var p pages
	err := p.gather(c.pageSize, func(last string, pageSize int) error {
		r.RepositoryListPageSize = pageSize
		return r.Repositories(ctx, last, p.add)
	})
	if err != nil {
		return nil, classify(err)
	}
	return p.sorted(), nil
}

func (c *client) root() *remote.Registry {
	r := &remote.Registry{}
	r.Client, r.PlainHTTP, r.MaxMetadataBytes = c.lists, c.plainHTTP, maxPageBytes
	r.Reference.Registry = c.host
	return r
}

// checkBase fails if the address has a path at which no registry answers, since
// every repository would then seem to be empty.
func (c *client) checkBase(ctx context.Context) error {
	if c.base != "" && fault.Is(classify(c.root().Ping(ctx)), fault.NotFound) {
		return fault.New(fault.Invalid,
			"no registry answers at %s/v2/; if %s is a part of the repositories' names, take it out of the address",
			c.registry(), c.base)
	}
	return nil
}

// tags returns a repository's tags in lexical order.
func (c *client) tags(ctx context.Context, name string) ([]string, error) {
	r, err := c.open(name, c.lists)
	if err != nil {
		return nil, err
	}
	var p pages
	err = classify(p.gather(c.pageSize, func(last string, pageSize int) error {
		r.TagListPageSize = pageSize
		return r.Tags(ctx, last, p.add)
	}))
	switch {
	case err == nil:
		return p.sorted(), nil
	case !fault.Is(err, fault.NotFound):
		return nil, err
	case p.count == 0:
		// A repository comes into being with its first push.
		return nil, c.checkBase(ctx)
	}
	return nil, fault.New(fault.Unavailable, "the listing broke off: %w", err)
}

// digest asks with HEAD, which registries do not count as a pull.
func (c *client) digest(ctx context.Context, name, tag string) (string, error) {
	r, err := c.open(name, c.lists)
	if err != nil {
		return "", err
	}
	manifest, err := r.Resolve(ctx, tag)
	if err != nil && fault.CodeOf(err) == fault.Internal && isMalformed(err) {
		// Older registries leave the digest or the length out of that answer.
		_, digest, err := readManifest(ctx, r, tag)
		return digest, err
	}
	return manifest.Digest.String(), classify(err)
}

// isMalformed reports whether the registry answered with a success that oras-go
// could not use.
func isMalformed(err error) bool {
	_, refused := errors.AsType[*errcode.ErrorResponse](err)
	_, unanswered := errors.AsType[*url.Error](err)
	return !refused && !unanswered && !errors.Is(err, errdef.ErrNotFound)
}

// classify gives an error of oras-go a code, and drops the queries of the URLs
// in it: a blob's redirect is signed.
func classify(err error) error {
	if refused, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		reasons := []string{http.StatusText(refused.StatusCode)}
		for _, e := range refused.Errors {
			reasons = append(reasons, e.Code)
		}
		return fault.New(outbound.CodeOf(refused.StatusCode), "%s answered %d %s",
			outbound.Display(refused.URL), refused.StatusCode, strings.Join(reasons, ", "))
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errdef.ErrNotFound):
		return fault.Wrap(fault.NotFound, err)
	case errors.Is(err, errdef.ErrInvalidReference):
		return fault.Wrap(fault.Invalid, err)
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return fault.New(fault.Forbidden, "the registry wants a password, and the account has none")
	}
	return outbound.Unreachable(err)
}
