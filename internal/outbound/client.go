// Package outbound makes requests to addresses that a pipeline chose.
//
// It promises that an account's rules hold for every hop and for the address
// actually dialled, that credentials stay with the origin they were meant for,
// and that no error quotes a credential or a query string. Behind an HTTP proxy
// the dialling is the proxy's, and so is the last word on addresses.
package outbound

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/clouddriver/clouddriver/internal/fault"
)

const (
	// UserAgent is sent with every request; GitHub refuses those without one.
	UserAgent   = "Spinnaker-Clouddriver"
	maxRequests = 10
	maxJSON     = 32 << 20
)

// Client makes requests under one account's rules.
type Client struct{ guard *guard }

// NewClient returns a client that has yet to open a connection.
func NewClient(rules *Rules) *Client { return &Client{newGuard(rules)} }

// NewServiceClient returns a client for another part of Spinnaker. As in Java, the
// proxy variables do not apply to it, unless useProxy is set.
func NewServiceClient(useProxy bool) *Client {
	g := newGuard(Within())
	if !useProxy {
		g.proxied.Proxy = http.ProxyURL(nil)
	}
	return &Client{g}
}

// Request is a GET unless it names another method.
type Request struct {
	Method string
	// URL is the very value that is both judged and requested.
	URL    *url.URL
	Header http.Header
	// Secret holds headers that only URL's own origin may see.
	Secret http.Header
	Body   []byte
}

// Do follows redirects and returns the reply if its status is a success.
func (c *Client) Do(ctx context.Context, r Request) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, r.Method, "", bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	target := *r.URL
	// Credentials come from the account, and never from a URL.
	target.User = nil
	req.URL = &target
	req.Header.Set("User-Agent", UserAgent)
	maps.Copy(req.Header, r.Header)
	maps.Copy(req.Header, r.Secret)

	client := http.Client{Transport: c.guard, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) >= maxRequests {
			return fault.New(fault.Invalid, "still redirected after %d requests", maxRequests)
		}
		next.URL.User = nil
		// The last URL's query may hold a token.
		next.Header.Del("Referer")
		// Once another origin has had a say, it could steer the credentials to
		// any path of the first; so they do not come back.
		elsewhere := func(hop *http.Request) bool { return !SameOrigin(hop.URL, &target) }
		if elsewhere(next) || slices.ContainsFunc(via, elsewhere) {
			for name := range r.Secret {
				next.Header.Del(name)
			}
		}
		return nil
	}}
	resp, err := client.Do(req)
	if err != nil {
		return nil, Unreachable(err)
	}
	if resp.StatusCode/100 != 2 {
		_ = resp.Body.Close()
		return nil, refusal(resp)
	}
	return resp, nil
}

// JSON decodes the reply to r.
func (c *Client) JSON(ctx context.Context, r Request, into any) error {
	resp, err := c.Do(ctx, r)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	data, err := ReadAll(resp.Body, maxJSON, "the reply of "+Display(r.URL))
	if err != nil {
		return err
	}
	if json.Unmarshal(data, into) != nil {
		return fault.New(fault.Invalid, "%s did not answer with the JSON that was expected", Display(r.URL))
	}
	return nil
}

// ReadAll reads up to limit bytes. Past that, it fails with what was being read.
func ReadAll(r io.Reader, limit int64, what string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, fault.New(fault.TooLarge, "%s is larger than %d bytes", what, limit)
	}
	return data, err
}
