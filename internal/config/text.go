package config

import (
	"errors"
	"os"

	"github.com/clouddriver/clouddriver/internal/textfile"
)

// readText returns a file as UTF-8, with no byte order mark and LF line ends.
func readText(path string) (text []byte, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	return textfile.Read(path, file, maxFileBytes)
}
