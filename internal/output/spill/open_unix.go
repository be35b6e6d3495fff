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

// place is a name in a directory, and the path that led there.
type place struct {
	dir        int
	name, path string
}

func (p place) open(flags int) (*os.File, error) {
	for {
		fd, err := unix.Openat(p.dir, p.name, flags|unix.O_WRONLY|unix.O_CLOEXEC, mode)
		if err == nil {
			return os.NewFile(uintptr(fd), p.path), nil
		} else if !errors.Is(err, unix.EINTR) {
			return nil, refusal(p.path, err)
		}
	}
}

func open(path string, untrusted []string) (*os.File, error) {
	dir, name, err := openFolder(path, untrusted)
	if err != nil {
		return nil, err
	}
	defer closeFolder(dir)
	at := place{dir, name, path}
	// O_EXCL follows no link, not even a dangling one.
	file, err := at.open(unix.O_CREAT | unix.O_EXCL)
	if errors.Is(err, fs.ErrExist) {
		return reuse(at)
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

func reuse(at place) (*os.File, error) {
	// Look first, since merely opening a FIFO or a device has effects.
	seen := new(unix.Stat_t)
	if err := unix.Fstatat(at.dir, at.name, seen, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return nil, refusal(at.path, err)
	}
	if reason := unfit(seen); reason != nil {
		return nil, refusal(at.path, reason)
	}
	// Race: the path may be swapped after the look. These flags keep the open
	// from following, waiting or changing anything, and claim checks what it got.
	file, err := at.open(unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_NOCTTY)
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
func claim(file *os.File, seen *unix.Stat_t) error {
	opened := new(unix.Stat_t)
	if err := unix.Fstat(int(file.Fd()), opened); err != nil {
		return refusal(file.Name(), err)
	}
	if seen.Dev != opened.Dev || seen.Ino != opened.Ino {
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

func unfit(stat *unix.Stat_t) error {
	switch {
	case stat.Mode&unix.S_IFMT == unix.S_IFLNK:
		return errSymlink
	case stat.Mode&unix.S_IFMT != unix.S_IFREG:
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
