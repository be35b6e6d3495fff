package lineage

import (
	"errors"
	"syscall"
)

// Signal sends sig once to each of the members that a Scan gave, in order.
// Where the kernel can't check an identity, it reaches only the command's
// group, and only from the keeper. The rest stay in every later Scan.
func (f *Family) Signal(members []Process, sig syscall.Signal) {
	// The group also takes in what was born since the scan, and a second
	// SIGKILL does no harm.
	byGroup := sig == syscall.SIGKILL
	for _, m := range members {
		if errors.Is(SignalProcess(f.kernel, m.PID, m.ID, sig), syscall.ENOSYS) {
			byGroup = true
			break
		}
	}
	if byGroup && f.held {
		f.kernel.SignalChildGroup(f.session, sig)
	}
}

// SignalProcess signals pid if it is still the process with that ID.
func SignalProcess(kernel Kernel, pid int, id uint64, sig syscall.Signal) error {
	const tries = 4
	for range tries {
		now, ok := kernel.Identity(pid)
		if !ok || now.ID != id {
			break
		}
		// Race: the pid may pass to a stranger, or the process may exec. Either
		// changes the version, so the kernel refuses, and we look again.
		if err := kernel.SignalVersion(pid, now.Version, sig); !errors.Is(err, syscall.ESRCH) {
			return err
		}
	}
	return syscall.ESRCH
}
