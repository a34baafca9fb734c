package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/clouddriver/clouddriver/internal/manifest"
)

// Stream is a collection to be listed and then watched, for a copy that people look at.
// Its calls are tried once, and leave the budget for lists to tasks: bound them with a Gate.
type Stream struct {
	Resource Resource
	// Namespace is empty for all.
	Namespace string
	Selector  Selector
	// MetadataOnly spares the cluster the sending of anything else.
	MetadataOnly bool
}

func (s Stream) target() Target { return s.Resource.At(s.Namespace, "") }

// accept names the form of the answer. As is PartialObjectMetadata, or its list.
func (s Stream) accept(as string) string {
	if s.MetadataOnly {
		return "application/json;as=" + as + ";g=meta.k8s.io;v=v1," + jsonType
	}
	return jsonType
}

// Scan visits a stream's objects one at a time, and returns the version to watch from.
// Visit must not keep its object.
func (c *Client) Scan(ctx context.Context, s Stream, visit func(*manifest.Lazy)) (version string, err error) {
	const pageSize = 500
	for token := ""; ; {
		page, err := c.scanPage(ctx, s, pageSize, token, visit)
		token = page.Continue
		if err != nil || token == "" {
			return page.ResourceVersion, err
		}
	}
}

func (c *Client) scanPage(
	ctx context.Context, s Stream, size int, token string, visit func(*manifest.Lazy),
) (page metav1.ListMeta, err error) {
	req := call{
		method: http.MethodGet, url: c.pageURL(s.target(), s.Selector, size, token),
		target: s.target(), accept: s.accept("PartialObjectMetadataList"),
	}
	req.read = func(body io.Reader) error {
		decoder, hasItems := manifest.NewDecoder(body), false
		err := manifest.ReadMembers(decoder, func(name string) error {
			switch name {
			case "metadata":
				return jsonv2.UnmarshalDecode(decoder, &page)
			case "items":
				hasItems = true
				return s.readItems(decoder, visit)
			}
			return decoder.SkipValue()
		})
		if err != nil || !hasItems {
			return errNotAList
		}
		// Only a body that was read to its end leaves its connection fit for reuse.
		_, _ = io.Copy(io.Discard, body)
		return nil
	}
	if err = req.url.Error(); err == nil {
		err = c.do(ctx, req)
	}
	if err != nil {
		return page, fmt.Errorf("list %s: %w", s.target(), err)
	}
	return page, nil
}

func (s Stream) readItems(decoder *jsontext.Decoder, visit func(*manifest.Lazy)) error {
	first, err := decoder.ReadToken()
	if err != nil || first.Kind() == 'n' {
		return err
	}
	obj := &manifest.Lazy{}
	for decoder.PeekKind() != ']' {
		if obj.Read(decoder) != nil || obj.GetName() == "" {
			return errNotAList
		}
		obj.SetGroupVersionKind(s.Resource.GroupVersionKind)
		visit(obj)
		// Hundreds of these may be running, and a deploy should not queue behind them.
		runtime.Gosched()
	}
	_, err = decoder.ReadToken()
	return err
}

// ErrRestored says that a cluster has gone back to before a version that it once gave.
var ErrRestored = errors.New("the cluster has been restored to an earlier state")

// CheckResume fails unless a watch may go on from a version. A watch itself would say
// nothing of a restore.
func (c *Client) CheckResume(ctx context.Context, s Stream, version string) error {
	s.MetadataOnly = true
	s.Selector = Selector{}
	page, err := c.scanPage(ctx, s, 1, "", func(*manifest.Lazy) {})
	if err != nil {
		return err
	}
	order, err := resourceversion.CompareResourceVersion(version, page.ResourceVersion)
	if err == nil && order > 0 {
		return ErrRestored
	}
	return err
}

// Reconnect swaps an idle connection for a new one. A connection keeps the buffers that its
// largest answers needed, which for one that will only watch is a quarter of its cost.
func (c *Client) Reconnect(ctx context.Context) {
	utilnet.CloseIdleConnectionsFor(c.http.Transport)
	// If this fails, so will the call that follows, and that is reported.
	_ = c.Greet(ctx)
}
