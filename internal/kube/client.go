// Package kube talks to one account's cluster.
//
// Reads retry temporary faults by themselves. Deciding a write (Apply, Edit,
// Patch) is pure. Client.Send makes it at most once, because only the caller can
// tell whether repeating one is safe: wrap the read and the write that depends on
// it in Client.Retry.
//
// An object is absent only when the API server itself says so. Whatever else
// answers in its place, with any status, gives an error.
package kube

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/clouddriver/clouddriver/internal/manifest"
)

// Parallelism bounds the calls that one task or request makes at a time.
const Parallelism = 8

// Options are a Client's settings. Every field but PodNamespace and Login is needed.
type Options struct {
	// Account names the cluster in errors.
	Account string
	// Namespace is where an object that names none goes.
	Namespace string
	// PodNamespace, if set, is where Java Clouddriver would send it instead.
	PodNamespace string
	// Login, if set, is equal for configs whose WrapTransport adds the same credentials.
	Login string
	// Timeout bounds one call, and RetryFor a run of retries.
	Timeout, RetryFor time.Duration
	// FieldValidation is Strict, Warn or Ignore.
	FieldValidation string
	// ReadOnly refuses every write but a dry run, before it is sent.
	ReadOnly bool
	// Observe is told of each call. The status is 0 if nothing answered.
	Observe func(method string, status int, took time.Duration)
}

// Client is safe for concurrent use. Making one contacts nothing.
type Client struct {
	opts   Options
	config *rest.Config
	http   *http.Client
	// urls only builds addresses. Calls go through http, since client-go takes a
	// gateway's answer for the API server's, and holds every reply whole.
	urls      *rest.RESTClient
	lists     slots
	served    served
	silence   silence
	fastReads fastReads
	identity  identity
	version   serverVersion
	greeting  greeting
	viewpoint func() any
}

// New returns a client for the cluster that config leads to.
func New(config *rest.Config, opts Options) (*Client, error) {
	config = rest.CopyConfig(config)
	// Workers bound the load, and the server says when it has had enough.
	config.QPS = -1
	config.UserAgent = "clouddriver"
	config.WarningHandlerWithContext = rest.NoWarnings{}

	c := &Client{opts: opts, config: config, lists: make(slots, listsPerAccount)}
	c.viewpoint = sync.OnceValue(c.findViewpoint)
	var err error
	if c.http, err = rest.HTTPClientFor(config); err != nil {
		return nil, err
	}
	if opts.ReadOnly {
		c.http = withoutWrites(c.http)
	}
	plain := dynamic.ConfigFor(config)
	plain.GroupVersion = nil
	if c.urls, err = rest.UnversionedRESTClientForConfigAndClient(plain, c.http); err != nil {
		return nil, err
	}
	return c, nil
}

// Namespace returns where an object that names no namespace goes.
func (c *Client) Namespace() string { return c.opts.Namespace }

// PodNamespace returns where Java Clouddriver sends such an object, or "" if that is no other place.
func (c *Client) PodNamespace() string { return c.opts.PodNamespace }

// Server returns the API server's address. Accounts with the same one share a
// cluster; accounts with different ones may.
func (c *Client) Server() string { return c.config.Host }

// Transport returns what every call goes through.
func (c *Client) Transport() *http.Client { return c.http }

// Resource is a kind as one cluster serves it.
type Resource manifest.API

// Builtin returns the resource of a kind that every cluster serves.
func Builtin(kind manifest.Kind) Resource {
	api, ok := kind.API()
	if !ok {
		panic(fmt.Sprintf("%s is not a built-in kind", kind))
	}
	return Resource(api)
}

// Wire returns Spinnaker's name for the kind.
func (r Resource) Wire() manifest.Kind { return manifest.KindOf(r.GroupKind()) }

// At addresses one object. A cluster-scoped kind ignores the namespace.
func (r Resource) At(namespace, name string) Target {
	if !r.Namespaced {
		namespace = ""
	}
	return Target{r, namespace, name}
}

// Target addresses one object or, with no Name, a collection.
type Target struct {
	Resource  Resource
	Namespace string
	Name      string
}

// Ref returns the target in Spinnaker's terms.
func (t Target) Ref() manifest.Ref {
	return manifest.Ref{Kind: t.Resource.Wire(), Namespace: t.Namespace, Name: t.Name}
}

// Named addresses the object of that name beside t.
func (t Target) Named(name string) Target { return Target{t.Resource, t.Namespace, name} }

func (t Target) String() string {
	switch {
	case t.Name != "":
		return t.Ref().String()
	case t.Namespace != "":
		return t.Resource.Resource + " in namespace " + t.Namespace
	}
	return t.Resource.Resource
}

type (
	guardKey    struct{}
	warningsKey struct{}
)

// WithGuard makes every write under ctx ask guard just before it is sent, and
// fail with guard's error.
func WithGuard(ctx context.Context, guard func() error) context.Context {
	return context.WithValue(ctx, guardKey{}, guard)
}

// WithWarnings passes on what the API server warns of under ctx.
func WithWarnings(ctx context.Context, warn func(message string)) context.Context {
	return context.WithValue(ctx, warningsKey{}, warn)
}
