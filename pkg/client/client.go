// Package client calls a clouddriver service from Go.
//
// A request is sent again after a lost connection or a 429, 502, 503 or 504, with
// a growing pause that is never shorter than Retry-After. An operation keeps its
// request id on every try, so it has one effect however often it arrives. A
// refused certificate is not retried, and nor is a failure to connect to a
// service that has never answered this client.
//
// A reply with a status of 400 or above is a *spinnaker.Error, a task that
// failed is a *TaskError, objects that did not settle are an *UnstableError,
// Rollouts that wait to be promoted are a *PausedError, and a list that misses
// an account ends with an *UnreachableError. Each may be wrapped, so use
// errors.As. Numbers inside manifests are json.Number, which keeps every digit.
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/clouddriver/clouddriver/internal/poll"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// Options change how a Client calls. The zero value is usable.
type Options struct {
	// User is sent as X-SPINNAKER-USER. Empty means the anonymous user.
	User string
	// Token proves who the caller is, so a request that has both it and User fails. Nil
	// means TokenFromEnvironment. A request with a token follows no redirect.
	Token TokenSource
	// HTTPClient carries any TLS settings. Nil means http.DefaultClient. If it
	// has a Timeout, that should be above the 20 seconds for which the service
	// is asked to hold the read of an unfinished task.
	HTTPClient *http.Client
	// RetryFor is how long after its first failure a request may be sent again.
	// Zero means 30 seconds, and a negative time turns retries off.
	RetryFor time.Duration
	// Warnings, if set, is told each warning of a list, such as that a filter is unknown to the service.
	Warnings Warner
}

// Warner takes warnings. A *slog.Logger is one.
type Warner interface {
	Warn(message string, attributes ...any)
}

// Client calls one service. It is safe for concurrent use.
type Client struct {
	server   string
	user     string
	token    TokenSource
	http     *http.Client
	retryFor time.Duration
	warnings Warner
	// answered tells a service that is restarting from a wrong address, which
	// is not worth waiting for.
	answered atomic.Bool
}

// New returns a client for the service at a URL such as http://127.0.0.1:7002.
// It sends nothing.
func New(server string, opts Options) (*Client, error) {
	u, err := url.Parse(server)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(server, "?#") {
		// The text is left out because it may hold a password.
		return nil, errors.New("the server must be a URL such as http://127.0.0.1:7002")
	}
	if strings.ContainsFunc(opts.User, func(r rune) bool { return r < ' ' || r == 0x7F }) {
		return nil, fmt.Errorf("the user %q holds a control character", opts.User)
	}
	if opts.Token == nil {
		if opts.Token, err = TokenFromEnvironment(); err != nil {
			return nil, err
		}
	}
	return &Client{
		token:  opts.Token,
		server: strings.TrimRight(server, "/"), user: opts.User, warnings: opts.Warnings,
		http: cmp.Or(opts.HTTPClient, http.DefaultClient), retryFor: cmp.Or(opts.RetryFor, 30*time.Second),
	}, nil
}

// route joins a path, escaping each segment.
func route(segments ...string) (path string) {
	for _, segment := range segments {
		path += "/" + url.PathEscape(segment)
	}
	return path
}

// params takes keys and values in turn, and leaves out the empty values.
func params(pairs ...string) url.Values {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return query
}

func get[T any](ctx context.Context, c *Client, path string, query url.Values) (T, error) {
	return call[T](ctx, c, http.MethodGet, path, query, nil)
}

// call sends a request, which must be safe to repeat, and decodes its answer.
func call[T any](ctx context.Context, c *Client, method, path string, query url.Values, body any) (answer T, err error) {
	var encoded []byte
	if body != nil {
		if encoded, err = json.Marshal(body); err != nil {
			return answer, fmt.Errorf("encode the request: %w", err)
		}
	}
	target := c.server + path
	if len(query) > 0 {
		target += "?" + query.Encode()
	}
	reply, err := c.retry(ctx, method, target, encoded)
	if err != nil {
		return answer, err
	}
	decoder := json.NewDecoder(bytes.NewReader(reply))
	decoder.UseNumber()
	if err := decoder.Decode(&answer); err != nil {
		return answer, fmt.Errorf("the reply to %s %s is not clouddriver's JSON: %w", method, path, err)
	}
	return answer, nil
}

func (c *Client) retry(ctx context.Context, method, target string, body []byte) ([]byte, error) {
	var giveUp time.Time
	pauses := poll.Backoff{First: 100 * time.Millisecond, Longest: 5 * time.Second}
	for {
		reply, retryAfter, err := c.send(ctx, method, target, body)
		if err == nil || ctx.Err() != nil || !c.mayPass(err) {
			return reply, err
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(c.retryFor)
		}
		pause := max(retryAfter, pauses.Next())
		if pause > time.Until(giveUp) {
			return nil, err
		}
		if poll.Sleep(ctx, pause) != nil {
			return nil, fmt.Errorf("%w, after: %w", ctx.Err(), err)
		}
	}
}

func (c *Client) send(
	ctx context.Context, method, target string, body []byte,
) (reply []byte, retryAfter time.Duration, err error) {
	req, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return nil, 0, err
	}
	req.Header.Set("Accept", "application/json")
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	sender, err := c.identify(req)
	if err != nil {
		return nil, 0, err
	}
	resp, err := sender.Do(req)
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = resp.Body.Close() }()
	c.answered.Store(true)
	if reply, err = io.ReadAll(resp.Body); err != nil {
		return nil, 0, fmt.Errorf("read the reply to %s %s: %w", method, req.URL.Path, err)
	}
	if resp.StatusCode/100 == 2 {
		return reply, 0, nil
	}
	refusal := &spinnaker.Error{}
	if json.Unmarshal(reply, refusal) != nil || refusal.Message == "" {
		// A proxy's page, or another program's.
		refusal = &spinnaker.Error{
			Reason:  http.StatusText(resp.StatusCode),
			Message: fmt.Sprintf("%s %s: %s", method, req.URL.Redacted(), resp.Status),
		}
	}
	if resp.StatusCode/100 == 3 && req.Header.Get("Authorization") != "" {
		refusal.Message += "; a token is not sent across a redirect, so give the service's own URL"
	}
	refusal.Status = resp.StatusCode
	return nil, parseRetryAfter(resp.Header.Get("Retry-After")), refusal
}

// parseRetryAfter reads a number of seconds or a date.
func parseRetryAfter(text string) time.Duration {
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(text); err == nil {
		return time.Until(date)
	}
	return 0
}

// mayPass reports whether the same request could fare better later.
func (c *Client) mayPass(err error) bool {
	if refusal, ok := errors.AsType[*spinnaker.Error](err); ok {
		switch refusal.Status {
		case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
			return true
		}
		return false
	}
	if _, ok := errors.AsType[tokenError](err); ok {
		// A file that has served before may be in the middle of its renewal.
		return c.answered.Load()
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return false
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		switch op.Op {
		case "dial", "proxyconnect":
			return c.answered.Load()
		case "remote error":
			// A TLS alert: the service does not accept our certificate.
			return false
		}
	}
	return true
}
