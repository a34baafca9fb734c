package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/ownership"
)

// Write is a change that has been decided and not yet sent.
//
// It takes effect only while the object is the one that it was decided on, with
// the same content and last writer, however late it arrives. A change of status,
// or of another writer's metadata, neither stops it nor is undone by it.
type Write struct {
	Target Target
	// Repair says that the manifest is the one that was last applied. The write
	// undoes drift, or differs from the object only until the server normalises it.
	Repair bool

	// live is nil for a create. Wanted is the object as the write is to leave it.
	live, wanted *manifest.Object
	// given is the manifest, for an apply or a create.
	given *manifest.Object
	notes map[string]string
	opts  WriteOptions
	// guarded are the paths that the write depends on, besides the usual ones.
	guarded [][]string
	how     sendFunc
	// serverSide is set for a server-side apply.
	serverSide *serverSideApply
}

type sendFunc func(s sender, ctx context.Context) (*manifest.Object, error)

// WriteOptions shape one write.
type WriteOptions struct {
	// Manager is the field manager.
	Manager string
	// Subresource is "", "scale" or "status".
	Subresource string
	dryRun      bool
	force       bool
	mask        func(text string) string
}

// Note also sets an annotation, outside the last-applied record. A write to a
// subresource ignores it.
func (w *Write) Note(key, value string) {
	if w.opts.Subresource != "" {
		return
	}
	if w.notes == nil {
		w.notes = map[string]string{}
	}
	w.notes[key] = value
}

// Result returns the object as an Edit or a Patch is expected to leave it,
// without notes. It must not be changed.
func (w *Write) Result() *manifest.Object { return w.wanted }

// noted returns a copy of obj with the write's notes.
func (w *Write) noted(obj *manifest.Object) *manifest.Object {
	obj = withOwnMetadata(obj)
	for key, value := range w.notes {
		manifest.Annotate(obj, key, value)
	}
	return obj
}

// Send makes the write, and returns the object. It repeats no call that may have
// had an effect. If the object has changed in a way that matters, the error is an
// ErrChanged, which Retry retries.
func (c *Client) Send(ctx context.Context, w *Write) (*manifest.Object, error) {
	return c.sendWrite(ctx, w, false)
}

// Rehearse is Send as a dry run.
func (c *Client) Rehearse(ctx context.Context, w *Write) (*manifest.Object, error) {
	return c.sendWrite(ctx, w, true)
}

// sender sends one Write, for real or as a dry run.
type sender struct {
	*Write
	client *Client
	opts   WriteOptions
}

func (c *Client) sendWrite(ctx context.Context, w *Write, dryRun bool) (*manifest.Object, error) {
	s := sender{w, c, w.opts}
	s.opts.dryRun = dryRun
	s.opts.mask = maskFor(w.Target, w.live, w.wanted, w.given)
	written, err := w.how(s, ctx)
	if w.given == nil || w.live == nil {
		return written, err
	}
	switch {
	case absent(err):
		// A second look will create it.
		return nil, c.changedError("apply", w.Target)
	case len(failureOf(err).conflicts) > 0 && w.serverSide != nil:
		// The server looks for other managers before it looks at the resourceVersion.
		if _, changed := s.reread(ctx, "apply", nil); changed != nil {
			return nil, changed
		}
		return nil, s.explainConflicts(err)
	case failureOf(err).immutable:
		return nil, fmt.Errorf("%w; %s", err, immutableAdvice(w.Target))
	}
	return written, err
}

// preconditionFailed reports whether err may mean that the object was not as expected.
func preconditionFailed(err error) bool {
	return errors.Is(err, ErrChanged) || failureOf(err).stepFailed
}

// write sends one body, and returns the object that the cluster answers with.
func (c *Client) write(
	ctx context.Context, method, action string, t Target, contentType string, body []byte, opts WriteOptions,
) (*manifest.Object, error) {
	at := t
	if method == http.MethodPost {
		at.Name = ""
	}
	url := c.url(at, opts.Subresource).Param("fieldManager", opts.Manager).Param("fieldValidation", c.opts.FieldValidation)
	if opts.dryRun {
		url.Param("dryRun", metav1.DryRunAll)
	}
	if opts.force {
		url.Param("force", "true")
	}
	var written *manifest.Object
	err := c.send(ctx, action, call{
		method: method, url: url, target: t, subresource: opts.Subresource,
		contentType: contentType, body: body, mask: opts.mask, read: readObject(t, opts.Subresource, &written),
	})
	if opts.Subresource == "" {
		ownership.From(ctx).See(written)
	}
	return written, err
}
