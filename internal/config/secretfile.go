package config

import (
	"crypto/sha256"
	"errors"
	"os"
	"sync"
)

// secretFiles lasts as long as the process, because an earlier Config may still
// be in use. Equal contents keep one name, so a reload sees no change.
var secretFiles = struct {
	sync.Mutex
	open map[[sha256.Size]byte]*os.File
}{open: map[[sha256.Size]byte]*os.File{}}

// secretFile returns the name of a private file with these contents.
func secretFile(contents string) (string, error) {
	secretFiles.Lock()
	defer secretFiles.Unlock()
	digest := sha256.Sum256([]byte(contents))
	if file := secretFiles.open[digest]; file != nil {
		return file.Name(), nil
	}
	file, err := privateFile()
	if err != nil {
		return "", err
	}
	if _, err := file.WriteString(contents); err != nil {
		return "", errors.Join(err, file.Close())
	}
	secretFiles.open[digest] = file
	return file.Name(), nil
}
