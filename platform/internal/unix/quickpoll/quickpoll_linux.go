// Package quickpoll waits briefly without telling Go's scheduler. A wait that
// it is told of wakes its monitor thread, which then spins for a while and
// takes the processor from the command: a tenth of a short command's time.
package quickpoll

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Longest bounds a wait, during which one of Go's processors does nothing else.
// A collection isn't held up: its signal ends the wait.
const Longest = 3 * time.Millisecond

// Poll is unix.Poll for at most d, or Longest.
func Poll(fds []unix.PollFd, d time.Duration) (int, error) {
	timeout := unix.NsecToTimespec(int64(min(d, Longest)))
	n, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&fds[0])), uintptr(len(fds)), uintptr(unsafe.Pointer(&timeout)), 0, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
