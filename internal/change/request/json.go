package request

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/textfile"
)

// reader walks a body in place. The first problem is kept in err, and ends every
// loop, so that a walk need not check each step.
type reader struct {
	decoder *jsontext.Decoder
	text    []byte
	lenient bool
	err     error
}

// newReader takes the last of a repeated key, as Java does. A lenient one reads
// what is not Unicode as U+FFFD.
func newReader(text []byte, lenient bool) *reader {
	// The decoder reads a bytes.Buffer without copying it.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(lenient))
	return &reader{decoder: decoder, text: text, lenient: lenient}
}

// CheckJSON refuses a body that is not one JSON value in UTF-8.
func CheckJSON(body []byte) error {
	r := newReader(body, false)
	r.raw()
	return r.end()
}

func (r *reader) refuse(format string, args ...any) {
	if r.err == nil {
		r.err = fault.New(fault.Invalid, format, args...)
	}
}

// peek returns the kind of the next value, or 0 after a problem.
func (r *reader) peek() jsontext.Kind {
	if r.err != nil {
		return 0
	}
	return r.decoder.PeekKind()
}

// bracket reads the start or the end of an object or a list.
func (r *reader) bracket() {
	if r.err == nil {
		_, err := r.decoder.ReadToken()
		r.explain(err)
	}
}

// more reports whether the open object or list goes on, and closes it if not.
func (r *reader) more() bool {
	if kind := r.peek(); kind == '}' || kind == ']' {
		r.bracket()
		return false
	}
	return r.err == nil
}

// raw returns the next value as it is written.
func (r *reader) raw() []byte {
	if r.err != nil {
		return nil
	}
	value, err := r.decoder.ReadValue()
	r.explain(err)
	return value
}

// end checks that nothing follows the body's value, and returns the first problem.
func (r *reader) end() error {
	if r.err != nil {
		return r.err
	}
	rest := bytes.TrimLeft(r.text[r.decoder.InputOffset():], " \t\r\n")
	if len(rest) > 0 {
		r.explain(&jsontext.SyntacticError{
			ByteOffset: int64(len(r.text) - len(rest)), Err: errors.New("it holds more than one JSON value"),
		})
	}
	return r.err
}

var surrogate = regexp.MustCompile(`^\\u[dD][89a-fA-F][0-9a-fA-F]{2}`)

// explain words the decoder's error. It quotes at most one character, since the
// text may be a Secret's.
func (r *reader) explain(err error) {
	if err == nil {
		return
	}
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok || errors.Is(err, io.ErrUnexpectedEOF) {
		r.refuse("the body is not valid JSON: it ends too soon, at byte %d", len(r.text))
		return
	}
	at := min(int(syntax.ByteOffset), len(r.text))
	where := fmt.Sprintf("on line %d, at byte %d", textfile.LineAt(r.text, at), at)
	if syntax.JSONPointer != "" {
		where += ", in " + shorten(string(syntax.JSONPointer))
	}
	rest := r.text[at:]
	first, width := utf8.DecodeRune(rest)
	switch {
	case width == 1 && (first == utf8.RuneError || first == 0):
		// UTF-16 with no byte order mark shows itself by its zero bytes.
		r.refuse("the body must be UTF-8, and is not %s", where)
	case surrogate.Match(rest):
		r.refuse("the body escapes half of a surrogate pair, which UTF-8 cannot hold, %s", where)
	case first == '\\':
		r.refuse("the body is not valid JSON: invalid escape, %s", where)
	default:
		r.refuse("the body is not valid JSON: %v, %s", syntax.Err, where)
	}
}

// shorten cuts a caller's text to what a message can quote.
func shorten(text string) string {
	const longest = 500
	if len(text) <= longest {
		return text
	}
	return string(bytes.ToValidUTF8([]byte(text[:longest]), nil)) + "..."
}

// unquote returns the text of a string that raw returned.
func (r *reader) unquote(quoted []byte) string {
	if len(quoted) < 2 {
		return ""
	}
	if bytes.IndexByte(quoted, '\\') < 0 && (!r.lenient || utf8.Valid(quoted)) {
		return string(quoted[1 : len(quoted)-1])
	}
	// The decoder has refused whatever is not to be replaced.
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted)
	return string(text)
}

// value builds the next value as manifest.Decode would, except for its numbers.
func (r *reader) value() any {
	switch r.peek() {
	case '{':
		return r.object(func(string) any { return r.value() })
	case '[':
		return r.list(r.value)
	case '"':
		return r.unquote(r.raw())
	case 't', 'f':
		return string(r.raw()) == "true"
	case '0':
		return r.number()
	}
	r.raw()
	return nil
}

// number returns an int64, or else a json.Number, since 1.10 may be meant as text.
// What leaves this package goes through manifest.Normalize or manifest.ParseNumbers.
func (r *reader) number() any {
	text := r.raw()
	if whole, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return whole
	}
	number := json.Number(text)
	if _, err := number.Float64(); err != nil {
		r.refuse("the body holds a number that is out of range")
	}
	return number
}

func (r *reader) object(member func(key string) any) map[string]any {
	object := map[string]any{}
	r.bracket()
	for r.more() {
		key := r.unquote(r.raw())
		object[key] = member(key)
	}
	return object
}

func (r *reader) list(item func() any) []any {
	list := []any{}
	r.bracket()
	for r.more() {
		list = append(list, item())
	}
	return list
}
