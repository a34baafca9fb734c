package config

import (
	"encoding"
	"math"
	"reflect"
	"strconv"
	"strings"
)

// coerce sets v from text. If it cannot, it says what it expected.
func coerce(text, path string, v reflect.Value) (expected string) {
	trimmed := strings.TrimSpace(text)
	if target, ok := v.Addr().Interface().(encoding.TextUnmarshaler); ok {
		err := target.UnmarshalText([]byte(trimmed))
		if err == nil {
			return ""
		}
		if _, isDuration := target.(*Duration); isDuration {
			return "a duration such as 15s, 30m or 168h"
		}
		return "valid here"
	}
	switch {
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Bool:
		switch strings.ToLower(trimmed) {
		case "true", "yes", "on", "1":
			v.SetBool(true)
		case "false", "no", "off", "0":
			v.SetBool(false)
		default:
			return "true or false"
		}
	case v.CanInt() && strings.HasSuffix(path, "Bytes"):
		size, ok := parseSize(trimmed)
		if !ok || v.OverflowInt(size) {
			return "a size such as 1048576 or 64MiB"
		}
		v.SetInt(size)
	case v.CanInt():
		number, err := parseInt(trimmed)
		if err != nil || v.OverflowInt(number) {
			return "a whole number"
		}
		v.SetInt(number)
	default:
		return "valid here"
	}
	return ""
}

// parseInt takes YAML's 10_000 too.
func parseInt(text string) (int64, error) {
	return strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
}

// As in Spring, MB means the same as MiB.
var sizeShifts = map[string]int{
	"": 0, "b": 0, "ki": 10, "kib": 10, "kb": 10, "mi": 20, "mib": 20, "mb": 20, "gi": 30, "gib": 30, "gb": 30,
}

func parseSize(text string) (int64, bool) {
	unit := strings.TrimLeft(text, "0123456789_")
	number, err := parseInt(strings.TrimSuffix(text, unit))
	shift, known := sizeShifts[strings.ToLower(strings.TrimSpace(unit))]
	return number << shift, err == nil && known && number <= math.MaxInt64>>shift
}
