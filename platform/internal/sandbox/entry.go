//go:build linux || darwin

package sandbox

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// makeEntry makes a folder or an empty file at a clean, absolute path. A command may
// have put a link or a named pipe on the way, so it goes only through folders.
func makeEntry(path string, isDir bool, mode uint32) error {
	parent, err := openFolder(filepath.Dir(path))
	if err == nil {
		defer unix.Close(parent)
		var file int
		if isDir {
			err = unix.Mkdirat(parent, filepath.Base(path), mode)
		} else if file, err = unix.Openat(parent, filepath.Base(path), unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, mode); err == nil {
			unix.Close(file)
		}
	}
	if err != nil {
		return &os.PathError{Op: "make", Path: printable(path), Err: err}
	}
	return nil
}
