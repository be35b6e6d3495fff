// Package quickpoll is a plain poll here, since every call goes through the C library.
package quickpoll

import (
	"time"

	"golang.org/x/sys/unix"
)

// Longest bounds a wait.
const Longest = 3 * time.Millisecond

// Poll is unix.Poll for at most d, or Longest.
func Poll(fds []unix.PollFd, d time.Duration) (int, error) {
	return unix.Poll(fds, int(min(d, Longest)/time.Millisecond)+1)
}
