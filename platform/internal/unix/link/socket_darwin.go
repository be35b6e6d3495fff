package link

import "golang.org/x/sys/unix"

const (
	receiveFlags = unix.MSG_DONTWAIT
	// mostWithFiles is how many bytes may go in the write that carries
	// descriptors. With one, that write happens whole or not at all, however
	// little room the socket has.
	mostWithFiles = 1
)

// closeOnExec stands in for MSG_CMSG_CLOEXEC. Race: none, because a keeper
// forks only on the goroutine that receives.
func closeOnExec(files []int) {
	for _, fd := range files {
		unix.CloseOnExec(fd)
	}
}
