package tree

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/linux/procfs"
)

const (
	// snapshotBudget bounds a walk, which a tree that grows could otherwise prolong.
	snapshotBudget = 100 * time.Millisecond
	// spareDescriptors are kept free of pidfds, for reading /proc.
	spareDescriptors = 16
)

// member is a living descendant. Without a pidfd (-1) it is only hearsay,
// good for a name but not for a signal.
type member struct {
	procfs.Stat
	pid, pidfd int
}

// snapshot lists members, each after its parent.
type snapshot []member

func (s snapshot) close() {
	for _, m := range s {
		if m.pidfd >= 0 {
			unix.Close(m.pidfd)
		}
	}
}

type walk struct {
	self    int
	members snapshot
	index   map[int]int
	pidfds  int // how many more may be opened
}

// takeSnapshot finds the descendants of this process, and signals none.
func takeSnapshot(until time.Time) snapshot {
	return newWalk().descend(procfs.Look, until)
}

func newWalk() *walk {
	return &walk{self: os.Getpid(), index: map[int]int{}, pidfds: pidfdAllowance()}
}

// descend walks the tree that look shows. A parent that exits meanwhile, even
// before it is admitted, hands its children to us behind the walk's back. So it
// looks again while that shows new children of ours, whose numbers stand since
// we reap none.
func (w *walk) descend(look func() procfs.ChildList, until time.Time) snapshot {
	const rounds = 4
	listed := map[int]bool{}
	children := look() // before the budget starts, since a scan could use it all
	if soonest := time.Now().Add(snapshotBudget); until.Before(soonest) {
		until = soonest
	}
	for round, next := 0, 0; round < rounds; round++ {
		if round > 0 && time.Now().Before(until) {
			children = look()
		}
		before := len(listed)
		own := children(w.self, 0)
		for _, pid := range own {
			listed[pid] = true
		}
		if len(listed) == before {
			break
		}
		for w.admit(own); next < len(w.members) && time.Now().Before(until); next++ {
			w.admit(children(w.members[next].pid, w.members[next].Threads))
		}
	}
	return w.members
}

// admit adds the candidates that prove to be members.
func (w *walk) admit(candidates []int) {
	for _, pid := range candidates {
		if _, seen := w.index[pid]; seen {
			continue
		}
		m := member{pid: pid, pidfd: -1}
		if w.pidfds > 0 {
			if pidfd, err := unix.PidfdOpen(pid, 0); err == nil {
				m.pidfd = pidfd
			}
		}
		if !w.prove(&m) {
			snapshot{m}.close()
			continue
		}
		if m.pidfd >= 0 {
			w.pidfds--
		}
		w.index[pid] = len(w.members)
		w.members = append(w.members, m)
	}
}

// prove reads m's parent, after its pidfd was opened. Race: either number may
// have passed to a stranger. But a process that still lives after the read had
// its number during the read, so two living pidfds tie the child to the parent.
func (w *walk) prove(m *member) bool {
	var ok bool
	if m.Stat, ok = procfs.ReadStat(m.pid); !ok || m.Zombie || m.pidfd >= 0 && !alive(m.pidfd) {
		return false
	}
	if m.Parent == w.self {
		return true
	}
	at, known := w.index[m.Parent]
	if !known {
		return false
	}
	if parent := w.members[at]; parent.pidfd >= 0 {
		return alive(parent.pidfd)
	}
	// A child of hearsay is hearsay.
	snapshot{*m}.close()
	m.pidfd = -1
	return true
}

func alive(pidfd int) bool {
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, 0)
		if !errors.Is(err, unix.EINTR) {
			return err == nil && n == 0
		}
	}
}

// pidfdAllowance is how many pidfds a walk may hold: none where they don't work.
func pidfdAllowance() int {
	var limit unix.Rlimit
	pidfd, err := openSelf()
	if err != nil {
		return 0
	}
	unix.Close(pidfd)
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return 0
	}
	return int(min(limit.Cur, 1<<22)) - pidfd - spareDescriptors
}

// PidfdsWork says whether processes can be addressed by pidfd here.
func PidfdsWork() bool {
	pidfd, err := openSelf()
	if err == nil {
		unix.Close(pidfd)
	}
	return err == nil
}

// openSelf returns a pidfd for this process, if pidfds can be opened, signalled
// and waited for. They came in three kernels, and seccomp can refuse any.
func openSelf() (int, error) {
	pidfd, err := unix.PidfdOpen(os.Getpid(), 0)
	if err != nil {
		return -1, err
	}
	// Signal 0 sends nothing, and no process is its own child.
	if unix.PidfdSendSignal(pidfd, 0, nil, 0) != nil ||
		!errors.Is(unix.Waitid(unix.P_PIDFD, pidfd, nil, unix.WEXITED|unix.WNOHANG, nil), unix.ECHILD) {
		unix.Close(pidfd)
		return -1, unix.ENOSYS
	}
	return pidfd, nil
}
