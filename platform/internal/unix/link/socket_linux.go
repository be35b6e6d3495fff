package link

import "golang.org/x/sys/unix"

const (
	receiveFlags = unix.MSG_DONTWAIT | unix.MSG_CMSG_CLOEXEC
	// mostWithFiles is how many bytes may go in the write that carries descriptors.
	mostWithFiles = MaxFrame
)

// closeOnExec has nothing to add to receiveFlags.
func closeOnExec([]int) {}
