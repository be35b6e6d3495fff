//go:build linux || darwin

package hostcheck

import (
	"fmt"
	"os"
)

// Remote is the process that started this one to run commands for it.
type Remote struct {
	pid   int
	stdio [3]*os.File
	// state is the host's when it started this process.
	state State
	gone  chan struct{}
}

// Watch takes the parent process, whose id is pid, as the host. Its
// descriptors 0, 1 and 2 are stdio here; a nil one can't be inherited. With a
// pid of zero only those are known, and Gone never closes.
func Watch(pid int, stdio [3]*os.File) (*Remote, error) {
	h := &Remote{pid: pid, stdio: stdio, gone: make(chan struct{})}
	if pid == 0 {
		return h, nil
	}
	if err := h.watch(); err != nil {
		return nil, err
	}
	// Race: a parent's number is its own for as long as it is our parent, so
	// all that watch opened and read was the host's.
	if os.Getppid() != pid {
		return nil, fmt.Errorf("process %d is not this server's parent, or has ended", pid)
	}
	return h, nil
}

// Gone is closed when the host has died.
func (h *Remote) Gone() <-chan struct{} { return h.gone }

// Stdio is the host's descriptor 0, 1 or 2, or nil if this process was not given it.
func (h *Remote) Stdio(fd int) *os.File { return h.stdio[fd] }
