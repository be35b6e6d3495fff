//go:build linux || darwin

package host

import (
	"fmt"
	"os"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
)

// RemoteHost is the process that started this one to run commands for it.
type RemoteHost struct {
	pid   int
	stdio [3]*os.File
	// state is the host's when it started this process.
	state hostState
	gone  chan struct{}
}

// WatchHost takes the parent process, whose id is pid, as the host. Its
// descriptors 0, 1 and 2 are stdio here; a nil one can't be inherited. With a
// pid of zero only those are known, and Gone never closes.
func WatchHost(pid int, stdio [3]*os.File) (*RemoteHost, error) {
	h := &RemoteHost{pid: pid, stdio: stdio, gone: make(chan struct{})}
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
func (h *RemoteHost) Gone() <-chan struct{} { return h.gone }

func (h *RemoteHost) inherit(fd int) (int, error) {
	if h.stdio[fd] == nil {
		return 0, fmt.Errorf("%w: inherit needs the host's descriptor, which this server was not given", contract.ErrUnsupported)
	}
	return duplicate(h.stdio[fd])
}
