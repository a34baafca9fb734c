package kube

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/clouddriver/clouddriver/internal/manifest"
)

const maskText = "***"

// maskFor returns what hides the values of those objects in a text, or nil if t
// is no Secret. An object may be nil.
func maskFor(t Target, objects ...*manifest.Object) func(string) string {
	if t.Resource.Wire() != manifest.Secret {
		return nil
	}
	// Most writes meet no error and no warning.
	spellings := sync.OnceValue(func() sets.Set[string] {
		all := sets.New[string]()
		for _, obj := range objects {
			if obj != nil {
				addSecret(all, obj)
				addSecret(all, manifest.LastAppliedOf(obj))
			}
		}
		return all.Delete("")
	})
	return func(text string) string { return hide(text, spellings()) }
}

func addSecret(spellings sets.Set[string], secret *manifest.Object) {
	if secret == nil {
		return
	}
	for _, value := range manifest.SecretValues(secret) {
		addSpellings(spellings, value)
	}
	for field, value := range secret.Object {
		// Any other field may be a misspelt "data".
		if field != "apiVersion" && field != "kind" && field != "metadata" && field != "type" && field != "immutable" {
			addScalars(spellings, value)
		}
	}
}

func addScalars(spellings sets.Set[string], value any) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for _, item := range value {
			addScalars(spellings, item)
		}
	case []any:
		for _, item := range value {
			addScalars(spellings, item)
		}
	default:
		addSpellings(spellings, fmt.Sprint(value))
	}
}

// addSpellings adds the ways in which a server or a webhook may print a value.
func addSpellings(spellings sets.Set[string], value string) {
	if value == "" {
		return
	}
	raw := []byte(value)
	spellings.Insert(
		value, strings.TrimSpace(value), url.QueryEscape(value), url.PathEscape(value),
		fmt.Sprintf("%d", raw), strings.TrimPrefix(fmt.Sprintf("%#v", raw), "[]byte"),
	)
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawStdEncoding, base64.RawURLEncoding} {
		spellings.Insert(encoding.EncodeToString(raw))
	}
	for _, once := range escaped(value) {
		spellings.Insert(once)
		spellings.Insert(escaped(once)...)
	}
	// A header cannot hold a line break, so a warning may have the lines apart.
	const shortestLine = 8
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if len(line) >= shortestLine {
			spellings.Insert(line)
		}
	}
}

// escaped returns a value as it stands between quotes, in Go and in JSON.
func escaped(value string) []string {
	forms := []string{strconv.Quote(value), strconv.QuoteToASCII(value), string(manifest.Encode(value))}
	for i, form := range forms {
		forms[i] = form[1 : len(form)-1]
	}
	return forms
}

// hide replaces each run of text that the spellings cover, overlapping or not.
func hide(text string, spellings sets.Set[string]) string {
	// A shorter value is hidden only as a word, or little of a message would be left.
	const shortestInsideAWord = 4
	hidden := make([]bool, len(text))
	for spelling := range spellings {
		for from := 0; ; {
			offset := strings.Index(text[from:], spelling)
			if offset < 0 {
				break
			}
			start := from + offset
			from = start + len(spelling)
			if len(spelling) >= shortestInsideAWord || !inWord(text, start-1) && !inWord(text, from) {
				for i := start; i < from; i++ {
					hidden[i] = true
				}
			}
		}
	}
	var shown strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			shown.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			shown.WriteString(maskText)
		}
	}
	return shown.String()
}

func inWord(text string, i int) bool {
	return i >= 0 && i < len(text) && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
}
