package hostcheck

import "golang.org/x/sys/unix"

// socketPeer is the process that last used a socket's other end, or zero.
func socketPeer(socket int) int {
	pid, _ := unix.GetsockoptInt(socket, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
	return pid
}
