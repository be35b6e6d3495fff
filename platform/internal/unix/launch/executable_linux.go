package launch

import (
	"sync"

	"golang.org/x/sys/unix"
)

// executables holds each of pinfold's own files open from its first use, so that
// a running host keeps its own version through an upgrade.
var executables struct {
	sync.Mutex
	byPath map[string]*executable
}

type executable struct {
	fd     int
	pinned bool
}

// OpenExecutable returns a descriptor of the file that was first at path, for the
// caller to close. An empty path is the running program.
func OpenExecutable(path string) (int, error) {
	if path == "" {
		return unix.Open("/proc/self/exe", unix.O_PATH|unix.O_CLOEXEC, 0)
	}
	executables.Lock()
	defer executables.Unlock()
	held, ok := executables.byPath[path]
	if !ok {
		fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return 0, err
		}
		if executables.byPath == nil {
			executables.byPath = map[string]*executable{}
		}
		held = &executable{fd: fd}
		executables.byPath[path] = held
	}
	return unix.FcntlInt(uintptr(held.fd), unix.F_DUPFD_CLOEXEC, 3)
}

// PinExecutables keeps those that are held for good, since a sandboxed command may
// put a file of its own in their place. It can't write to the one that its keeper runs.
func PinExecutables() {
	executables.Lock()
	defer executables.Unlock()
	for _, held := range executables.byPath {
		held.pinned = true
	}
}

// ForgetExecutable lets a bad one be replaced, unless it is pinned.
func ForgetExecutable(path string) {
	executables.Lock()
	defer executables.Unlock()
	if held, ok := executables.byPath[path]; ok && !held.pinned {
		unix.Close(held.fd)
		delete(executables.byPath, path)
	}
}
