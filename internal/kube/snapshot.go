package kube

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	apidiscovery "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/clouddriver/clouddriver/internal/safe"
)

// groupVersion is one version of an API group, as far as it has been found out.
type groupVersion struct {
	schema.GroupVersion
	// resources is nil until it is known.
	resources *metav1.APIResourceList
	// stale means that the API server says that its extension server is down.
	stale bool
}

// fetchSnapshot is askServed, and keeps the answer.
func (c *Client) fetchSnapshot(ctx context.Context) (*snapshot, error) {
	snap, err := c.askServed(ctx)
	if err == nil {
		c.served.store(snap)
	}
	return snap, err
}

// askServed asks the cluster what it serves, once. The discovery client of
// client-go will not do: it takes some failures for a group with no kinds.
func (c *Client) askServed(ctx context.Context) (*snapshot, error) {
	snap := &snapshot{asked: time.Now(), paths: map[string]bool{}}
	roots := make([][]*groupVersion, 2)
	err := safe.Each([]string{"/api", "/apis"}, Parallelism, func(i int, root string) error {
		return c.fetchDocument(ctx, root, discovery.AcceptV2+","+jsonType, func(body []byte) (err error) {
			roots[i], err = groupVersionsOf(body)
			return err
		})
	})
	if err != nil {
		return nil, err
	}

	versions := slices.Concat(roots...)
	unread := slices.DeleteFunc(slices.Clone(versions), func(v *groupVersion) bool { return v.resources != nil || v.stale })
	// A group that fails twice stays unknown, and does not hold up the others.
	_ = safe.Each(unread, Parallelism, func(_ int, v *groupVersion) error {
		if err := c.fetchResources(ctx, v); !failureOf(err).temporary {
			return err
		}
		return c.fetchResources(ctx, v)
	})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	for _, v := range versions {
		snap.add(v)
	}
	return snap, nil
}

func (c *Client) fetchDocument(ctx context.Context, at, accept string, parse func(body []byte) error) error {
	req := call{method: http.MethodGet, url: c.urls.Get().AbsPath(at), accept: accept, list: true}
	req.read = func(reply io.Reader) error {
		body, err := io.ReadAll(reply)
		if err != nil {
			return err
		}
		return parse(body)
	}
	return c.do(ctx, req)
}

var errNotDiscovery = errors.New("it is no list of API groups or kinds")

// groupVersionsOf reads /api or /apis, aggregated or not. Each group's preferred
// version comes before its others.
func groupVersionsOf(body []byte) (versions []*groupVersion, err error) {
	var root struct {
		Kind     string
		Items    []apidiscovery.APIGroupDiscovery
		Groups   []metav1.APIGroup
		Versions []string
	}
	kinds := []string{"APIGroupDiscoveryList", "APIGroupList", "APIVersions"}
	if json.Unmarshal(body, &root) != nil || !slices.Contains(kinds, root.Kind) {
		return nil, errNotDiscovery
	}
	_, resources, stale := discovery.SplitGroupsAndResources(apidiscovery.APIGroupDiscoveryList{Items: root.Items})
	add := func(group, version string) {
		gv := schema.GroupVersion{Group: group, Version: version}
		versions = append(versions, &groupVersion{gv, resources[gv], stale[gv] != nil})
	}
	for _, group := range root.Items {
		for _, version := range group.Versions {
			add(group.Name, version.Version)
		}
	}
	for _, group := range root.Groups {
		if group.PreferredVersion.Version != "" {
			add(group.Name, group.PreferredVersion.Version)
		}
		for _, version := range group.Versions {
			if version != group.PreferredVersion {
				add(group.Name, version.Version)
			}
		}
	}
	for _, version := range root.Versions {
		add("", version)
	}
	if len(versions) == 0 {
		// Every cluster has groups under both roots.
		return nil, errNotDiscovery
	}
	return versions, nil
}

func (c *Client) fetchResources(ctx context.Context, v *groupVersion) error {
	root := "/apis"
	if v.Group == "" {
		root = "/api"
	}
	return c.fetchDocument(ctx, path.Join(root, v.String()), jsonType, func(body []byte) error {
		var list metav1.APIResourceList
		if json.Unmarshal(body, &list) != nil || list.GroupVersion != v.String() {
			return errNotDiscovery
		}
		v.resources = &list
		return nil
	})
}

func (s *snapshot) add(v *groupVersion) {
	if v.resources == nil {
		if unknown := (UnknownGroup{v.Group, v.stale}); !slices.Contains(s.unknown, unknown) {
			s.unknown = append(s.unknown, unknown)
		}
		return
	}
	for _, r := range v.resources.APIResources {
		s.paths[path.Join(v.String(), r.Name)] = true
		if !strings.Contains(r.Name, "/") {
			resource := Resource{v.WithKind(r.Kind), r.Name, r.Namespaced}
			s.resources = append(s.resources, servedResource{resource, slices.Contains(r.Verbs, "watch")})
		}
	}
}
