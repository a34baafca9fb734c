package orca

import (
	"maps"
	"strings"
	"unicode/utf8"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/yamlfile"
)

const (
	propertyMarker = "SPINNAKER_PROPERTY_"
	jsonMarker     = "SPINNAKER_CONFIG_JSON="

	maxPropertyValues = 500_000
)

var errTooManyProperties = fault.New(fault.Invalid, "the log's properties hold more than %d values", maxPropertyValues)

// parseProperties reads a Job's outputs from its log. Later lines win. As in
// Java, one malformed JSON line loses them all, which fails the stage instead
// of letting it go on with some.
func parseProperties(log string) (map[string]any, error) {
	values, number := 0, 0
	properties := map[string]any{}
	for line := range strings.Lines(log) {
		number++
		line = strings.TrimSpace(line)
		if (strings.HasPrefix(line, jsonMarker) || strings.Contains(line, propertyMarker)) && !utf8.ValidString(line) {
			return nil, fault.New(fault.Invalid, "line %d of the log holds a property that is not UTF-8 text", number)
		}
		if text, ok := strings.CutPrefix(line, jsonMarker); ok {
			values += yamlfile.EstimateValues([]byte(text))
			if values > maxPropertyValues {
				return nil, errTooManyProperties
			}
			decoded, err := manifest.Decode([]byte(text))
			if err != nil {
				return map[string]any{}, nil
			}
			maps.Copy(properties, decoded.Object)
		} else if key, value, _ := strings.Cut(line, "="); strings.Contains(line, propertyMarker) && value != "" {
			properties[strings.ToLower(strings.ReplaceAll(key, propertyMarker, ""))] = value
		}
		if len(properties) > maxPropertyValues {
			return nil, errTooManyProperties
		}
	}
	return properties, nil
}
