package config

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

var (
	propertyLine   = regexp.MustCompile(`^((?:\\.|[^\\=:\s])*)\s*[=:]?\s*(.*)$`)
	propertyEscape = regexp.MustCompile(`(?:\\u[0-9a-fA-F]{4})+|\\.`)
)

// parseProperties returns a tree for each document of a Java properties file.
func parseProperties(file string, data []byte) []*node {
	trees := []*node{{origin: file}}
	lines := strings.Split(string(data), "\n")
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
		trees[len(trees)-1].replace(origin, unescapeProperty(parts[1]), unescapeProperty(parts[2]))
	}
	return trees
}

func continues(line string) bool { return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 }

func unescapeProperty(text string) string {
	return propertyEscape.ReplaceAllStringFunc(text, func(escape string) string {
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
		return string(utf16.Decode(units))
	})
}
