package httpapi

import (
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"
)

// queryAll returns every value of a parameter. All reads of the query go through
// it, which is how the parameters of a route are known.
func (c *call) queryAll(name string) []string {
	if c.asked == nil {
		c.asked = map[string]bool{}
	}
	c.asked[name] = true
	values := c.req.URL.Query()[name]
	if name == "application" && len(values) == 0 {
		// The command line's spelling.
		return c.queryAll("app")
	}
	return values
}

// warn adds a warning to the answer, if that is a list.
func (c *call) warn(format string, args ...any) {
	c.warnings = append(c.warnings, fmt.Sprintf(format, args...))
}

// withWarnings gives an apiv1.List the call's warnings, and those of warnOfIgnored.
func (c *call) withWarnings(reply any) any {
	value := reflect.ValueOf(reply)
	if value.Kind() != reflect.Struct || !value.FieldByName("NextPageToken").IsValid() {
		return reply
	}
	c.warnOfIgnored()
	list := reflect.New(value.Type()).Elem()
	list.Set(value)
	warnings := list.FieldByName("Warnings")
	warnings.Set(reflect.AppendSlice(warnings, reflect.ValueOf(c.warnings)))
	return list.Interface()
}

// warnOfIgnored names each part of the query that the handler did not act on.
// A mistyped filter would otherwise pass for one that matches all.
func (c *call) warnOfIgnored() {
	query, err := url.ParseQuery(c.req.URL.RawQuery)
	if err != nil {
		c.warn("a part of the query was ignored: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch {
		case !c.asked[name]:
			c.warn("the parameter %q was ignored; this request takes %s",
				name, strings.Join(slices.Sorted(maps.Keys(c.asked)), ", "))
		case name != "pageToken" && slices.Contains(query[name], ""):
			c.warn("an empty value of %q was ignored", name)
		}
	}
	for _, name := range c.repeated {
		c.warn("the parameter %q takes one value, and all but the first were ignored", name)
	}
}
