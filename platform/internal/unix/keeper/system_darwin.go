package keeper

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/darwin/lineage"
	"github.com/pinfold-dev/pinfold/platform/internal/darwin/xnu"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/launch"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/link"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/tree"
)

// ownExecutable is the path that this program was started by, a moment ago.
func ownExecutable() string {
	path, _ := os.Executable() // an empty one fails the start with ENOENT
	return path
}

// peerWithOurRights returns our parent, if the socket's maker had the user and
// group that we have. LOCAL_PEERPID would name whoever last used the other end.
func peerWithOurRights(socket int) (pid int, ok bool) {
	return os.Getppid(), xnu.PeerHasOurRights(socket)
}

// setName does nothing: a process is named after its file here.
func setName(string) {}

// watchHost returns a descriptor that becomes readable when host, our parent,
// has died. The socket alone won't do: a fork of the host can hold it open.
// A kqueue can't be inherited, so the guard waits, and the keeper gets a pipe.
func watchHost(host int) (int, error) {
	awaitExit, err := xnu.WatchExit(host)
	if err != nil {
		return 0, err
	}
	// Race: the number may be a stranger's by now. Not if it is still our
	// parent's, unless that is launchd, which has adopted us.
	if os.Getppid() != host || host == 1 {
		return 0, unix.ESRCH
	}
	death, err := pipe()
	if err != nil {
		return 0, err
	}
	go func() {
		awaitExit()
		unix.Close(death[1])
	}()
	return death[0], nil
}

// newTree tells the guard of each member, for it can't find them all by itself.
func newTree(leader int) *tree.Tree {
	return tree.New(leader, func(note lineage.Note) {
		_, _ = unix.Write(releaseFD, note.Record()) // a guard that doesn't read must not hold up the job
	})
}

// followKeeper returns what the guard calls once it has reaped the keeper. That
// gives the processes that the keeper left, or nil if it released them.
func followKeeper(keeper, released int) func() *tree.Tree {
	// Race: none. The keeper is our unreaped child.
	identity, known := xnu.Kernel{}.Identity(keeper)
	left := make(chan *tree.Tree, 1)
	go func() {
		// The pipe ends with the keeper, whose commands don't inherit it.
		notes, letGo := lineage.ReadNotes(os.NewFile(uintptr(released), "keeper"))
		// A keeper that can't be read is exiting, before it could have had a job.
		if !letGo && known {
			left <- tree.Inherit(identity.ID, notes)
		}
		close(left)
	}()
	return func() *tree.Tree { return <-left }
}

// pipe makes a pipe that neither blocks nor survives exec.
func pipe() (ends [2]int, err error) {
	if ends, err = xnu.Pipe(); err == nil {
		_ = unix.SetNonblock(ends[0], true) // can't fail on a new pipe
		_ = unix.SetNonblock(ends[1], true)
	}
	return ends, err
}

// holdUntilConfirmed waits here, since posix_spawn has no room for that.
func (k *keeper) holdUntilConfirmed(*launch.Command) bool {
	for !k.inbox.HasMore() && !k.hostGone {
		k.wait(link.Never, nil)
	}
	return k.inbox.HasMore()
}

// poll waits for an event, a signal or the end of d. Its callers look at
// everything again, so it doesn't say which.
func poll(fds []unix.PollFd, d time.Duration) {
	const longest = time.Hour
	if d == link.Never || d > longest {
		d = longest
	}
	// This poll tells of a hang-up only to one who asks for input, and unread
	// input would then end every wait at once. So those pipes are only sampled.
	step := longest
	for i, fd := range fds {
		if fds[i].Revents = 0; fd.Events == 0 {
			step = 10 * time.Millisecond
		}
	}
	for until := time.Now().Add(d); ; {
		wait := min(max(time.Until(until), 0), step)
		if sampleHangUps(fds) {
			return
		}
		if n, err := unix.Poll(fds, int((wait+time.Millisecond-1)/time.Millisecond)); n > 0 || err != nil || wait < step {
			return
		}
	}
}

// sampleHangUps marks those that ask for no event and have no writer left.
func sampleHangUps(fds []unix.PollFd) (found bool) {
	for i, fd := range fds {
		if fd.Events != 0 {
			continue
		}
		sample := []unix.PollFd{{Fd: fd.Fd, Events: unix.POLLIN}}
		if n, _ := unix.Poll(sample, 0); n > 0 && sample[0].Revents&unix.POLLHUP != 0 {
			fds[i].Revents, found = unix.POLLHUP, true
		}
	}
	return found
}

// This compiles only if a guard reads a release as the keeper writes it.
var _ [contract.ReleaseMark]byte = [lineage.ReleaseTag]byte{}

// openDescriptors lists none, since posix_spawn has closed all that was the host's.
func openDescriptors() []int { return nil }
