package httpapi

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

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
	// routePath is the pattern that led here.
	routePath string
	// identity is known on every route.
	identity auth.Identity
	// caller is nil on an open route, unless its handler calls identify.
	caller *auth.Caller
	// reserved is this call's share of the budget for bodies.
	reserved int64
	// bodyRead says that the body has been read to its end.
	bodyRead bool
	// logged are further keys and values for the request's log line.
	logged []any
	// asked holds the names of the parameters that the handler has read.
	asked map[string]bool
	// repeated are those of them that take one value, and were given others.
	repeated []string
	warnings []string
}

// param returns a segment of the path, decoded.
func (c *call) param(name string) string {
	// The server has already refused a path with a bad escape.
	value, _ := url.PathUnescape(c.params.ByName(name))
	return value
}

func (c *call) query(name string) string {
	values := c.queryAll(name)
	if len(values) == 0 {
		return ""
	}
	if len(slices.Compact(values)) > 1 && !slices.Contains(c.repeated, name) {
		c.repeated = append(c.repeated, name)
	}
	return values[0]
}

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
	values := c.queryAll(name)
	if values == nil {
		return nil
	}
	items := []string{}
	for item := range strings.SplitSeq(strings.Join(values, ","), ",") {
		item = strings.TrimSpace(item)
		if item != "" && !slices.Contains(items, item) {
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
