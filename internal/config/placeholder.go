package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/textfile"
)

// maxPlaceholders bounds the work for one setting, which placeholders that
// name each other could otherwise double at every step.
const maxPlaceholders = 1000

// resolved is a value after placeholders and secret references.
type resolved struct {
	text string
	// secret says that some of the text came from a secret reference.
	secret bool
	// contents says that the text belongs in a file, and the setting names it.
	contents bool
	// unresolved says that a placeholder was left as it is.
	unresolved bool
}

// resolver expands ${key} and ${key:default} against all sources.
type resolver struct {
	root key
	env  *environment
	// reveal fetches a secret reference. Without it, references stay as text.
	reveal func(reference string) (string, error)
}

func (r resolver) resolve(path, text string) (resolved, error) {
	e := expansion{resolver: r}
	text, err := e.expand(text)
	if err != nil {
		return resolved{}, err
	}
	// Only a setting's own text is a reference, never what a secret holds.
	if r.reveal != nil && !e.result.secret && IsReference(text) {
		e.result.secret, e.result.contents = true, strings.HasPrefix(text, "encryptedFile:") || namesFile(path)
		text, err = r.reveal(text)
	}
	e.result.text = text
	return e.result, err
}

func namesFile(path string) bool {
	path = strings.ToLower(path)
	return strings.HasSuffix(path, "file") || strings.HasSuffix(path, "path") || strings.HasSuffix(path, "truststore")
}

type expansion struct {
	resolver
	result resolved
	count  int
	// open holds the names being expanded, outermost first.
	open []string
}

func (e *expansion) expand(text string) (string, error) {
	var out strings.Builder
	for rest := text; ; {
		before, after, found := strings.Cut(rest, "${")
		end := outside(after, '}')
		if !found || end < 0 {
			return out.String() + rest, nil
		}
		placeholder := "${" + after[:end+1]
		rest = after[end+1:]
		if before, escaped := strings.CutSuffix(before, `\`); escaped {
			out.WriteString(before + placeholder)
			continue
		}
		value, err := e.replace(placeholder, placeholder != text)
		if err != nil {
			return "", err
		}
		out.WriteString(before + value)
		if out.Len() > textfile.MaxFileBytes {
			return "", errors.New("its placeholders expand to too much text")
		}
	}
}

// outside returns the index of the first c that no braces enclose, or -1.
func outside(text string, c byte) int {
	depth := 0
	for i := range len(text) {
		switch {
		case text[i] == c && depth == 0:
			return i
		case text[i] == '{':
			depth++
		case text[i] == '}':
			depth--
		}
	}
	return -1
}

func (e *expansion) replace(placeholder string, embedded bool) (string, error) {
	e.count++
	if e.count > maxPlaceholders {
		return "", fmt.Errorf("it takes more than %d placeholders to expand", maxPlaceholders)
	}
	name, fallback, hasFallback := placeholder[2:len(placeholder)-1], "", false
	if colon := outside(name, ':'); colon >= 0 {
		name, fallback, hasFallback = name[:colon], name[colon+1:], true
	}
	name, err := e.expand(name)
	if err != nil {
		return "", err
	}
	text, found := e.lookup(name)
	switch {
	case found && slices.Contains(e.open, name):
		return "", fmt.Errorf("its placeholders form a circle: %s, %s", strings.Join(e.open, ", "), name)
	case found:
		e.open = append(e.open, name)
		defer func() { e.open = e.open[:len(e.open)-1] }()
	case hasFallback:
		text = fallback
	default:
		e.result.unresolved = true
		return placeholder, nil
	}
	if text, err = e.expand(text); err != nil {
		return "", err
	}
	// A reference that is the whole value is left for resolve, which knows
	// whether the setting names a file.
	if embedded && e.reveal != nil && IsReference(text) {
		e.result.secret = true
		return e.reveal(text)
	}
	return text, nil
}

func (e *expansion) lookup(name string) (string, bool) {
	if value, ok := e.env.lookup(name); ok {
		return value, true
	}
	if n := e.root.at(name).value(); n != nil && name != "" {
		return n.text, true
	}
	return "", false
}
