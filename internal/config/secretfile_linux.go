package config

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// privateFile lives in memory, since the stock install has no writable volume.
// Its name holds the process id, so that child processes can open it too.
func privateFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("secret", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd))
	if err := file.Chmod(0o600); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
