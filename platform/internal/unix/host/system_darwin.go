package host

import (
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/darwin/xnu"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/tree"
)

// The mechanism's name, and the most that it can promise.
const (
	Mechanism   = "process_tracking"
	Containment = contract.ContainsBestEffort
)

const (
	emptyProof = tree.Proof
	lastSignal = xnu.LastSignal
	// directoryFlags open a directory that may be entered but not listed.
	directoryFlags = xnu.OpenForSearch
	argumentLimit  = "ARG_MAX for the arguments and variables together"
)

func pendingBytes(pipe int) uint32 {
	n, _ := unix.IoctlGetInt(pipe, xnu.PendingBytes)
	return uint32(n)
}

func closingPipe(ends *[2]int) (err error) {
	*ends, err = xnu.Pipe()
	return err
}

func socketPair() (ours, theirs int, err error) {
	ends, err := xnu.SocketPair()
	if err != nil {
		return 0, 0, err
	}
	// The usual 8 KiB is less than a long report, which a keeper writes without
	// waiting for a host that may be busy.
	const bufferSize = 256 << 10
	for _, fd := range ends {
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_SNDBUF, bufferSize) // the usual size works too
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, bufferSize)
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_NOSIGPIPE, 1) // for a kernel that ignores MSG_NOSIGNAL
	}
	return ends[0], ends[1], nil
}

// widenPipe does nothing: the kernel grows a busy pipe by itself.
func widenPipe(_, _ int) {}

// writeQuietly writes to a pipe without raising SIGPIPE, which would end a host
// that has left that signal at its default.
func writeQuietly(fd int, data []byte) (int, error) {
	// The flag belongs to the open file, which is ours alone.
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETNOSIGPIPE, 1); err != nil {
		return 0, err
	}
	return unix.Write(fd, data)
}

// reopenPipe has no way to get another open file for a pipe.
func reopenPipe(fd, _ int) int { return fd }
