// Package textfile turns bytes into text. A byte order mark says whether they
// are UTF-8 or UTF-16, and without one they are UTF-8. Nothing is guessed or
// repaired, since that could change a password or a manifest unseen: what is not
// valid text is an error with the file and the line. Line ends stay as they are.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileBytes is the most that ReadFile reads.
const MaxFileBytes = 16 << 20

// ReadFile is Read for a file of settings or credentials.
func ReadFile(path string) (text []byte, err error) {
	file, err := os.Open(path) //nolint:gosec // The operator names the file.
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	return Read(path, file, MaxFileBytes)
}

// Read is Decode for a stream, which may hold at most limit bytes.
func Read(name string, r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, limit>>20)
	}
	return Decode(name, data)
}

// Decode returns data as UTF-8 with no byte order mark. Name is for errors.
func Decode(name string, data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	refuse := func(offset int, problem string) ([]byte, error) {
		return nil, fmt.Errorf("%s:%d: %s", name, LineAt(text, offset), problem)
	}
	if at := bytes.IndexByte(text, 0); at >= 0 {
		return refuse(at, "this has a zero byte, as UTF-16 with no byte order mark does; save it as UTF-8")
	}
	if err != nil {
		return refuse(len(text), "this is not UTF-8 text; save it as UTF-8")
	}
	// The UTF-16 decoder reports nothing, and puts U+FFFD for what it cannot read.
	if at := bytes.IndexRune(text, utf8.RuneError); at >= 0 && !utf8.Valid(data) {
		return refuse(at, "this UTF-16 text has a broken character; correct it, and save it as UTF-8")
	}
	// A parser would take such a mark for a part of the line's key.
	const innerMark = "the line starts with a second byte order mark, as when files are joined; remove it"
	if bytes.HasPrefix(text, []byte("\ufeff")) {
		return refuse(0, innerMark)
	}
	for _, start := range []string{"\n\ufeff", "\r\ufeff"} {
		if at := bytes.Index(text, []byte(start)); at >= 0 {
			return refuse(at+1, innerMark)
		}
	}
	return text, nil
}

// CheckLineEnds is for formats in which an empty line can be part of a value. It
// refuses text that was converted to CRLF twice, which reads as twice the lines.
func CheckLineEnds(name string, text []byte) error {
	if at := bytes.Index(text, []byte("\r\r\n")); at >= 0 {
		return fmt.Errorf("%s:%d: the line ends in CR CR LF; save it with LF or CRLF line ends", name, LineAt(text, at))
	}
	return nil
}

// LineAt returns the number, from 1, of the line that holds a byte. A line ends
// in LF, CRLF or CR.
func LineAt(text []byte, offset int) int {
	count := func(end string) int { return bytes.Count(text[:offset], []byte(end)) }
	return 1 + count("\n") + count("\r") - count("\r\n")
}
