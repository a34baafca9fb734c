package refs

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/clouddriver/clouddriver/internal/manifest"
)

// Contains reports whether name appears in any string or key of the object,
// other than as part of a longer name. It errs towards yes, which for cleanup
// means keep. It passes over what only records the past (status, managedFields
// and the last-applied annotation) and over the object's own name.
func Contains(obj *unstructured.Unstructured, name string) bool {
	return name != "" && anyText(obj, func(text string) bool { return hasToken(text, name) })
}

// ContainsText is Contains for any part of a string, and so for many names at once.
func ContainsText(obj *unstructured.Unstructured, part string) bool {
	return anyText(obj, func(text string) bool { return strings.Contains(text, part) })
}

func anyText(obj *unstructured.Unstructured, match func(string) bool) bool {
	if obj == nil {
		return false
	}
	metadata := asMap(obj.Object["metadata"])
	return anyField(obj.Object, match, "status", "metadata") ||
		anyField(metadata, match, "name", "managedFields", "annotations") ||
		anyField(asMap(metadata["annotations"]), match, manifest.LastApplied)
}

func anyField(fields map[string]any, match func(string) bool, except ...string) bool {
	for key, value := range fields {
		if !slices.Contains(except, key) && (match(key) || anyValue(value, match)) {
			return true
		}
	}
	return false
}

func anyValue(value any, match func(string) bool) bool {
	switch v := value.(type) {
	case string:
		return match(v)
	case map[string]any:
		return anyField(v, match)
	case []any:
		return slices.ContainsFunc(v, func(entry any) bool { return anyValue(entry, match) })
	}
	return false
}

// hasToken takes a dot for a delimiter although names may hold one, because
// "prefs-v001.yaml" and the end of a sentence are uses too.
func hasToken(text, name string) bool {
	for from := 0; ; {
		offset := strings.Index(text[from:], name)
		if offset < 0 {
			return false
		}
		start := from + offset
		end := start + len(name)
		if startsToken(text[:start]) && (end == len(text) || !inName(text[end])) {
			return true
		}
		from = start + 1
	}
}

// startsToken reports whether a name can begin after the given text. Besides
// plain delimiters there are escaped ones, in embedded JSON and URLs, and the
// dash of a shell default, ${CONFIG:-prefs}.
func startsToken(before string) bool {
	n := len(before)
	return n == 0 || !inName(before[n-1]) ||
		n >= 2 && (before[n-2] == '\\' || before[n-2:] == ":-") ||
		n >= 3 && before[n-3] == '%'
}

func inName(c byte) bool {
	return c == '-' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
