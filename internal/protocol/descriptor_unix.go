//go:build unix

package protocol

import (
	"os"

	"golang.org/x/sys/unix"
)

// duplicate gives a file of our own, so that the host may close its descriptor.
func duplicate(fd int) (*os.File, error) {
	own, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(own), "host"), nil
}
