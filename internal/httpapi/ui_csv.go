package httpapi

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/clouddriver/clouddriver/internal/httpapi/ui"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// rowSource visits all of a list until visit returns false, and returns the accounts that it could not read.
type rowSource[T any] func(c *call, visit func(T) bool) ([]apiv1.Unreachable, error)

// asList is asPage, unless the query asks for CSV.
func asList[T any](build func(*call) (ui.Page, error), sheet ui.Sheet[T], rows rowSource[T]) handler {
	return func(c *call) (any, error) {
		format, err := queryChoice(c, "format", "csv")
		switch {
		case err != nil:
			return nil, err
		case format == "":
			return asPage(build)(c)
		}
		return download(c, sheet, rows)
	}
}

// download sends rows as they come.
func download[T any](c *call, sheet ui.Sheet[T], rows rowSource[T]) (sender, error) {
	out := &attachment{call: c, name: sheet.Name + ".csv"}
	writer := sheet.Start(out)
	// Once a part has been sent, even a panic must not let the reply end as if it were whole.
	whole := false
	defer func() {
		if out.started && !whole {
			_ = http.NewResponseController(c.w).SetWriteDeadline(time.Now())
		}
	}()
	unreachable, err := rows(c, writer.Add)
	if err == nil {
		err = writer.End(unreachable)
	}
	whole = err == nil
	if !whole && out.started {
		c.logged = append(c.logged, "error", err.Error())
		err = nil
	}
	return func(*call) error { return nil }, err
}

// attachment sends its headers with its first bytes, so that an early error can still be a page.
type attachment struct {
	call    *call
	name    string
	started bool
}

func (a *attachment) Write(p []byte) (int, error) {
	w := a.call.w
	if !a.started {
		a.started = true
		w.Header().Set("Content-Type", "text/csv; charset=utf-8")
		w.Header().Set("Content-Disposition", `attachment; filename="`+a.name+`"`)
		w.Header().Set("Cache-Control", "no-store")
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
	return w.Write(p)
}

// everyPage reads a list from its start to its end, and holds one page at a time.
func everyPage[T any](list func(*call) (apiv1.List[T], error)) rowSource[T] {
	return func(c *call, visit func(T) bool) (unreachable []apiv1.Unreachable, _ error) {
		for token := ""; ; {
			page, err := list(c.atPage(token))
			if err != nil {
				return nil, err
			}
			unreachable = withUnreachable(unreachable, page.Unreachable)
			for _, item := range page.Items {
				if !visit(item) {
					return unreachable, nil
				}
			}
			token = page.NextPageToken
			if token == "" {
				return unreachable, nil
			}
		}
	}
}

// atPage returns the same call for the largest page that starts at a token.
func (c *call) atPage(token string) *call {
	query := c.req.URL.Query()
	query.Set("pageToken", token)
	query.Set("pageSize", strconv.Itoa(maxPageSize))
	other := *c
	other.req = c.req.Clone(c)
	other.req.URL.RawQuery = query.Encode()
	return &other
}

// withUnreachable adds the accounts that are not yet named.
func withUnreachable(all, more []apiv1.Unreachable) []apiv1.Unreachable {
	for _, u := range more {
		if !slices.ContainsFunc(all, func(named apiv1.Unreachable) bool { return named.Account == u.Account }) {
			all = append(all, u)
		}
	}
	return all
}
