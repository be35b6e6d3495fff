package hostcheck

import (
	"errors"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// threadFiles are the files of a thread that State needs. Only the first
// must be readable.
var threadFiles = [...]string{"status", "cgroup", "attr/current", "attr/exec", "oom_score_adj", "loginuid", "../../coredump_filter"}

// threadDir is a thread's directory in /proc, with threadFiles open. The kernel
// writes them anew for each read, and ties them to the thread, not to its
// number. One goroutine has it at a time.
type threadDir struct {
	tid   int
	dir   int
	files [len(threadFiles)]int
	// hasSessionKeyring never becomes false again, since a thread can only change that for another.
	hasSessionKeyring bool
	// These spare each reading its garbage.
	statusSpace, factSpace [2048]byte
}

// lastCaller stays open between launches, since opening is a third of the cost
// of reading a thread's state.
var lastCaller atomic.Pointer[threadDir]

// rememberCaller closes the directory that it replaces. Race: none, since
// whoever swaps one out is the only one to have it.
func rememberCaller(d *threadDir) { lastCaller.Swap(d).close() }

// Forget lets go of /proc, and makes the next launch find it afresh. Each
// launch leads here in the end: when it fails, or when its keeper leaves.
func Forget() { rememberCaller(nil) }

func openThreadDir(path string, tid int) (*threadDir, error) {
	dir, err := openAboveStdio(unix.AT_FDCWD, path, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	d := &threadDir{tid: tid, dir: dir}
	for i, name := range threadFiles {
		var failure error
		if d.files[i], failure = openAboveStdio(dir, name, unix.O_RDONLY); isOutOfFiles(failure) || i == 0 {
			err = failure
		}
	}
	if err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

// openAboveStdio leaves 0, 1 and 2 to a host that has closed them. It may put
// its own files there, which we would then close as ours.
func openAboveStdio(dir int, path string, flags int) (int, error) {
	fd, err := unix.Openat(dir, path, flags|unix.O_CLOEXEC, 0)
	if err != nil || fd > 2 {
		return fd, err
	}
	defer unix.Close(fd)
	return unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
}

// appendFile adds one of threadFiles to buf. A read that has room to spare
// gets the whole of such a file.
func (d *threadDir) appendFile(buf []byte, file int) ([]byte, error) {
	for room := 512; ; room = 2 * cap(buf) {
		buf = slices.Grow(buf, room)
		n, err := unix.Pread(d.files[file], buf[len(buf):cap(buf)], 0)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return buf, err
		case len(buf)+n < cap(buf):
			return buf[:len(buf)+n], nil
		}
	}
}

func (d *threadDir) close() {
	if d == nil {
		return
	}
	unix.Close(d.dir)
	for _, fd := range d.files {
		if fd >= 0 {
			unix.Close(fd)
		}
	}
}
