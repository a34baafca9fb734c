package client

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// Manifest returns a live object with the verdict on it and its events. While
// it is unstable or failed, Warnings say what is wrong with its pods.
func (c *Client) Manifest(ctx context.Context, account string, object apiv1.Object) (spinnaker.Manifest, error) {
	return c.manifest(ctx, account, object, params("includeWarnings", "true"))
}

func (c *Client) manifest(
	ctx context.Context, account string, object apiv1.Object, query url.Values,
) (spinnaker.Manifest, error) {
	return get[spinnaker.Manifest](ctx, c,
		route("manifests", account, cmp.Or(object.Namespace, "_"), object.Kind+" "+object.Name), query)
}

// UnstableError holds the object that failed or, if the context ended first,
// those that were still unstable. It then wraps the context's error.
type UnstableError struct {
	// Manifests are as last read. Their Warnings have the pods' reasons.
	Manifests []spinnaker.Manifest
	stopped   error
}

func (e *UnstableError) Error() string {
	var parts []string
	for _, m := range e.Manifests {
		verdict := "is not stable: " + m.Status.Stable.Message
		if m.Status.Failed.State {
			verdict = "failed: " + m.Status.Failed.Message
		}
		parts = append(append(parts, fmt.Sprintf("%s in account %s %s", m.Name, m.Account, verdict)), m.Warnings...)
	}
	return strings.Join(parts, "; ")
}

func (e *UnstableError) Unwrap() error { return e.stopped }

// WaitStable returns once each object that a task wrote has been seen stable.
// It returns an *UnstableError as soon as one has failed, or when ctx ends, so
// give ctx a deadline. It is an error too if an object disappears, or if another
// has taken its name, as when the account has been pointed at another cluster.
//
// Observe may be nil. It is called with each object when it is first read, and
// whenever its status or its warnings change.
//
// As in Orca, an Argo Rollout counts as stable while its strategy pauses it.
// WaitRolledOut waits for its end.
func (c *Client) WaitStable(ctx context.Context, written *Result, observe func(spinnaker.Manifest)) error {
	return c.waitStable(ctx, written, observe, false)
}

// WaitRolledOut is WaitStable, except that an Argo Rollout is not stable until it
// has passed its last pause. It waits through a pause that ends by itself. Once
// all that is left waits to be promoted, it returns a *PausedError.
func (c *Client) WaitRolledOut(ctx context.Context, written *Result, observe func(spinnaker.Manifest)) error {
	return c.waitStable(ctx, written, observe, true)
}

func (c *Client) waitStable(ctx context.Context, written *Result, observe func(spinnaker.Manifest), pauses bool) error {
	pending := objectsOf(written.Output)
	uids := writtenUIDs{}
	uids.add(written.Output)
	last := map[apiv1.Object]spinnaker.Manifest{}
	query := params("includeEvents", "false", "includeWarnings", "true")
	stopped := func(err error) error {
		unstable := &UnstableError{stopped: ctx.Err()}
		for _, object := range pending {
			if m, read := last[object]; read && !m.Status.Stable.State {
				unstable.Manifests = append(unstable.Manifests, m)
			}
		}
		if ctx.Err() == nil || len(unstable.Manifests) == 0 {
			return fmt.Errorf("wait for stability in account %s: %w", written.Task.Account, err)
		}
		return unstable
	}
	backoff := poll.Backoff{First: 50 * time.Millisecond, Longest: 2 * time.Second}
	for {
		var still []apiv1.Object
		var held []spinnaker.Manifest
		for _, object := range pending {
			m, err := c.manifest(ctx, written.Task.Account, object, query)
			if err != nil {
				return stopped(explainAbsence(err))
			}
			if err := c.checkWritten(ctx, written.Task.ID, uids, m); err != nil {
				return stopped(err)
			}
			if at, paused := pauseOf(m); paused && pauses {
				m.Status.Stable = spinnaker.Condition{Message: at.text}
				if !at.timed {
					held = append(held, m)
				}
			}
			before, read := last[object]
			changed := !read || before.Status != m.Status || !slices.Equal(before.Warnings, m.Warnings)
			if changed && observe != nil {
				observe(m)
			}
			last[object] = m
			// A failed Job is stable too, so the order matters.
			if m.Status.Failed.State {
				return &UnstableError{Manifests: []spinnaker.Manifest{m}}
			}
			if !m.Status.Stable.State {
				still = append(still, object)
			}
		}
		pending = still
		if len(pending) == 0 {
			return nil
		}
		if len(held) == len(pending) {
			return &PausedError{Manifests: held}
		}
		if poll.Sleep(ctx, backoff.Next()) != nil {
			return stopped(ctx.Err())
		}
	}
}

func objectsOf(output spinnaker.Result) (objects []apiv1.Object) {
	names := output.ManifestNamesByNamespace
	if len(names) == 0 {
		// This is where runJob names its Job.
		names = output.DeployedNamesByLocation
	}
	for _, namespace := range slices.Sorted(maps.Keys(names)) {
		for _, fullName := range names[namespace] {
			kind, name, _ := strings.Cut(fullName, " ")
			objects = append(objects, apiv1.Object{Kind: kind, Namespace: namespace, Name: name})
		}
	}
	return objects
}
