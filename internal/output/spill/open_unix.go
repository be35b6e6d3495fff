//go:build unix

package spill

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	mode        = 0o600
	errTooLarge = syscall.EFBIG
)

var (
	errReplaced = errors.New("was replaced while it was being opened")
	errInUse    = errors.New("is being written by another job")
)

func open(path string) (*os.File, error) {
	// O_EXCL follows no link, not even a dangling one.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return reuse(path)
	}
	if err != nil {
		return nil, err
	}
	// Race: another job may find the new file first. Whichever locks it has it.
	if err := lock(file); err != nil {
		_ = file.Close()
		return nil, err
	}
	// This only undoes the umask, so a file system without modes may refuse it.
	_ = file.Chmod(mode)
	return file, nil
}

// lock keeps two jobs, of any hosts, from writing over each other. A file
// system without locks does without.
func lock(file *os.File) error {
	if errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		return refusal(file.Name(), errInUse)
	}
	return nil
}

// unlock doesn't leave it to the close, since a fork of the host shares the lock.
func unlock(file *os.File) { _ = unix.Flock(int(file.Fd()), unix.LOCK_UN) }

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
	if err := lock(file); err != nil {
		return err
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
