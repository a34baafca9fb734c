package docker

import (
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/poll"
)

const (
	attempts     = 4
	firstBackoff = 250 * time.Millisecond
	// longestWait is the most that a request sits out. Asked for more, it fails.
	longestWait = 10 * time.Second
	// longestHold guards against a Retry-After that is plainly wrong.
	longestHold = time.Hour
)

// retryTransport retries what a busy registry turns away, and holds back all
// of an account's requests for as long as Retry-After says.
type retryTransport struct {
	next http.RoundTripper

	mu        sync.Mutex
	holdUntil time.Time
}

func (t *retryTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	for attempt := 1; ; attempt++ {
		if err := t.wait(req); err != nil {
			return nil, err
		}
		resp, err := t.next.RoundTrip(req)
		if err != nil || !isBusy(resp.StatusCode) {
			return resp, err
		}
		t.hold(retryAfter(resp.Header, firstBackoff<<(attempt-1)))
		// Only a request for a token has a body, which is spent by now.
		if attempt == attempts || req.Body != nil {
			return resp, nil
		}
		_ = resp.Body.Close()
	}
}

func (t *retryTransport) hold(d time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if until := time.Now().Add(min(d, longestHold)); until.After(t.holdUntil) {
		t.holdUntil = until
	}
}

func (t *retryTransport) wait(req *http.Request) error {
	t.mu.Lock()
	left := time.Until(t.holdUntil)
	t.mu.Unlock()
	switch {
	case left <= 0:
		return nil
	case left > longestWait:
		return fault.New(fault.Unavailable, "the registry's rate limit allows no request for another %s", left.Round(time.Second))
	}
	return poll.Sleep(req.Context(), left)
}

func isBusy(status int) bool {
	switch status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

// retryAfter reads the header in both of its forms, seconds and a date.
func retryAfter(h http.Header, otherwise time.Duration) time.Duration {
	value := h.Get("Retry-After")
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	return otherwise
}
