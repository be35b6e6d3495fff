package wasmhost

import (
	"os"

	"golang.org/x/sys/unix"
)

// openToEnter opens a directory, though it may not be one that can be listed.
func openToEnter(root *os.Root, name string) (*os.File, error) {
	return root.OpenFile(name, unix.O_PATH|unix.O_DIRECTORY, 0)
}
