package tree

import (
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/darwin/lineage"
	"github.com/pinfold-dev/pinfold/platform/internal/darwin/xnu"
)

const maxrssUnit = 1

// Proof is what an empty tree proves: nothing, since a process that has left
// both its session and its parent can't be found.
const Proof = contract.Unverified

var (
	kernel xnu.Kernel
	// self is this process's ID, once Adopt has succeeded.
	self uint64
)

// Adopt checks that processes can be tracked. Orphans go to launchd regardless.
func Adopt() error {
	if err := xnu.Load(); err != nil {
		return err
	}
	pids, _ := kernel.PIDs()
	identity, ok := kernel.Identity(os.Getpid())
	if !ok || !slices.Contains(pids, os.Getpid()) {
		return errors.New("the process table can't be read here, as in some sandboxes")
	}
	self = identity.ID
	return nil
}

// SignalChild signals pid if it is a living child of ours, and says whether it is.
func SignalChild(pid int, sig unix.Signal) bool { return xnu.SignalChild(pid, sig) }

// Tree is the processes that can be traced to one command. The command stays
// unreaped until they are all gone.
type Tree struct {
	ledger
	family *lineage.Family
	// members is what the last scan found.
	members []lineage.Process
	// stirred is when the members were last given a reason to end. It is zero
	// for as long as the command runs undisturbed, and nothing is scanned then.
	stirred time.Time
	empty   bool
}

// New returns the tree in which leader, an unreaped child, is the command.
// Each member is passed to tell when it is first seen.
func New(leader int, tell func(lineage.Note)) *Tree {
	return &Tree{ledger: ledger{leader: leader}, family: lineage.Hold(kernel, self, leader, tell)}
}

// Inherit returns the tree that the dead keeper with that ID has left.
func Inherit(keeper uint64, notes []lineage.Note) *Tree {
	return &Tree{family: lineage.Inherit(kernel, keeper, notes), stirred: time.Now()}
}

// Empty says whether the last Reap found no member.
func (t *Tree) Empty() bool { return t.empty }

// Patience is how much of d, where negative is for ever, the caller may sleep
// before the next Reap. Only the command's end raises SIGCHLD, so the others
// are looked for, and ever less often.
func (t *Tree) Patience(d time.Duration) time.Duration {
	if t.stirred.IsZero() {
		return d
	}
	most := min(max(time.Since(t.stirred)/4, time.Millisecond), time.Second)
	if d < 0 {
		return most
	}
	return min(d, most)
}

// Reap looks at what has ended, and says whether the tree has shrunk.
func (t *Tree) Reap() bool {
	if t.empty {
		return false
	}
	if t.leader != 0 && !t.CommandEnded() {
		if command := xnu.PeekChild(t.leader); command.Ended {
			t.noteEnd(command.Status)
			t.stirred = time.Now()
		}
	}
	if t.stirred.IsZero() {
		return false
	}
	before := len(t.members)
	members, settled := t.family.Scan()
	t.members = members
	t.empty = settled && len(members) == 0 && (t.leader == 0 || t.CommandEnded())
	if t.empty && t.leader != 0 {
		var status unix.WaitStatus
		var usage unix.Rusage
		// Race: none. It is our zombie, and an empty tree uses its number no more.
		if pid, _ := unix.Wait4(t.leader, &status, unix.WNOHANG, &usage); pid == t.leader {
			t.noteReaped(pid, status, &usage)
		}
	}
	return len(members) < before
}

// Ask sends the polite signal to every member, once, parents first.
func (t *Tree) Ask(sig unix.Signal, _ time.Time) {
	t.stirred = time.Now()
	t.send(sig)
	t.noteAll(false)
	if !t.empty {
		// A stopped process can't act on the request until it runs again.
		t.family.Signal(t.members, unix.SIGCONT)
	}
}

// AskAdopted has nothing to do, since no member ever becomes our child.
func (*Tree) AskAdopted() {}

// Signal sends sig to every member, parents first.
func (t *Tree) Signal(signals []unix.Signal) {
	for _, sig := range signals {
		t.send(sig)
	}
}

// List notes the members that live now as leftovers, the command included.
func (t *Tree) List() {
	if !t.empty {
		t.members, _ = t.family.Scan()
		t.noteAll(true)
	}
}

// Kill sends SIGKILL to every member.
func (t *Tree) Kill() {
	if t.stirred.IsZero() {
		t.stirred = time.Now()
	}
	t.send(unix.SIGKILL)
	t.noteAll(false)
}

// KillBelow has nothing to add, since Kill reaches every depth.
func (*Tree) KillBelow() {}

// send scans before it signals, because a parent's death can hide its children.
func (t *Tree) send(sig unix.Signal) {
	if !t.empty {
		t.members, _ = t.family.Scan()
		t.family.Signal(t.members, sig)
	}
}

func (t *Tree) noteAll(withCommand bool) {
	for _, m := range t.members {
		if withCommand || m.PID != t.leader {
			t.noteLeftover(m.PID, m.Name)
		}
	}
}
