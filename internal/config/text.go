package config

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf16"
	"unicode/utf8"
)

// readText returns a file as UTF-8, with no byte order mark and LF line ends.
func readText(path string) (text []byte, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if text, err = io.ReadAll(io.LimitReader(file, maxFileBytes+1)); err != nil {
		return nil, err
	}
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileBytes>>20)
	}
	text = bytes.TrimLeft(fromUTF16(text), "\uFEFF")
	// Files that were joined end to end have a mark at the start of each part.
	for _, ending := range []string{"\r\n", "\r", "\n\uFEFF"} {
		text = bytes.ReplaceAll(text, []byte(ending), []byte("\n"))
	}
	number := 0
	for line := range bytes.Lines(text) {
		// Guessing an encoding could change a password or a role unseen.
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("%s:%d: this is not UTF-8 or UTF-16 text; save the file as UTF-8", path, number)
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
