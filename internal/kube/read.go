package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
)

// read sends a GET, and again after a passing fault.
func (c *Client) read(ctx context.Context, action string, t Target, shape func(*rest.Request)) (body []byte, err error) {
	err = c.Retry(ctx, func() error {
		req := c.request(http.MethodGet, t)
		shape(req)
		body, err = c.send(ctx, http.MethodGet, action, t, req)
		return err
	})
	return body, err
}

func decode(t Target, body []byte) (*manifest.Object, error) {
	obj, err := manifest.Decode(body)
	if err != nil {
		return nil, fmt.Errorf("decode %s: %w", t, err)
	}
	return obj, nil
}

// Get returns the live object, or nil if there is none.
func (c *Client) Get(ctx context.Context, t Target) (*manifest.Object, error) {
	body, err := c.read(ctx, "get", t, func(*rest.Request) {})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return decode(t, body)
}

// Require is Get, except that a missing object is a fault.NotFound.
func (c *Client) Require(ctx context.Context, t Target) (*manifest.Object, error) {
	live, err := c.Get(ctx, t)
	if live == nil && err == nil {
		err = fault.New(fault.NotFound, "%s does not exist in account %s", t, c.opts.Account)
	}
	return live, err
}

// Selector narrows a list. The zero value selects everything.
type Selector struct{ Labels, Fields string }

func (s Selector) page(req *rest.Request, limit int, token string) {
	req.Param("limit", strconv.Itoa(limit))
	for name, value := range map[string]string{"labelSelector": s.Labels, "fieldSelector": s.Fields, "continue": token} {
		if value != "" {
			req.Param(name, value)
		}
	}
}

// Each visits the selected objects, holding one page of them at a time. An
// empty namespace means all.
func (c *Client) Each(ctx context.Context, r Resource, namespace string, sel Selector, visit func(*manifest.Object)) error {
	t := r.At(namespace, "")
	for token := ""; ; {
		body, err := c.read(ctx, "list", t, func(req *rest.Request) { sel.page(req, 500, token) })
		if err != nil {
			return err
		}
		list, err := decode(t, body)
		if err != nil {
			return err
		}
		items, _ := list.Object["items"].([]any)
		for _, item := range items {
			if content, ok := item.(map[string]any); ok {
				obj := &manifest.Object{Object: content}
				obj.SetGroupVersionKind(r.GroupVersionKind)
				visit(obj)
			}
		}
		if token = list.GetContinue(); token == "" {
			return nil
		}
	}
}

// Owned returns the objects of a built-in kind that a workload controls.
func (c *Client) Owned(ctx context.Context, owner *manifest.Object, kind manifest.Kind) (owned []*manifest.Object, err error) {
	matchLabels, _, _ := unstructured.NestedStringMap(owner.Object, "spec", "selector", "matchLabels")
	selector, err := labels.ValidatedSelectorFromSet(matchLabels)
	if err != nil {
		return nil, fault.New(fault.Invalid, "the selector of %s: %w", manifest.RefOf(owner), err)
	}
	err = c.Each(ctx, Builtin(kind), owner.GetNamespace(), Selector{Labels: selector.String()}, func(obj *manifest.Object) {
		if metav1.IsControlledBy(obj, owner) {
			owned = append(owned, obj)
		}
	})
	return owned, err
}

// Names returns the names of the selected objects. It asks for a table, since
// even a metadata-only list would carry every object's content in its
// last-applied annotation. With cached, the server answers from its watch cache
// as it stands, which may be a little behind.
func (c *Client) Names(ctx context.Context, r Resource, namespace string, sel Selector, cached bool) ([]string, error) {
	t := r.At(namespace, "")
	var names []string
	for token := ""; ; {
		body, err := c.read(ctx, "list", t, func(req *rest.Request) {
			// The cache ignores the limit, but a server that has none does not.
			if sel.page(req, 10000, token); cached && token == "" {
				req.Param("resourceVersion", "0")
			}
			req.SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io").Param("includeObject", "None")
		})
		if err != nil {
			return nil, err
		}
		var table struct {
			Metadata struct{ Continue string }
			// The first cell is the name, and the others are not decoded.
			Rows []struct{ Cells [1]any }
		}
		if err := json.Unmarshal(body, &table); err != nil {
			return nil, fmt.Errorf("decode %s: %w", t, err)
		}
		for _, row := range table.Rows {
			if name, ok := row.Cells[0].(string); ok {
				names = append(names, name)
			}
		}
		if token = table.Metadata.Continue; token == "" {
			return names, nil
		}
	}
}

// WaitGone waits until the object with that UID no longer exists.
func (c *Client) WaitGone(ctx context.Context, t Target, uid types.UID) error {
	err := poll(ctx, func() (bool, error) {
		live, err := c.Get(ctx, t)
		return live == nil || live.GetUID() != uid, err
	})
	if err != nil {
		return fmt.Errorf("wait for %s to go: %w", t, err)
	}
	return nil
}

// Log returns a container's log, or its first 64 MiB.
func (c *Client) Log(ctx context.Context, pod Target, container string) ([]byte, error) {
	const limit = 64 << 20
	return c.read(ctx, "read the log of", pod, func(req *rest.Request) {
		req.SubResource("log").SetHeader("Accept", "*/*").Param("container", container).Param("limitBytes", strconv.Itoa(limit))
	})
}
