package manifestfile

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/clouddriver/clouddriver/internal/yamlfile"
)

// converter turns one file's nodes into the values of JSON.
type converter struct{ file string }

func (c converter) fail(y *yaml.Node, format string, args ...any) error {
	return yamlfile.Errorf(c.file, y, format, args...)
}

// value converts y, which the keys of path lead to.
func (c converter) value(y *yaml.Node, path []string) (any, error) {
	if len(path) > maxDepth {
		return nil, c.fail(y, "too large: the limit is %d levels", maxDepth)
	}
	switch y.Kind {
	case yaml.MappingNode:
		return c.mapping(y, path)
	case yaml.SequenceNode:
		list := make([]any, len(y.Content))
		for i, item := range y.Content {
			var err error
			if list[i], err = c.value(item, append(path, "")); err != nil {
				return nil, err
			}
		}
		return list, nil
	}
	value, err := c.scalar(y)
	if _, isText := value.(string); err != nil || isText || value == nil {
		return value, err
	}
	// The service makes text of these, and 1.10 would become "1.1".
	if (isLabel(path) || isName(path)) && !strings.EqualFold(fmt.Sprint(value), y.Value) {
		return nil, c.fail(y, "the value of %s is not read as text and would change; put it in quotes", path[len(path)-1])
	}
	return value, nil
}

func isLabel(path []string) bool {
	n := len(path)
	return n >= 3 && path[n-3] == "metadata" && (path[n-2] == "labels" || path[n-2] == "annotations")
}

func isName(path []string) bool {
	n := len(path)
	return n >= 2 && path[n-2] == "metadata" && slices.Contains([]string{"name", "generateName", "namespace"}, path[n-1])
}

func (c converter) mapping(y *yaml.Node, path []string) (object map[string]any, err error) {
	object = map[string]any{}
	for pair := range slices.Chunk(y.Content, 2) {
		if err := c.checkKey(pair[0]); err != nil {
			return nil, err
		}
		key := pair[0].Value
		if object[key], err = c.value(pair[1], append(path, key)); err != nil {
			return nil, err
		}
	}
	return object, nil
}

// checkKey refuses a key that does not mean what it looks like.
func (c converter) checkKey(y *yaml.Node) error {
	value, err := c.scalar(y)
	if err != nil {
		return err
	}
	key := fmt.Sprint(value)
	isComment := (strings.HasPrefix(key, "//") || strings.HasPrefix(key, "/*")) && strings.Contains(key, " ")
	switch {
	case key != y.Value:
		return c.fail(y, "YAML reads the key %s as %s; put it in quotes", y.Value, key)
	case isComment && y.Style == 0:
		return c.fail(y, "a comment must start with #")
	}
	return nil
}

// booleans are those that YAML 1.1, which kubectl reads, has beyond true and false.
var booleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

var wholeNumber = regexp.MustCompile(`^[-+]?[0-9_]+$`)

func (c converter) scalar(y *yaml.Node) (value any, err error) {
	tag := y.ShortTag()
	if truth, ok := booleans[y.Value]; ok && (y.Style == 0 || tag == "!!bool") {
		return truth, nil
	}
	switch tag {
	case "!!str", "!!timestamp", "!!merge":
		return y.Value, nil
	case "!!null", "!!bool", "!!int", "!!float", "!!binary":
		if y.Decode(&value) != nil {
			return nil, c.fail(y, "the value is not a %s", tag)
		}
	default:
		return nil, c.fail(y, "unknown tag; put text that starts with ! in quotes")
	}
	const tooBig = "the number does not fit in 64 bits and would lose digits; put it in quotes"
	switch v := value.(type) {
	case uint64:
		return nil, c.fail(y, tooBig)
	case float64:
		if math.IsInf(v, 0) || math.IsNaN(v) {
			return nil, c.fail(y, "JSON has no such number; put it in quotes")
		}
		if math.Abs(v) > 1<<53 && wholeNumber.MatchString(y.Value) {
			return nil, c.fail(y, tooBig)
		}
	case string:
		if !utf8.ValidString(v) {
			return nil, c.fail(y, "a !!binary value must be UTF-8 text; remove the tag to send the base64 as it is")
		}
	}
	return value, nil
}
