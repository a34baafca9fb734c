package httpapi

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/clouddriver/clouddriver/internal/account"
	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/fault"
)

// call is one request, and is its context.
type call struct {
	context.Context
	server *server
	req    *http.Request
	w      http.ResponseWriter
	params gin.Params
	// caller is nil on an open route, unless its handler calls identify.
	caller *auth.Caller
	// reserved is this call's share of the budget for bodies.
	reserved int64
	// bodyRead says that the body has been read to its end.
	bodyRead bool
	// logged are further keys and values for the request's log line.
	logged []any
}

func (c *call) user() string { return cmp.Or(c.req.Header.Get("X-Spinnaker-User"), auth.Anonymous) }

func (c *call) identify() (err error) {
	c.caller, err = c.server.Auth.Caller(c, c.user(), c.req.Header.Get("X-Spinnaker-Accounts"))
	return err
}

// param returns a segment of the path, decoded.
func (c *call) param(name string) string {
	// The server has already refused a path with a bad escape.
	value, _ := url.PathUnescape(c.params.ByName(name))
	return value
}

func (c *call) query(name string) string { return c.req.URL.Query().Get(name) }

// flag reads a boolean of the query.
func (c *call) flag(name string, unset bool) (bool, error) {
	if c.query(name) == "" {
		return unset, nil
	}
	value, err := strconv.ParseBool(c.query(name))
	if err != nil {
		return false, fault.New(fault.Invalid, "%s must be true or false, not %q", name, c.query(name))
	}
	return value, nil
}

// queryList reads a parameter that may be repeated or joined with commas. It is
// nil only if the parameter is absent.
func (c *call) queryList(name string) []string {
	values, present := c.req.URL.Query()[name]
	if !present {
		return nil
	}
	items := []string{}
	for item := range strings.SplitSeq(strings.Join(values, ","), ",") {
		if item = strings.TrimSpace(item); item != "" && !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}

// queryNumber reads a whole number of the query that is no less than least.
func (c *call) queryNumber(name string, least, unset int) (int, error) {
	if c.query(name) == "" {
		return unset, nil
	}
	n, err := strconv.Atoi(c.query(name))
	if err != nil || n < least {
		return 0, fault.New(fault.Invalid, "%s must be a whole number from %d up, not %q", name, least, c.query(name))
	}
	return n, nil
}

// account returns the account that the path names.
func (c *call) account() (*account.Account, error) { return c.server.Accounts.Get(c.param("account")) }

// These bound how long one caller can hold a share of the budget: in all, and
// without sending a byte.
const bodyTimeout, stallTimeout = time.Minute, 10 * time.Second

// allowReading bounds the next wait for the request's body.
func (c *call) allowReading(d time.Duration) {
	// A writer that cannot set deadlines is a test's, and needs none.
	_ = http.NewResponseController(c.w).SetReadDeadline(time.Now().Add(d))
}

// body reads the request's body. It takes memory from the shared budget only as
// bytes arrive, and refuses before it spends any on a body that says it is too big.
func (c *call) body() ([]byte, error) {
	limit := c.server.Config.Service.Limits.RequestBytes
	tooLarge := func() error {
		return fault.New(fault.TooLarge, "the body is larger than %d bytes (clouddriver.limits.requestBytes)", limit)
	}
	if c.req.ContentLength > limit {
		return nil, tooLarge()
	}
	giveUp := time.Now().Add(bodyTimeout)
	var chunks [][]byte
	for total, size := int64(0), int64(32<<10); total != c.req.ContentLength; size = min(2*size, 4<<20) {
		if size = min(size, limit+1-total); c.req.ContentLength > 0 {
			size = min(size, c.req.ContentLength-total)
		}
		// The one byte past the limit only tells whether there is more.
		if charge := min(size, limit-total); c.server.inFlight.TryAcquire(charge) {
			c.reserved += charge
		} else {
			return nil, fault.New(fault.Unavailable, "too many large requests are being read at once (clouddriver.limits.inFlightBytes)")
		}
		chunk := make([]byte, size)
		n, err := c.fill(chunk, giveUp)
		if chunks, total = append(chunks, chunk[:n]), total+int64(n); total > limit {
			return nil, tooLarge()
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fault.New(fault.Invalid, "the body could not be read to its end: %w", err)
		}
	}
	c.bodyRead = true
	_ = http.NewResponseController(c.w).SetReadDeadline(time.Time{})
	if len(chunks) == 1 {
		return chunks[0], nil
	}
	return slices.Concat(chunks...), nil
}

// fill is io.ReadFull, except that it tells a body's end from a broken one.
func (c *call) fill(buffer []byte, giveUp time.Time) (n int, err error) {
	for n < len(buffer) && err == nil {
		var more int
		c.allowReading(min(stallTimeout, time.Until(giveUp)))
		more, err = c.req.Body.Read(buffer[n:])
		n += more
	}
	return n, err
}
