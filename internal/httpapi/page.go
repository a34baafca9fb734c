package httpapi

import (
	"encoding/base64"
	"encoding/json"

	"github.com/clouddriver/clouddriver/internal/auth"
	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/store"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

const defaultPageSize, maxPageSize = 100, 1000

// paging reads pageSize, and the key of the last item of the previous page.
func paging[K any](c *call) (size int, after *K, err error) {
	if size, err = c.queryNumber("pageSize", 1, defaultPageSize); err != nil {
		return 0, nil, err
	}
	if token := c.query("pageToken"); token != "" {
		decoded, err := base64.RawURLEncoding.DecodeString(token)
		if err != nil || json.Unmarshal(decoded, &after) != nil {
			return 0, nil, fault.New(fault.Invalid, "pageToken is not one that this route gave out")
		}
	}
	return min(size, maxPageSize), after, nil
}

// visibility tells the store what the caller may read, so that a list does not cost what they may not.
func (c *call) visibility() *store.Visibility {
	if c.caller.SeesAll() {
		return nil
	}
	return &store.Visibility{
		Account:     func(name string) bool { return c.caller.CanAccount(name, auth.Read) },
		Application: func(name string) bool { return c.caller.CanApplication(name, auth.Read) },
		User:        c.caller.User,
		Write:       func(name string) bool { return c.caller.CanAccount(name, auth.Write) },
	}
}

// page serves one page of what fetch gives in the order of its keys. View
// returns false for an item that the caller may not see. Such items are passed
// over, so that no token tells of one.
func page[Row, K, T any](
	c *call, fetch func(after *K, limit int) ([]Row, error), key func(Row) K, view func(Row) (T, bool),
) (apiv1.List[T], error) {
	list := apiv1.List[T]{Items: []T{}}
	size, after, err := paging[K](c)
	if err != nil {
		return list, err
	}
	var last K
	for limit := size + 1; ; limit = maxPageSize {
		rows, err := fetch(after, limit)
		if err != nil {
			return list, err
		}
		for _, row := range rows {
			item, visible := view(row)
			if visible && len(list.Items) == size {
				token, err := json.Marshal(last)
				list.NextPageToken = base64.RawURLEncoding.EncodeToString(token)
				return list, err
			}
			after = new(key(row))
			if visible {
				list.Items = append(list.Items, item)
				last = *after
			}
		}
		if len(rows) < limit {
			return list, nil
		}
	}
}
