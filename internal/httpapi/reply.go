package httpapi

import (
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/pkg/spinnaker"
)

// sender is a reply that writes itself. It may return an error only if it has
// written nothing.
type sender func(*call) error

// withStatus sends a body, or none if it is nil, with a status other than 200.
func withStatus(status int, body any) sender {
	return func(c *call) error {
		if body == nil {
			c.w.WriteHeader(status)
			return nil
		}
		return c.sendJSON(status, body)
	}
}

// constant answers a route that needs no more than that.
func constant(reply any) handler { return func(*call) (any, error) { return reply, nil } }

func (c *call) send(reply any, err error) error {
	if c.req.ContentLength != 0 && !c.bodyRead {
		// The server reads what is left of a small body, and would wait for ever.
		c.allowReading(time.Second)
	}
	if err != nil {
		return err
	}
	if send, ok := reply.(sender); ok {
		return send(c)
	}
	return c.sendJSON(http.StatusOK, reply)
}

func (c *call) sendJSON(status int, reply any) error {
	body, err := json.Marshal(reply)
	if err != nil {
		return err
	}
	c.sendBytes(status, "application/json", body)
	return nil
}

// writeTimeout frees the reply of a caller who has stopped reading.
const writeTimeout = time.Minute

func (c *call) sendBytes(status int, contentType string, body []byte) {
	c.w.Header().Set("Content-Type", contentType)
	c.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_ = http.NewResponseController(c.w).SetWriteDeadline(time.Now().Add(writeTimeout))
	c.w.WriteHeader(status)
	// A caller who has gone cannot be told so.
	_, _ = c.w.Write(body)
}

var statuses = map[fault.Code]int{
	fault.Internal:    http.StatusInternalServerError,
	fault.Invalid:     http.StatusBadRequest,
	fault.NotFound:    http.StatusNotFound,
	fault.Forbidden:   http.StatusForbidden,
	fault.Conflict:    http.StatusConflict,
	fault.TooLarge:    http.StatusRequestEntityTooLarge,
	fault.Unavailable: http.StatusServiceUnavailable,

	fault.Unauthenticated: http.StatusUnauthorized,
}

// explain returns an error's status and the text that the caller may see.
func (c *call) explain(err error) (status int, message string) {
	code := fault.CodeOf(err)
	if code == fault.Internal && c.Err() != nil {
		code = fault.Unavailable
	}
	switch code {
	case fault.Internal:
		c.server.Log.Error("a request failed", "method", c.req.Method, "path", c.req.URL.EscapedPath(), "error", err)
		return statuses[code], "internal error; the service's log has the details"
	case fault.Unavailable:
		c.w.Header().Set("Retry-After", "2")
	case fault.Unauthenticated:
		c.w.Header().Set("WWW-Authenticate", `Bearer realm="clouddriver"`)
	}
	c.logged = append(c.logged, "error", err.Error())
	return statuses[code], err.Error()
}

func (c *call) fail(err error) {
	status, message := c.explain(err)
	if c.wantsPage() && c.sendErrorPage(status, message) == nil {
		return
	}
	// Text and numbers always encode.
	_ = c.sendJSON(status, spinnaker.Error{
		Timestamp: time.Now().UnixMilli(), Status: status, Reason: http.StatusText(status),
		Message: message, Errors: []string{message},
	})
}
