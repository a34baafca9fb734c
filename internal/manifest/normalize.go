package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
)

// Normalize makes a submitted manifest mean what its author meant. It drops
// nulls, as Java Clouddriver does, turns the 3.0 that Java prints back into 3,
// quotes labels and annotations that YAML read as numbers or booleans, and
// removes what a cluster added to an exported manifest.
//
// A json.Number keeps its spelling where it is quoted, and is parsed anywhere else.
func Normalize(obj *Object) {
	metadata := Map(obj.Object, "metadata")
	for _, meta := range []map[string]any{metadata, Map(Template(obj), "metadata")} {
		quoteScalars(Map(meta, "annotations"))
		quoteScalars(Map(meta, "labels"))
	}
	tidy(obj.Object)
	delete(obj.Object, "status")
	for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "selfLink", "managedFields"} {
		delete(metadata, key)
	}
	for _, key := range append([]string{LastApplied}, Notes...) {
		delete(Map(metadata, "annotations"), key)
	}
	delete(Map(metadata, "labels"), FamilyLabel)
}

// ParseNumbers turns each json.Number into a float64. It changes objects and lists in place.
func ParseNumbers(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			v[key] = ParseNumbers(item)
		}
	case []any:
		for i, item := range v {
			v[i] = ParseNumbers(item)
		}
	case json.Number:
		// Its reader has checked the range.
		number, _ := v.Float64()
		return number
	}
	return value
}

func tidy(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			switch item.(type) {
			case nil:
				delete(v, key)
			case float64, json.Number:
				v[key] = tidy(item)
			default:
				// Anything else is tidied in place.
				tidy(item)
			}
		}
	case []any:
		for i, item := range v {
			v[i] = tidy(item)
		}
	case json.Number:
		return tidy(ParseNumbers(v))
	case float64:
		if v == math.Trunc(v) && math.Abs(v) <= 1<<53 {
			return int64(v)
		}
	}
	return value
}

func quoteScalars(values map[string]any) {
	for key, value := range values {
		switch value.(type) {
		case bool, int64, float64, json.Number:
			if key == MaxVersionHistory || key == MonikerSequence || key == Wave {
				// These are read as whole numbers, so 2.0 must become "2".
				value = tidy(value)
			}
			values[key] = fmt.Sprint(value)
		}
	}
}

// LastAppliedOf returns the manifest that live was last applied from, or nil.
//
// After a scale, restart or undo, go-clouddriver leaves the whole live object
// in the annotation. Believing that would delete every field that the next
// manifest omits, so such a record counts as none.
func LastAppliedOf(live *Object) *Object {
	text := String(live.Object, "metadata", "annotations", LastApplied)
	if text == "" {
		return nil
	}
	applied, err := Decode([]byte(text))
	if err != nil || applied.Object == nil {
		return nil
	}
	if applied.GetUID() != "" || applied.GetResourceVersion() != "" || hasValues(applied.Object["status"]) {
		return nil
	}
	return applied
}

// AsSubmitted returns live as it was deployed, before any controller added to it.
// If it has no record of that, it is returned as it is.
func AsSubmitted(live *Object) *Object { return cmp.Or(LastAppliedOf(live), live) }

// hasValues tells a real status from the empty one that generators emit.
func hasValues(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		for _, item := range v {
			if hasValues(item) {
				return true
			}
		}
		return false
	case []any:
		return len(v) > 0
	}
	return value != nil && value != "" && value != int64(0)
}

// Encode returns the JSON of a manifest or of a part of one. What Decode
// returned always encodes, so failure is a bug.
func Encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("manifest holds a value that is not JSON: %v", err))
	}
	return data
}
