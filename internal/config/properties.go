package config

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/clouddriver/clouddriver/internal/textfile"
)

var (
	propertyLine   = regexp.MustCompile(`^((?:\\.|[^\\=:\s])*)\s*[=:]?\s*(.*)$`)
	propertyEscape = regexp.MustCompile(`(?:\\u[0-9a-fA-F]{4})+|\\.`)
	lineEnd        = regexp.MustCompile(`\r\n?|\n`)
)

// parseProperties returns a tree for each document of a Java properties file.
func parseProperties(file string, text []byte) ([]*node, error) {
	if err := textfile.CheckLineEnds(file, text); err != nil {
		return nil, err
	}
	trees := []*node{{origin: file}}
	lines := lineEnd.Split(string(text), -1)
	for i := 0; i < len(lines); i++ {
		origin, line := file+":"+strconv.Itoa(i+1), strings.TrimLeft(lines[i], " \t\f")
		if separator := strings.TrimSpace(lines[i]); separator == "#---" || separator == "!---" {
			trees = append(trees, &node{origin: file})
		}
		if line == "" || line[0] == '#' || line[0] == '!' {
			continue
		}
		var whole strings.Builder
		for continues(line) && i+1 < len(lines) {
			i++
			whole.WriteString(line[:len(line)-1])
			line = strings.TrimLeft(lines[i], " \t\f")
		}
		parts := propertyLine.FindStringSubmatch(whole.String() + line)
		name, nameOK := unescapeProperty(parts[1])
		value, valueOK := unescapeProperty(parts[2])
		if !nameOK || !valueOK {
			return nil, fmt.Errorf("%s: an escape is half of a surrogate pair", origin)
		}
		trees[len(trees)-1].replace(origin, name, value)
	}
	return trees, nil
}

func continues(line string) bool { return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 }

// unescapeProperty also reports whether the escapes make valid text.
func unescapeProperty(text string) (plain string, valid bool) {
	valid = true
	plain = propertyEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if i := strings.IndexByte("tnrf", escape[1]); i >= 0 {
			return "\t\n\r\f"[i : i+1]
		}
		if escape[1] != 'u' || len(escape) == 2 {
			return escape[1:]
		}
		var units []uint16
		for digits := range strings.SplitSeq(escape[2:], `\u`) {
			unit, _ := strconv.ParseUint(digits, 16, 16)
			units = append(units, uint16(unit))
		}
		runes := utf16.Decode(units)
		valid = valid && slices.Equal(utf16.Encode(runes), units)
		return string(runes)
	})
	return plain, valid
}
