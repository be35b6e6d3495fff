package keeper

import (
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/linux/procfs"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/launch"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/link"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/quickpoll"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/tree"
)

// peerWithOurRights returns our parent, if the socket's maker had the user and
// group that we have. The socket's own word for the pid won't do: gVisor gives a
// thread's id. Race: a host that has died already is not our parent, but it sends
// a request only after the greeting, and so has left no job to end.
func peerWithOurRights(socket int) (pid int, ok bool) {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, false
	}
	return os.Getppid(), int(peer.Uid) == os.Geteuid() && int(peer.Gid) == os.Getegid()
}

func setName(name string) {
	if text, err := unix.BytePtrFromString(name); err == nil {
		_ = unix.Prctl(unix.PR_SET_NAME, uintptr(unsafe.Pointer(text)), 0, 0, 0) // only cosmetic
	}
}

func openDescriptors() []int { return procfs.Numbers("/proc/self/fd") }

// holdUntilConfirmed leaves the wait to the child, whose making then overlaps the host's check.
func (*keeper) holdUntilConfirmed(cmd *launch.Command) bool {
	cmd.Gate = &launch.Gate{Socket: link.SocketFD, Abort: hostFD}
	return true
}

// newTree needs to tell the guard nothing: the kernel hands it the orphans.
func newTree(leader int) *tree.Tree { return tree.New(leader) }

// followKeeper returns what the guard calls once it has reaped the keeper. That
// gives the processes that the keeper left, or nil if it released them.
func followKeeper(_, released int) func() *tree.Tree {
	return func() *tree.Tree {
		if n, _ := unix.Read(released, make([]byte, 1)); n == 1 {
			return nil
		}
		return tree.New(0)
	}
}

// pipe makes a pipe that neither blocks nor survives exec.
func pipe() (ends [2]int, err error) {
	err = unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK)
	return ends, err
}

// poll waits for an event, a signal or the end of d. Its callers look at
// everything again, so it doesn't say which.
func poll(fds []unix.PollFd, d time.Duration) {
	if d != link.Never && d <= quickpoll.Longest {
		_, _ = quickpoll.Poll(fds, d)
		return
	}
	// Such waits follow each other while limits are watched, and each wake-up costs.
	if d != link.Never && d <= 100*time.Millisecond {
		_, _ = unix.Ppoll(fds, new(unix.NsecToTimespec(int64(d))), nil)
		return
	}
	if n, err := quickpoll.Poll(fds, quickpoll.Longest); n > 0 || err != nil {
		return
	}
	var timeout *unix.Timespec
	if d != link.Never {
		// The kernel may be late by a thousandth of the wait, so a long one
		// stops short, and the caller's next is exact.
		timeout = new(unix.NsecToTimespec(int64(max(0, d-d/256-quickpoll.Longest))))
	}
	_, _ = unix.Ppoll(fds, timeout, nil)
}
