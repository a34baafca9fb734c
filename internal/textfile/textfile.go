// Package textfile reads text as editors, shells and Windows save it.
package textfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"regexp"
	"unicode/utf16"
	"unicode/utf8"
)

// Read returns at most limit bytes as UTF-8, with no byte order mark and LF line
// ends. Name is for errors.
func Read(name string, r io.Reader, limit int64) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(text)) > limit {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, limit>>20)
	}
	text = bytes.TrimLeft(fromUTF16(text), "\uFEFF")
	// A second conversion to CRLF doubles the CR. Files that were joined end to
	// end have a mark at the start of each part.
	for _, ending := range []string{"\r\r\n", "\r\n", "\r", "\n\uFEFF"} {
		text = bytes.ReplaceAll(text, []byte(ending), []byte("\n"))
	}
	number := 0
	for line := range bytes.Lines(text) {
		// Guessing an encoding could change a password or a role unseen.
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("%s:%d: this is not UTF-8 or UTF-16 text; save the file as UTF-8", name, number)
		}
	}
	return text, nil
}

// fromUTF16 knows the encoding by its mark, or by the zero byte that any ASCII
// character has in it. Other text comes back unchanged.
func fromUTF16(data []byte) []byte {
	var order binary.ByteOrder
	switch {
	case len(data) < 2 || len(data)%2 != 0:
		return data
	case data[0] == 0xFF && data[1] == 0xFE, data[1] == 0:
		order = binary.LittleEndian
	case data[0] == 0xFE && data[1] == 0xFF, data[0] == 0:
		order = binary.BigEndian
	default:
		return data
	}
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return []byte(string(utf16.Decode(units)))
}

// Text pasted from a page or a chat has faults that cannot be seen, and that
// the parser does not name.
var pasteFaults = []struct {
	pattern *regexp.Regexp
	name    string
}{
	{regexp.MustCompile("(?m)^```"), "is a Markdown fence"},
	{regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`), "is indented with a tab, where YAML needs spaces"},
	{regexp.MustCompile(`(?m)^[^#\n]*\x{A0}`), "has a no-break space"},
}

// LikelyCause returns a remark to append to a YAML syntax error, or nothing.
func LikelyCause(text []byte) string {
	for _, fault := range pasteFaults {
		if at := fault.pattern.FindIndex(text); at != nil {
			return fmt.Sprintf(" (line %d %s)", LineAt(text, at[0]), fault.name)
		}
	}
	return ""
}

// LineAt returns the number, from 1, of the line that holds a byte.
func LineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }
