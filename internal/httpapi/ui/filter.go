package ui

import (
	"slices"
	"strconv"
	"strings"

	"github.com/clouddriver/clouddriver/internal/manifest"
	"github.com/clouddriver/clouddriver/internal/manifest/refs"
	"github.com/clouddriver/clouddriver/pkg/apiv1"
)

// Filter is the one rule by which every page narrows by a name. Its terms are separated by
// commas or spaces, and any may match, in any case. A term matches a part of a name or,
// in double quotes, the whole. A filter with no terms matches all.
type Filter []term

type term struct {
	// text is in lower case.
	text  string
	exact bool
}

const separators = ", \t"

// ParseFilter takes any text. A quote that is not closed is a character like any other.
func ParseFilter(text string) (f Filter) {
	if !strings.Contains(text, `"`) {
		// A phone's keyboard types these.
		text = strings.NewReplacer("“", `"`, "”", `"`).Replace(text)
	}
	for {
		text = strings.TrimLeft(text, separators)
		if text == "" {
			return f
		}
		word, err := strconv.QuotedPrefix(text)
		if err == nil && text[0] == '"' {
			// What QuotedPrefix returns can always be unquoted.
			name, _ := strconv.Unquote(word)
			f = append(f, term{strings.ToLower(name), true})
		} else {
			word = text[:strings.IndexAny(text+" ", separators)]
			f = append(f, term{strings.ToLower(word), false})
		}
		text = text[len(word):]
	}
}

// exactly returns the filter that matches one name alone.
func exactly(name string) string { return strconv.Quote(name) }

func (t term) matches(name string) bool {
	name = strings.ToLower(name)
	return name == t.text || !t.exact && strings.Contains(name, t.text)
}

// Matches reports whether the filter takes a name.
func (f Filter) Matches(name string) bool { return f.MatchesAny(name) }

// MatchesAny is Matches for something that goes by several names.
func (f Filter) MatchesAny(names ...string) bool {
	return len(f) == 0 || slices.ContainsFunc(f, func(t term) bool { return slices.ContainsFunc(names, t.matches) })
}

// Exact returns, in lower case, the only name that can match, or "". An index can find that one.
func (f Filter) Exact() string {
	if len(f) == 1 && f[0].exact {
		return f[0].text
	}
	return ""
}

// MatchesImage knows an image by its whole reference, its repository, its tag and its digest.
func (f Filter) MatchesImage(image apiv1.Image) bool {
	return f.MatchesAny(image.Image, refs.ImageName(image.Image), image.Tag, image.Digest)
}

// MatchesConfig knows config by its name, with or without its version. A term with a slash starts with the kind.
func (f Filter) MatchesConfig(c apiv1.Config) bool {
	kind := string(manifest.KindOfArtifact(c.Type)) + "/"
	return len(f) == 0 || slices.ContainsFunc(f, func(t term) bool {
		if strings.Contains(t.text, "/") {
			return t.matches(kind+c.Name) || t.matches(kind+c.Reference)
		}
		return t.matches(c.Name) || t.matches(c.Reference)
	})
}

// SearchText returns a text that the index's row of every matching workload has, or "". That
// search minds case, so the text is from a repository or a name, which have no capitals.
func SearchText(image, config Filter) (text string) {
	switch {
	case len(config) == 1:
		text = config[0].text
	case len(image) == 1 && strings.Contains(image[0].text, ":"):
		text, _, _ = strings.Cut(image[0].text, ":")
	}
	text = text[strings.LastIndexByte(text, '/')+1:]
	if strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789.-_@") != "" {
		// JSON may spell it otherwise.
		return ""
	}
	return text
}
