package hostcheck

import (
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/linux/procfs"
)

// watch records the host's state, and closes h.gone at its death.
func (h *Remote) watch() error {
	// We have the state of the thread that started us.
	starter := h.pid
	for _, thread := range procfs.Threads(h.pid) {
		if children, _ := procfs.Children(h.pid, []int{thread}); slices.Contains(children, os.Getpid()) {
			starter = thread
		}
	}
	// A host that can't be read now can't be later, and Check allows for that.
	h.state, _ = h.readState(starter)

	pidfd, err := unix.PidfdOpen(h.pid, 0)
	go func() {
		defer close(h.gone)
		// Without a pidfd, there is no event for it.
		for watched := []unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}; h.lives(); {
			if err != nil {
				time.Sleep(100 * time.Millisecond)
			} else if n, _ := unix.Poll(watched, -1); n > 0 {
				return
			}
		}
	}()
	return nil
}

func (h *Remote) readState(thread int) (State, error) {
	d, err := openThreadDir(fmt.Sprintf("/proc/%d/task/%d", h.pid, thread), thread)
	if err != nil {
		return State{}, err
	}
	defer d.close()
	var state State
	if err := d.readGlance(&state, h.pid); err != nil {
		return State{}, err
	}
	return state, d.readPrivileges(&state, h.pid)
}

// Check fails unless this process, which looks like own, can still stand in for
// the host. It returns the umask that the command should get.
func (h *Remote) Check(cmd *contract.Command, own Glance) (int, error) {
	if h.pid == 0 {
		return own.Umask(), nil
	}
	thread := cmd.HostThread
	if thread == 0 {
		thread = h.pid
	}
	now, err := h.readState(thread)
	// The identity is also compared with ours, for a change between our start
	// and watch. A host that hidepid conceals has only its client's checks.
	if !now.SameRights(h.state) || now.placement != h.state.placement || err == nil && now.identity != own.seen.identity {
		return 0, contract.ErrHostChanged
	}
	for fd, file := range h.stdio {
		if file == nil || cmd.Descriptors[fd] != contract.Inherit {
			continue
		}
		theirs, theirErr := os.Stat(fmt.Sprintf("/proc/%d/fd/%d", h.pid, fd))
		if ours, err := file.Stat(); err == nil && theirErr == nil && !os.SameFile(ours, theirs) {
			return 0, contract.ErrHostChanged
		}
	}
	if err != nil || now.umask < 0 {
		return own.Umask(), nil
	}
	return now.umask, nil
}

// socketPeer is the process that made a socket's other end, or zero.
func socketPeer(socket int) int {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0
	}
	return int(peer.Pid)
}
