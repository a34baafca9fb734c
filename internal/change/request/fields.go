package request

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/clouddriver/clouddriver/internal/fault"
)

// fields reads one JSON object as loosely as Java does, since any value may
// have come from a pipeline expression: 3, 3.0 and "3" are one number, and null
// is absence. The first problem is kept in err and later reads carry on, so a
// decoder can be written as a plain list of reads.
type fields struct {
	values map[string]any
	path   string
	err    *error
	// operation is set if the values are an operation's own, of which only some were built.
	operation string
}

// value panics on a key that was never built, which would otherwise read as absent.
func (f fields) value(key string) any {
	if f.operation != "" && key != "" && !isRead(f.operation, key) {
		panic("operationKeys lacks " + key + " for " + f.operation)
	}
	return f.values[key]
}

func (f fields) fail(key, format string, args ...any) {
	if *f.err == nil {
		*f.err = fault.New(fault.Invalid, "%s: %s", strings.TrimSuffix(f.path+"."+shorten(key), "."), fmt.Sprintf(format, args...))
	}
}

// wrongType never quotes the value, which may be secret.
func (f fields) wrongType(key, want string) {
	got := "a number"
	switch f.value(key).(type) {
	case string:
		got = "text"
	case bool:
		got = "a boolean"
	case []any:
		got = "a list"
	case map[string]any:
		got = "an object"
	}
	f.fail(key, "must be %s, not %s", want, got)
}

// has reports whether the key has a value. Deck sends "" for an empty input.
func (f fields) has(key string) bool { return f.value(key) != nil && f.value(key) != "" }

func (f fields) text(key string) string { return f.scalar(key, "text") }

// longestText keeps what messages and results may quote short.
const longestText = 64 << 10

// longText is text with no bound but the body's.
func (f fields) longText(key string) string {
	if text, ok := f.value(key).(string); ok {
		return text
	}
	return f.text(key)
}

// scalar reads text, a number or a boolean as it is spelled. Want is what it stands for.
func (f fields) scalar(key, want string) string {
	switch v := f.value(key).(type) {
	case nil:
	case string:
		return f.bounded(key, v)
	case bool, int64:
		return fmt.Sprint(v)
	case json.Number:
		return f.bounded(key, v.String())
	default:
		f.wrongType(key, want)
	}
	return ""
}

func (f fields) bounded(key, text string) string {
	if len(text) > longestText {
		f.fail(key, "is longer than %d bytes", longestText)
		return ""
	}
	return text
}

func (f fields) requiredText(key string) string {
	text := f.text(key)
	if strings.TrimSpace(text) == "" {
		f.fail(key, "is missing")
	}
	return text
}

func (f fields) optionalText(key string) *string {
	if f.value(key) == nil {
		return nil
	}
	return new(f.text(key))
}

func (f fields) optionalBool(key string) *bool {
	if !f.has(key) {
		return nil
	}
	text := strings.ToLower(strings.TrimSpace(f.scalar(key, "true or false")))
	if text != "true" && text != "false" {
		f.fail(key, "must be true or false")
	}
	return new(text == "true")
}

func (f fields) boolean(key string, unset bool) bool {
	if value := f.optionalBool(key); value != nil {
		return *value
	}
	return unset
}

// count reads a whole number that is not negative, or nil.
func (f fields) count(key string) *int {
	if !f.has(key) {
		return nil
	}
	n, ok := parseCount(f.scalar(key, "a whole number"))
	if !ok {
		f.fail(key, "must be a whole number, 0 or more")
	}
	return &n
}

func parseCount(text string) (int, bool) {
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || n != math.Trunc(n) || n < 0 || n > math.MaxInt32 {
		return 0, false
	}
	return int(n), true
}

// object reads a nested object. An absent one reads as empty.
func (f fields) object(key string) fields {
	values, ok := f.value(key).(map[string]any)
	if !ok && f.has(key) {
		f.wrongType(key, "an object")
	}
	return fields{values: values, path: f.path + "." + key, err: f.err}
}

// each visits the entries of a list that are not null. Each is offered as the
// only field of an object, so that it can be read like any other.
func (f fields) each(key string, visit func(entry fields, key string)) {
	list, ok := f.value(key).([]any)
	if !ok && f.has(key) {
		f.wrongType(key, "a list")
	}
	for i, value := range list {
		if value != nil && *f.err == nil {
			name := fmt.Sprintf("%s[%d]", key, i)
			visit(fields{values: map[string]any{name: value}, path: f.path, err: f.err}, name)
		}
	}
}

func (f fields) texts(key string) (texts []string) {
	f.each(key, func(entry fields, key string) { texts = append(texts, entry.text(key)) })
	return texts
}

func (f fields) objects(key string) (objects []fields) {
	f.each(key, func(entry fields, key string) { objects = append(objects, entry.object(key)) })
	return objects
}
