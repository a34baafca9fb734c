package httpapi

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/read/index"
)

// mostNamed bounds the accounts that a header names.
const mostNamed = 20

// withAge has headers say how old an answer is and which accounts could not be read,
// since Spinnaker's shapes have no room for that.
func withAge(handle handler) handler {
	return func(c *call) (any, error) {
		var covered func() index.Coverage
		c.Context, covered = index.WithReport(c.Context)
		reply, err := handle(c)
		coverage := slices.DeleteFunc(covered(), func(a index.Account) bool {
			return c.caller != nil && !c.caller.CanAccount(a.Name, auth.Read)
		})
		header := c.w.Header()
		if asOf := coverage.AsOf(); !asOf.IsZero() {
			header.Set("Clouddriver-As-Of", asOf.Format(time.RFC3339))
		}
		var names []string
		for _, missing := range coverage.Unreachable() {
			names = append(names, url.PathEscape(missing.Account))
		}
		names = slices.Compact(slices.Sorted(slices.Values(names)))
		if len(names) > 0 {
			header.Set("Clouddriver-Unreachable", strings.Join(names[:min(len(names), mostNamed)], ", "))
			header.Set("Clouddriver-Unreachable-Count", strconv.Itoa(len(names)))
		}
		return reply, err
	}
}
