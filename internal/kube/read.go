package kube

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"k8s.io/apimachinery/pkg/types"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/ownership"
	"github.com/clouddriver/clouddriver/internal/poll"
)

// usualObjectSize lets most answers be read in one piece.
const usualObjectSize = 8 << 10

// readObject reads an answer that must be the target or, of a subresource, have its name.
func readObject(t Target, subresource string, into **manifest.Object) func(io.Reader) error {
	return func(reply io.Reader) error {
		body := bytes.NewBuffer(make([]byte, 0, usualObjectSize))
		if _, err := body.ReadFrom(reply); err != nil {
			return err
		}
		obj, err := manifest.Decode(body.Bytes())
		if err != nil || t.Name != "" && obj.GetName() != t.Name || subresource == "" && obj.GetKind() != t.Resource.Kind {
			return fmt.Errorf("it is not that %s", t.Resource.Kind)
		}
		*into = obj
		return nil
	}
}

func (c *Client) getOnce(ctx context.Context, t Target) (live *manifest.Object, err error) {
	if t.Name == "" {
		return nil, fault.New(fault.Invalid, "get one of the %s: no name is given", t)
	}
	err = c.send(ctx, "get", call{method: http.MethodGet, url: c.url(t, ""), target: t, read: readObject(t, "", &live)})
	ownership.From(ctx).See(live)
	return live, err
}

// Get returns the live object, or nil if the cluster says that there is none.
func (c *Client) Get(ctx context.Context, t Target) (live *manifest.Object, err error) {
	err = c.Retry(ctx, func() (err error) {
		live, err = c.getOnce(ctx, t)
		return err
	})
	if absent(err) {
		return nil, nil
	}
	return live, err
}

// absent reports whether a call proved that its target does not exist.
func absent(err error) bool {
	return Status(err) == http.StatusNotFound && fault.Is(err, fault.NotFound)
}

// Require is Get, except that a missing object is a fault.NotFound.
func (c *Client) Require(ctx context.Context, t Target) (*manifest.Object, error) {
	live, err := c.Get(ctx, t)
	if live == nil && err == nil {
		err = fault.New(fault.NotFound, "%s does not exist in account %s", t, c.opts.Account)
	}
	return live, err
}

// WaitGone waits until the object with that UID no longer exists.
func (c *Client) WaitGone(ctx context.Context, t Target, uid types.UID) error {
	err := poll.Until(ctx, poll.Soon, func() (bool, error) {
		live, err := c.Get(ctx, t)
		return live == nil || live.GetUID() != uid, err
	})
	if err != nil {
		return fmt.Errorf("wait for %s to go: %w", t, err)
	}
	return nil
}

// Log returns a container's log, or its first 64 MiB.
func (c *Client) Log(ctx context.Context, pod Target, container string) (log []byte, err error) {
	const limit = 64 << 20
	url := c.url(pod, "log").Param("container", container).Param("limitBytes", strconv.Itoa(limit))
	err = c.Retry(ctx, func() error {
		return c.send(ctx, "read the log of", call{
			method: http.MethodGet, url: url, target: pod, accept: "*/*", read: readAll(&log),
		})
	})
	return log, err
}
