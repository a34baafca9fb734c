package config

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const mask = "********"

// MaskedYAML returns the effective settings, in the shape of clouddriver.yml
// and with every secret masked.
func (c *Config) MaskedYAML() ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	m := masker{secrets: c.secrets}
	document := m.render("", reflect.ValueOf(c).Elem(), false)
	if m.err != nil {
		return nil, m.err
	}
	if err := encoder.Encode(document); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return out.Bytes(), err
}

type masker struct {
	secrets map[string]bool
	err     error
}

func (m *masker) encode(value any) *yaml.Node {
	var y yaml.Node
	if err := y.Encode(value); err != nil {
		m.err = err
	}
	return &y
}

func (m *masker) render(path string, v reflect.Value, secret bool) *yaml.Node {
	if m.secrets[path] || secret && !v.IsZero() {
		return m.encode(mask)
	}
	switch value := v.Interface().(type) {
	case json.RawMessage:
		var plain any
		if err := json.Unmarshal(value, &plain); err != nil {
			m.err = fmt.Errorf("%s: %w", path, err)
		}
		return m.encode(plain)
	case encoding.TextMarshaler:
		return m.encode(value)
	case string:
		return m.encode(maskURLs(value))
	}
	y := &yaml.Node{Kind: yaml.MappingNode}
	switch v.Kind() {
	case reflect.Struct:
		for _, f := range fieldsOf(v) {
			if !f.optional || !f.value.IsZero() {
				y.Content = append(y.Content, m.encode(f.name), m.render(childPath(path, f.name), f.value, f.secret))
			}
		}
	case reflect.Map:
		entries := map[string]reflect.Value{}
		for name, entry := range v.Seq2() {
			entries[name.String()] = entry
		}
		// Names may have been respelled and entries dropped since they were read.
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			y.Content = append(y.Content, m.encode(name), m.render(childPath(path, name), entries[name], m.holdsSecret(path)))
		}
	case reflect.Slice:
		y.Kind = yaml.SequenceNode
		hidden := v.Type().Elem().Kind() == reflect.String && m.holdsSecret(path)
		for i := range v.Len() {
			y.Content = append(y.Content, m.render(childPath(path, strconv.Itoa(i)), v.Index(i), hidden))
		}
	default:
		return m.encode(v.Interface())
	}
	return y
}

func (m *masker) holdsSecret(path string) bool {
	for secret := range m.secrets {
		if strings.HasPrefix(secret, path+".") || strings.HasPrefix(secret, path+"[") {
			return true
		}
	}
	return false
}

var secretParameter = regexp.MustCompile(`(?i)([?&;][^=&;]*(?:pass|pwd|secret|token|key|sig|credential|auth)[^=&;]*=)[^&;]*`)

// maskURLs hides the credentials of a URL. It does not parse, because a URL
// with a badly escaped password must be masked too.
func maskURLs(text string) string {
	scheme, rest, isURL := strings.Cut(text, "://")
	if !isURL {
		return text
	}
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		switch user, _, hasPassword := strings.Cut(rest[:at], ":"); {
		case scheme == "sqlite":
		case secretParameter.MatchString(rest[:at]):
			// The @ may end a password or lie within a parameter.
			rest = mask
		case scheme != "mysql":
			// Elsewhere the user is often a token.
			rest = mask + rest[at:]
		case hasPassword:
			rest = user + ":" + mask + rest[at:]
		}
	}
	return scheme + "://" + secretParameter.ReplaceAllString(rest, "${1}"+mask)
}
