package kube

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/poll"
)

// How long the list of served kinds is believed. A kind that is missing from
// it is always asked for again, so this delays only removals.
const discoveryLife = time.Minute

// served caches what the cluster serves. Common kinds never need it.
type served struct {
	mu      sync.Mutex
	current *snapshot
}

type snapshot struct {
	asked time.Time
	// resources holds each group's preferred version before its others.
	resources []servedResource
	// paths holds every resource and subresource, as in "apps/v1/deployments/scale".
	paths   map[string]bool
	unknown []UnknownGroup
}

// UnknownGroup is an API group whose kinds could not be found out.
type UnknownGroup struct {
	Name string
	// Aggregated means that the API server itself said that the group's extension
	// server is down. Otherwise our request for the group failed.
	Aggregated bool
}

type servedResource struct {
	Resource
	listable bool
}

// cached returns the last snapshot if it was asked for after notBefore, or nil.
func (s *served) cached(notBefore time.Time) *snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil && s.current.asked.After(notBefore) {
		return s.current
	}
	return nil
}

func (s *served) store(snap *snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil || snap.asked.After(s.current.asked) {
		s.current = snap
	}
}

// discover returns a snapshot that was asked for after notBefore.
func (c *Client) discover(ctx context.Context, notBefore time.Time) (snap *snapshot, err error) {
	err = c.Retry(ctx, func() (err error) {
		snap = c.served.cached(notBefore)
		if snap == nil {
			snap, err = c.fetchSnapshot(ctx)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("ask account %s which kinds it serves: %w", c.opts.Account, err)
	}
	return snap, nil
}

// notServed reports whether the cluster says, now, that it has no such resource.
func (c *Client) notServed(ctx context.Context, r Resource, subresource string) bool {
	if api, ok := r.Wire().API(); ok && Resource(api) == r && subresource == "" {
		return false
	}
	snap, err := c.fetchSnapshot(ctx)
	return err == nil && !snap.isUnknown(r.Group) && !snap.paths[path.Join(r.GroupVersion().String(), r.Resource, subresource)]
}

// isUnknown reports whether the group may have kinds that the snapshot lacks.
func (s *snapshot) isUnknown(group string) bool {
	return slices.ContainsFunc(s.unknown, func(g UnknownGroup) bool { return g.Name == group })
}

func (c *Client) groupNotAnswering(group string) error {
	return fault.New(fault.Unavailable, "the API group %s of account %s is not answering",
		cmp.Or(group, "core"), c.opts.Account)
}

func (s *snapshot) find(match func(Resource) bool) (Resource, bool) {
	for _, r := range s.resources {
		if match(r.Resource) {
			return r.Resource, true
		}
	}
	return Resource{}, false
}

// lookUp searches the cache, then a fresh snapshot, and returns the last one.
func (c *Client) lookUp(ctx context.Context, match func(Resource) bool) (Resource, *snapshot, error) {
	var snap *snapshot
	now := time.Now()
	for _, notBefore := range []time.Time{now.Add(-discoveryLife), now} {
		var err error
		if snap, err = c.discover(ctx, notBefore); err != nil {
			return Resource{}, nil, err
		}
		if r, ok := snap.find(match); ok {
			return r, snap, nil
		}
	}
	return Resource{}, snap, nil
}

// Resolve returns the resource for a manifest's apiVersion and kind. If the
// cluster does not serve it, the error is fault.NotFound and names the version
// that it serves in its place.
func (c *Client) Resolve(ctx context.Context, gvk schema.GroupVersionKind) (Resource, error) {
	kind := manifest.KindOf(gvk.GroupKind())
	if api, ok := kind.API(); ok && api.GroupVersionKind == gvk {
		return Resource(api), nil
	}
	r, snap, err := c.lookUp(ctx, func(r Resource) bool { return r.GroupVersionKind == gvk })
	if err != nil || !r.Empty() {
		return r, err
	}
	if snap.isUnknown(gvk.Group) {
		return r, c.groupNotAnswering(gvk.Group)
	}
	advice := "check the spelling, or deploy its CustomResourceDefinition first"
	if other, ok := snap.find(func(r Resource) bool { return r.Wire().Is(kind) }); ok {
		advice = fmt.Sprintf("use kind %s of %s", other.Kind, other.GroupVersion())
	}
	return r, fault.New(fault.NotFound, "account %s does not serve kind %s of %s: %s",
		c.opts.Account, gvk.Kind, gvk.GroupVersion(), advice)
}

// ResolveKind returns the preferred resource for a kind as a user names it. A
// custom kind may be given without its group.
func (c *Client) ResolveKind(ctx context.Context, kind manifest.Kind) (Resource, error) {
	if api, ok := kind.API(); ok {
		return Resource(api), nil
	}
	r, snap, err := c.lookUp(ctx, func(r Resource) bool {
		return r.Wire().Is(kind) || strings.EqualFold(r.Kind, string(kind))
	})
	if err != nil || !r.Empty() {
		return r, err
	}
	_, group, hasGroup := strings.Cut(string(kind), ".")
	for _, unknown := range snap.unknown {
		// An extension server may be down for months, and must not hide every typo.
		if strings.EqualFold(unknown.Name, group) || !hasGroup && !unknown.Aggregated {
			return r, c.groupNotAnswering(unknown.Name)
		}
	}
	return r, fault.New(fault.NotFound, "account %s does not serve kind %s", c.opts.Account, kind)
}

// Locate addresses the object that ref names. With no namespace in ref, a
// namespaced object is looked for in the account's default one.
func (c *Client) Locate(ctx context.Context, ref manifest.Ref) (Target, error) {
	r, err := c.ResolveKind(ctx, ref.Kind)
	if ref.Namespace == "" {
		ref.Namespace = c.Namespace()
	}
	return r.At(ref.Namespace, ref.Name), err
}

// WaitServed waits until the kind of a new CustomResourceDefinition can be used.
func (c *Client) WaitServed(ctx context.Context, gvk schema.GroupVersionKind) error {
	giveUp := time.Now().Add(c.opts.RetryFor)
	return poll.Until(ctx, poll.Soon, func() (bool, error) {
		_, err := c.Resolve(ctx, gvk)
		if fault.Is(err, fault.NotFound) && time.Now().Before(giveUp) {
			return false, nil
		}
		return true, err
	})
}

// Stored returns one version of every kind whose objects the cluster keeps, as
// of now, and the groups that it could not find out about.
func (c *Client) Stored(ctx context.Context) (resources []Resource, unknown []UnknownGroup, err error) {
	snap, err := c.discover(ctx, time.Now())
	if err != nil {
		return nil, nil, err
	}
	return snap.stored(), snap.unknown, nil
}

// StoredOnce is Stored, except that it tries once and keeps nothing: a fleet's answers would add up.
func (c *Client) StoredOnce(ctx context.Context) (resources []Resource, unknown []UnknownGroup, err error) {
	snap, err := c.askServed(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("ask which kinds it serves: %w", err)
	}
	return snap.stored(), snap.unknown, nil
}

func (s *snapshot) stored() (resources []Resource) {
	seen := map[schema.GroupKind]bool{}
	for _, r := range s.resources {
		if r.listable && !seen[r.GroupKind()] {
			seen[r.GroupKind()] = true
			resources = append(resources, r.Resource)
		}
	}
	return resources
}
