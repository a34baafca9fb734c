package kube

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/clouddriver/clouddriver/internal/fault"
)

const jsonType = "application/json"

// call is one request, and what to do with its answer.
type call struct {
	method string
	url    *rest.Request
	// target and subresource say what the URL names. Discovery has neither.
	target      Target
	subresource string
	// accept is JSON if it is empty.
	accept, contentType string
	body                []byte
	// list makes the call count against the budget for lists.
	list bool
	// mask, if set, takes a Secret's values out of what the cluster says.
	mask func(text string) string
	// read takes the body of a success, and fails if it is not what was asked for.
	read func(body io.Reader) error
}

func (c *Client) url(t Target, subresource string) *rest.Request {
	prefix := []string{"apis", t.Resource.Group, t.Resource.Version}
	if t.Resource.Group == "" {
		prefix = []string{"api", t.Resource.Version}
	}
	url := c.urls.Get().AbsPath(prefix...).NamespaceIfScoped(t.Namespace, t.Namespace != "").Resource(t.Resource.Resource)
	if t.Name != "" {
		url.Name(t.Name)
	}
	if subresource != "" {
		url.SubResource(subresource)
	}
	return url
}

// send makes one call about a target. The error starts with the action and the
// target, and is a fault.NotFound only if the target is surely absent.
func (c *Client) send(ctx context.Context, action string, req call) error {
	t := req.target
	if err := req.url.Error(); err != nil {
		return fault.New(fault.Invalid, "%s %s: %w", action, t, err)
	}
	err := c.do(ctx, req)
	if Status(err) == http.StatusNotFound && fault.Is(err, fault.Unavailable) && c.notServed(ctx, t.Resource, req.subresource) {
		err = notServedError(t.Resource, req.subresource)
	}
	if err != nil {
		return fmt.Errorf("%s %s in account %s: %w", action, t, c.opts.Account, err)
	}
	return nil
}

// do runs one exchange under the budget, the guard and the silence check.
func (c *Client) do(ctx context.Context, req call) error {
	if req.list {
		if err := c.takeListSlot(ctx); err != nil {
			return err
		}
		defer c.lists.release()
	}
	if err := c.checkReachable(ctx); err != nil {
		return err
	}
	for refreshed := false; ; refreshed = true {
		if guard, ok := ctx.Value(guardKey{}).(func() error); ok && req.method != http.MethodGet {
			if err := guard(); err != nil {
				return err
			}
		}
		started := time.Now()
		status, err := c.exchange(ctx, req)
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if errors.Is(err, ErrNoCredentials) {
			return err
		}
		c.opts.Observe(req.method, observed(status), time.Since(started))
		c.silence.record(status != 0, err, started, c.opts.RetryFor)
		c.fastReads.record(status != 0)
		// A 401 makes the transport fetch new credentials for the next call.
		if refreshed || status != http.StatusUnauthorized {
			return err
		}
	}
}

// observed counts every success as a 200.
func observed(status int) int {
	if succeeded(status) {
		return http.StatusOK
	}
	return status
}

func succeeded(status int) bool { return status/100 == 2 }

// exchange sends the request and reads its answer. The status is 0 if there is none.
func (c *Client) exchange(ctx context.Context, req call) (status int, err error) {
	var share processShare
	if req.list {
		if err := share.take(ctx); err != nil {
			return 0, err
		}
		defer share.release()
	}
	timed, cancel := context.WithTimeout(ctx, c.opts.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(timed, req.method, req.url.URL().String(), bytes.NewReader(req.body))
	if err != nil {
		return 0, fault.Wrap(fault.Invalid, err)
	}
	request.Header.Set("Accept", cmp.Or(req.accept, jsonType))
	if req.contentType != "" {
		request.Header.Set("Content-Type", req.contentType)
	}
	response, err := c.http.Do(request)
	if errors.Is(err, errReadOnly) {
		return http.StatusForbidden, errReadOnly
	}
	if err != nil {
		return 0, noAnswer(err)
	}
	defer func() { _ = response.Body.Close() }()

	status = response.StatusCode
	req.passOnWarnings(ctx, response.Header)
	if response.Request.Method != req.method {
		return status, unexpectedAnswer(errors.New("the write was redirected, and became a read"))
	}
	if !succeeded(status) {
		return status, req.refusal(response)
	}
	if req.list {
		if err := share.keep(timed); err != nil {
			return status, noAnswer(err)
		}
	}
	body := &watchedReader{Reader: response.Body}
	err = req.read(body)
	switch {
	case err == nil:
		return status, nil
	case body.failure != nil:
		return 0, noAnswer(body.failure)
	}
	return status, unexpectedAnswer(err)
}

// watchedReader tells a broken connection from a body that makes no sense.
type watchedReader struct {
	io.Reader
	failure error
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.failure = err
	}
	return n, err
}

func (req call) passOnWarnings(ctx context.Context, header http.Header) {
	warn, ok := ctx.Value(warningsKey{}).(func(string))
	if !ok {
		return
	}
	warnings, _ := utilnet.ParseWarningHeaders(header["Warning"])
	for _, warning := range warnings {
		warn(cut(req.masked(warning.Text), longestMessage))
	}
}

func (req call) masked(text string) string {
	if req.mask == nil {
		return text
	}
	return req.mask(text)
}

func readAll(into *[]byte) func(io.Reader) error {
	return func(body io.Reader) (err error) {
		*into, err = io.ReadAll(body)
		return err
	}
}
