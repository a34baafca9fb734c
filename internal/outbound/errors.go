package outbound

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/clouddriver/clouddriver/internal/fault"
)

// CodeOf says whose problem it is when a source answers with a status.
func CodeOf(status int) fault.Code {
	switch {
	case status == http.StatusNotFound, status == http.StatusGone:
		return fault.NotFound
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fault.Forbidden
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status >= 500:
		return fault.Unavailable
	}
	return fault.Invalid
}

// refusal leaves the body out: an error page may echo the request's headers,
// or belong to a server that the caller should learn nothing from.
func refusal(resp *http.Response) error {
	status, where := resp.StatusCode, Display(resp.Request.URL)
	// GitHub reports its rate limits as 403.
	limited := resp.Header.Get("X-RateLimit-Remaining") == "0" || resp.Header.Get("Retry-After") != ""
	if status == http.StatusForbidden && limited {
		return fault.New(fault.Unavailable, "%s answered %d: the rate limit is used up", where, status)
	}
	return fault.New(CodeOf(status), "%s answered %d %s", where, status, http.StatusText(status))
}

// Unreachable gives a code to the error of a request that got no answer, and
// takes the query out of the URL that it quotes.
func Unreachable(err error) error {
	code := fault.CodeOf(err)
	if code == fault.Internal {
		code = fault.Unavailable
		dns, isDNS := errors.AsType[*net.DNSError](err)
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		if untrusted || isDNS && dns.IsNotFound {
			code = fault.Invalid
		}
	}
	failed, ok := errors.AsType[*url.Error](err)
	if !ok {
		return fault.Wrap(code, err)
	}
	where := "the source"
	if u, err := url.Parse(failed.URL); err == nil {
		where = Display(u)
	}
	// net/http quotes a Location that it cannot parse, and has no type for that.
	if strings.Contains(failed.Err.Error(), "Location header") {
		return fault.New(fault.Invalid, "%s redirected to a malformed address", where)
	}
	return fault.New(code, "%s: %w", where, failed.Err)
}
