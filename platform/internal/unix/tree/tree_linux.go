package tree

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/linux/procfs"
)

const maxrssUnit = 1024

// settling is how long after its start a busy command may put off the polite signal.
const settling = 10 * time.Millisecond

// Proof is what an empty tree proves: every orphan comes to a subreaper, so
// one that has no child has no descendant.
const Proof = contract.Verified

// Adopt makes this process the parent of every orphan below it.
func Adopt() error {
	if err := procfs.CheckOurs(); err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot become a subreaper: %w", err)
	}
	return nil
}

// Tree is all the descendants of this process, for the length of one job.
type Tree struct {
	ledger
	empty bool
	// killed holds the unreaped children that have had SIGKILL.
	killed map[int]bool
	// unasked holds the members that the polite signal could not reach.
	unasked map[int]bool
	polite  unix.Signal
	settled time.Time
	census  census
}

// New returns the tree in which leader, an unreaped child, is the command.
// A guard, which knows no command, passes zero.
func New(leader int) *Tree {
	return &Tree{ledger: ledger{leader: leader}, settled: time.Now().Add(settling)}
}

// Empty says whether the last Reap found no child at all.
func (t *Tree) Empty() bool { return t.empty }

// Patience is how much of d the caller may sleep before the next Reap. All of
// it: the last member to end is our child, and so raises SIGCHLD.
func (*Tree) Patience(d time.Duration) time.Duration { return d }

// Reap collects the children that have ended, and says whether there were any.
func (t *Tree) Reap() bool {
	// The bound keeps a job that breeds orphans from holding off its deadline.
	const batch = 4096
	reaped := 0
	for range batch {
		// Any child will do: this process has none but the job's. With WNOHANG, no signal interrupts either wait.
		var next unix.Siginfo
		err := unix.Waitid(unix.P_ALL, 0, &next, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil)
		pid := pidIn(&next)
		if pid <= 0 {
			t.empty = errors.Is(err, unix.ECHILD)
			break
		}
		thread := isLaterThread(pid)
		var status unix.WaitStatus
		var usage unix.Rusage
		if got, _ := unix.Wait4(pid, &status, unix.WNOHANG|unix.WALL, &usage); got != pid {
			continue // a kill has just ended its stop
		}
		if status.Stopped() {
			stopTracing(pid, status.StopSignal())
			continue
		}
		reaped++
		delete(t.killed, pid)
		delete(t.unasked, pid)
		if !thread { // a thread's usage is its whole process's, which is counted when that ends
			t.noteReaped(pid, status, &usage)
		}
	}
	return reaped > 0
}

// Ask sends the polite signal to every member, once, parents first. It looks
// for members until the time given.
func (t *Tree) Ask(sig unix.Signal, until time.Time) {
	members := t.settledSnapshot(until)
	defer members.close()
	t.noteAll(members, false)
	t.polite, t.unasked = sig, t.send(members, sig)
	// A stopped process can't act on the request until it runs again.
	t.send(members, unix.SIGCONT)
}

// settledSnapshot lets a new command finish starting, unless the grace is short.
// A shell forks its pipeline then, and a child that just missed the snapshot
// would last the whole grace.
func (t *Tree) settledSnapshot(until time.Time) snapshot {
	for {
		members := takeSnapshot(until)
		mayWait := time.Now().Before(t.settled) && time.Until(until) > 10*settling
		if !mayWait || !slices.ContainsFunc(members, func(m member) bool { return m.Busy }) {
			return members
		}
		members.close()
		time.Sleep(settling / 20) // no event says that a process has gone to sleep
	}
}

// AskAdopted gives the polite signal to the members that Ask could not reach
// without a pidfd, and that have since become our children.
func (t *Tree) AskAdopted() {
	for pid := range t.unasked {
		if SignalChild(pid, t.polite) {
			SignalChild(pid, unix.SIGCONT)
			delete(t.unasked, pid)
		}
	}
}

// Signal sends each signal to every member, parents first.
func (t *Tree) Signal(signals []unix.Signal) {
	members := takeSnapshot(time.Now().Add(snapshotBudget))
	defer members.close()
	for _, sig := range signals {
		t.send(members, sig)
	}
}

// List notes the members that live now as leftovers, the command included.
func (t *Tree) List() {
	members := takeSnapshot(time.Now().Add(snapshotBudget))
	defer members.close()
	t.noteAll(members, true)
}

// Kill sends SIGKILL to our own children. Theirs become ours as they die, so
// repeating Kill and Reap empties the tree.
func (t *Tree) Kill() {
	if t.killed == nil {
		t.killed = map[int]bool{}
	}
	self := os.Getpid()
	candidates, ok := procfs.Children(self, procfs.Threads(self))
	if ok {
		// The newest child is the one that may be about to fork and exit.
		slices.Reverse(candidates)
	} else {
		candidates = procfs.Numbers("/proc")
	}
	var hit []int
	for _, pid := range candidates {
		if !t.killed[pid] && SignalChild(pid, unix.SIGKILL) {
			t.killed[pid] = true
			hit = append(hit, pid)
		}
	}
	// Names are read afterwards, so as not to slow the kills. They are still
	// there, because nothing has been reaped.
	for _, pid := range hit {
		if pid != t.leader && t.wantsName(pid) {
			stat, _ := procfs.ReadStat(pid)
			t.noteLeftover(pid, stat.Name)
		}
	}
}

// KillBelow sends SIGKILL to members at any depth. It is for those that never
// become our children, because their parent can't be killed or is slow to die.
func (t *Tree) KillBelow() {
	members := takeSnapshot(time.Now().Add(snapshotBudget))
	defer members.close()
	t.noteAll(members, false)
	t.send(members, unix.SIGKILL)
}

func (t *Tree) noteAll(members snapshot, withCommand bool) {
	for _, m := range members {
		if withCommand || m.pid != t.leader {
			t.noteLeftover(m.pid, m.Name)
		}
	}
}

// send signals the members in order, and returns those that it can't address safely.
func (t *Tree) send(members snapshot, sig unix.Signal) (unreached map[int]bool) {
	// Without pidfds, the command's group is the one safe way past our children.
	byGroup := len(members) > 0 && members[0].pidfd < 0 && signalGroup(t.leader, sig)
	order := slices.All(members)
	if sig == unix.SIGCONT {
		// A parent that found its child still stopped might act on it, as a guard does.
		order = slices.Backward(members)
	}
	for _, m := range order {
		switch {
		case byGroup && m.Group == t.leader:
		case m.pidfd >= 0:
			signalMember(m, sig)
		case !SignalChild(m.pid, sig):
			if unreached == nil {
				unreached = map[int]bool{}
			}
			unreached[m.pid] = true
		}
	}
	return unreached
}
