// Package lineage decides which processes belong to a job on a system that has
// no subreaper, and which of them can be signalled safely. That system is
// macOS, but the package makes no system call, so its tests run anywhere.
package lineage

import "syscall"

// Identity tells a process from every other that has had its pid.
type Identity struct {
	// ID counts forks since boot. It survives exec, and is never used again.
	ID uint64
	// ParentID is the parent's ID as of the fork or the latest exec. So an
	// orphan names its dead parent only until it calls exec.
	ParentID uint64
	// Version changes at every exec.
	Version int32
}

// Details is what else is known of a process.
type Details struct {
	// Session is zero once the process has begun to exit.
	Session int
	Name    string
	Zombie  bool
	// Traced says that the parent may be a debugger that attached to it.
	Traced bool
}

// Kernel is the process table. It changes between any two calls.
type Kernel interface {
	// PIDs lists every process, zombies included, as of one moment.
	PIDs() (pids []int, ok bool)
	Identity(pid int) (Identity, bool)
	Details(pid int) (Details, bool)
	// MayLookUp says whether the sandbox of pid, if any, allows it a Mach service of that name.
	MayLookUp(pid int, service string) (allowed, known bool)
	// SignalVersion signals pid only if it has that Version, and otherwise
	// gives ESRCH. Before macOS 14.2 it always gives ENOSYS.
	SignalVersion(pid int, version int32, sig syscall.Signal) error
	// SignalChildGroup signals the group that pid leads, if pid is an unreaped
	// child of the caller.
	SignalChildGroup(pid int, sig syscall.Signal)
}

// Process is one reading of one process.
type Process struct {
	PID int
	Identity
	Details
}

// Still says whether p's pid is p's even now, and so was for all that was read under it.
func (p Process) Still(kernel Kernel) bool {
	now, ok := kernel.Identity(p.PID)
	return ok && now.ID == p.ID
}

// complete adds the details to an identity that was just read from pid. Race:
// the pid may pass to a stranger. Not if it has the same ID afterwards.
func complete(kernel Kernel, pid int, identity Identity) (Process, bool) {
	details, found := kernel.Details(pid)
	p := Process{pid, identity, details}
	return p, p.Still(kernel) && found
}
