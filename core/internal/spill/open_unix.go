//go:build unix

package spill

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"syscall"
)

const (
	mode        = 0o600
	errTooLarge = syscall.EFBIG
)

var errReplaced = errors.New("was replaced while it was being opened")

func open(path string) (*os.File, error) {
	// O_EXCL follows no link, not even a dangling one.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return reuse(path)
	}
	if err == nil {
		// This only undoes the umask, so a file system without modes may refuse it.
		_ = file.Chmod(mode)
	}
	return file, err
}

func reuse(path string) (*os.File, error) {
	// Look first, since merely opening a FIFO or a device has effects.
	seen, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	if reason := unfit(seen); reason != nil {
		return nil, refusal(path, reason)
	}
	// Race: the path may be swapped after the look. These flags keep the open
	// from following, waiting or changing anything, and claim checks what it got.
	file, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	if err := claim(file, seen); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// claim empties file and makes it private, if it is the one that was seen.
func claim(file *os.File, seen fs.FileInfo) error {
	opened, err := file.Stat()
	if err != nil {
		return err
	}
	if !os.SameFile(seen, opened) {
		return refusal(file.Name(), errReplaced)
	}
	if reason := unfit(opened); reason != nil {
		return refusal(file.Name(), reason)
	}
	if err := file.Chmod(mode); err != nil {
		return err
	}
	return file.Truncate(0)
}

func unfit(info fs.FileInfo) error {
	stat := info.Sys().(*syscall.Stat_t)
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		return errSymlink
	case !info.Mode().IsRegular():
		return errNotRegular
	case stat.Nlink > 1:
		return errHardLink
	case int(stat.Uid) != os.Geteuid():
		return errNotOurs
	}
	return nil
}

// allowedSize is RLIMIT_FSIZE. A write past it raises SIGXFSZ, which would
// kill a host that has loaded pinfold as a library and doesn't ignore it.
func allowedSize() int64 {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit); err != nil {
		return math.MaxInt64
	}
	return int64(min(limit.Cur, math.MaxInt64))
}
