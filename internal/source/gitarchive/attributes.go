package gitarchive

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/gitattributes"

	"github.com/clouddriver/clouddriver/internal/fault"
)

// maxAttributesBytes is bounded because every rule is tried on every file.
const maxAttributesBytes = 1 << 20

const exportIgnore = "export-ignore"

// attributes holds what .gitattributes files say of export-ignore. They decide what a
// bake sees, so leaving them out would deploy files that Java's Clouddriver did not.
//
// go-git reads the lines, but its matching differs from git's: it lets an earlier line
// beat a later one, panics on "dir/", and gives "**" only one try.
type attributes struct {
	// rules are in rising order of priority.
	rules  []rule
	macros map[string][]gitattributes.Attribute
}

type rule struct {
	dir string
	// pattern is relative to dir, one segment to an element.
	pattern  []string
	dirsOnly bool
	sets     []gitattributes.Attribute
}

// with returns the attributes, followed by those of the file in dir.
func (a attributes) with(objects *pack, file plumbing.Hash, dir string) (attributes, error) {
	if objects.objects[file].size > maxAttributesBytes {
		return a, fault.New(fault.TooLarge, "/%s.gitattributes is larger than %d bytes", dir, maxAttributesBytes)
	}
	text, err := objects.text(plumbing.BlobObject, file)
	if err != nil {
		return a, err
	}
	isRoot := dir == ""
	if isRoot {
		a.macros = map[string][]gitattributes.Attribute{}
	}
	var rules []rule
	for line := range strings.Lines(text) {
		parsed, ok := parseLine(line, isRoot)
		switch {
		case !ok:
		case parsed.Pattern == nil:
			a.macros[parsed.Name] = parsed.Attributes
		default:
			rules = append(rules, newRule(dir, parsed))
		}
	}
	rules = slices.DeleteFunc(rules, func(r rule) bool { return !slices.ContainsFunc(r.sets, a.matters) })
	a.rules = slices.Concat(a.rules, rules)
	return a, nil
}

// parseLine is not ok for a line that git skips.
func parseLine(line string, allowMacro bool) (parsed gitattributes.MatchAttribute, ok bool) {
	line = strings.TrimSpace(line)
	// go-git panics on a line that holds only "".
	if len(strings.Fields(line)) < 2 {
		return parsed, false
	}
	parsed, err := gitattributes.ParseAttributesLine(line, nil, allowMacro)
	// go-git takes the quotes off a pattern, and leaves its escapes.
	if unescaped, err := strconv.Unquote(`"` + parsed.Name + `"`); err == nil && line[0] == '"' {
		parsed.Name = unescaped
	}
	return parsed, err == nil && parsed.Name != "" && parsed.Name[0] != '!'
}

func newRule(dir string, line gitattributes.MatchAttribute) rule {
	pattern, dirsOnly := strings.CutSuffix(line.Name, "/")
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	segments := strings.Split(strings.TrimPrefix(pattern, "/"), "/")
	for i, segment := range segments {
		segments[i] = escapeOrSet.ReplaceAllStringFunc(segment, respellSet)
	}
	return rule{dir, segments, dirsOnly, line.Attributes}
}

var (
	escapeOrSet = regexp.MustCompile(`\\.|\[([!^]?)((?:\[:\w+:]|\\?.)(?:\[:\w+:]|\\.|[^]])*)]`)
	setMember   = regexp.MustCompile(`\[:(\w+):]|\\?(.)(?:-\\?(.))?`)

	classes = map[string]string{
		"alnum": "0-9A-Za-z", "alpha": "A-Za-z", "blank": " \t", "cntrl": "\x00-\x1f\x7f", "digit": "0-9", "graph": "!-~",
		"lower": "a-z", "print": " -~", "punct": "!-/:-@[-`{-~", "space": " \t\n\r", "upper": "A-Z", "xdigit": "0-9A-Fa-f",
	}
)

// respellSet writes one of git's sets, such as [!a], [_-] or [[:space:]], as path.Match needs it.
func respellSet(text string) string {
	parts := escapeOrSet.FindStringSubmatch(text)
	negation, members := parts[1], parts[2]
	if members == "" {
		return text
	}
	var set strings.Builder
	if negation != "" {
		set.WriteString("^")
	}
	for _, member := range setMember.FindAllStringSubmatch(members, -1) {
		class, low, high := member[1], member[2], member[3]
		if class != "" {
			set.WriteString(classes[class])
		} else {
			set.WriteString(`\` + low + `-\` + cmp.Or(high, low))
		}
	}
	return "[" + set.String() + "]"
}

func (a attributes) matters(attribute gitattributes.Attribute) bool {
	return attribute.Name() == exportIgnore || a.macros[attribute.Name()] != nil
}

// ignores lets the last mention of each attribute decide it, as git does.
func (a attributes) ignores(name string, isDir bool) bool {
	isSet := map[string]bool{}
	for _, r := range slices.Backward(a.rules) {
		if (isDir || !r.dirsOnly) && matchSegments(r.pattern, strings.Split(name[len(r.dir):], "/")) {
			a.decide(isSet, r.sets)
		}
	}
	return isSet[exportIgnore]
}

// decide adds the attributes that are still open, and those of each macro that it sets.
func (a attributes) decide(isSet map[string]bool, list []gitattributes.Attribute) {
	for _, attribute := range slices.Backward(list) {
		if _, decided := isSet[attribute.Name()]; decided {
			continue
		}
		isSet[attribute.Name()] = attribute.IsSet()
		if attribute.IsSet() {
			a.decide(isSet, a.macros[attribute.Name()])
		}
	}
}

// matchSegments goes back only to the latest "**", which keeps a pattern full of
// them from taking exponential time.
func matchSegments(pattern, name []string) bool {
	p, n := 0, 0
	// star is the place of that "**" in the pattern, and afterStar that of the first name which it has not taken.
	star, afterStar := -1, 0
	for n < len(name) {
		switch {
		case p == len(pattern)-1 && pattern[p] == "**":
			return true
		case p < len(pattern) && pattern[p] == "**":
			star, afterStar = p, n
			p++
		case p < len(pattern) && matchSegment(pattern[p], name[n]):
			p++
			n++
		case star >= 0:
			afterStar++
			p, n = star+1, afterStar
		default:
			return false
		}
	}
	return p == len(pattern)
}

func matchSegment(pattern, name string) bool {
	matched, err := path.Match(pattern, name)
	return err == nil && matched
}
