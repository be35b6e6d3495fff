package host

import (
	"errors"
	"runtime"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/tree"
)

// The mechanism's name, and the most that it can promise.
const (
	Mechanism   = "subreaper"
	Containment = contract.ContainsTree
)

const (
	emptyProof = tree.Proof
	lastSignal = 64
	// directoryFlags open a directory that may be entered but not listed.
	directoryFlags = unix.O_PATH
	argumentLimit  = "128 KiB for one argument, variable or command string, and ARG_MAX for all of them"
)

func pendingBytes(pipe int) uint32 {
	n, _ := unix.IoctlGetUint32(pipe, unix.TIOCINQ) // FIONREAD, under the name that x/sys has for it
	return n
}

func closingPipe(ends *[2]int) error { return unix.Pipe2(ends[:], unix.O_CLOEXEC) }

func socketPair() (ours, theirs int, err error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	return ends[0], ends[1], err
}

// reopenPipe replaces fd with another open file for the same pipe, if it can.
func reopenPipe(fd, flags int) int {
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFIFO {
		return fd
	}
	separate, err := unix.Open("/proc/self/fd/"+strconv.Itoa(fd), flags&unix.O_ACCMODE|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return fd
	}
	unix.Close(fd)
	return separate
}

func widenPipe(fd, size int) {
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, size) // the usual size works too
}

// writeQuietly writes to a pipe without raising SIGPIPE, which would end a host
// that has left that signal at its default.
func writeQuietly(fd int, data []byte) (int, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var only, before unix.Sigset_t
	only.Val[0] = 1 << (unix.SIGPIPE - 1)
	if err := unix.PthreadSigmask(unix.SIG_BLOCK, &only, &before); err != nil {
		return 0, err
	}
	defer unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) //nolint:errcheck // it has just worked
	n, err := unix.Write(fd, data)
	if errors.Is(err, unix.EPIPE) {
		// The signal is pending on this thread alone, so it is ours that we take.
		const sigsetSize = 8
		var now unix.Timespec
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGTIMEDWAIT, uintptr(unsafe.Pointer(&only)), 0, uintptr(unsafe.Pointer(&now)), sigsetSize, 0, 0)
	}
	return n, err
}
