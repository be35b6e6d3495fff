//go:build linux || darwin

package hostcheck

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Remote is the process that started this one to run commands for it.
type Remote struct {
	pid      int
	isParent bool
	stdio    [3]*os.File
	// state is the host's when it started this process.
	state State
	gone  chan struct{}
}

// Watch takes process pid as the host. It is the parent, or else made the
// socket on stdin, as when it started this process through a shell. Its
// descriptors 0, 1 and 2 are stdio here; a nil one can't be inherited. With a
// pid of zero only those are known, and Gone never closes.
func Watch(pid int, stdio [3]*os.File) (*Remote, error) {
	h := &Remote{pid: pid, isParent: os.Getppid() == pid, stdio: stdio, gone: make(chan struct{})}
	if pid == 0 {
		return h, nil
	}
	if err := h.watch(); err != nil {
		return nil, err
	}
	// Race: the number was the host's before watch and still is, so all that
	// watch opened and read was the host's.
	if !h.lives() {
		return nil, fmt.Errorf("process %d is not this server's parent, or has ended", pid)
	}
	return h, nil
}

// lives says that the host's number is still its own: a parent's is for as long
// as it is our parent, and a socket's maker closes it by dying. If a fork of the
// maker keeps it open, the number may be a stranger's, which is only ever read.
func (h *Remote) lives() bool {
	if h.isParent {
		return os.Getppid() == h.pid
	}
	stdin := []unix.PollFd{{Fd: 0, Events: unix.POLLIN}}
	_, _ = unix.Poll(stdin, 0) // a failure shows no hang-up
	return socketPeer(0) == h.pid && stdin[0].Revents&unix.POLLHUP == 0
}

// Gone is closed when the host has died.
func (h *Remote) Gone() <-chan struct{} { return h.gone }

// Stdio is the host's descriptor 0, 1 or 2, or nil if this process was not given it.
func (h *Remote) Stdio(fd int) *os.File { return h.stdio[fd] }
