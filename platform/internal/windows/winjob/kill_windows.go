package winjob

import (
	"os"

	"golang.org/x/sys/windows"
)

// Every call in pinfold that can end a Windows process is in this file. None
// takes a process id or a name.

// KilledCode is the exit code of a process that Kill ended.
const KilledCode = 128 + 9

// Kill ends every process of the job, and doesn't wait for them. The kernel
// keeps the membership, so no stranger can be among them.
func (j *Job) Kill() error {
	return os.NewSyscallError("TerminateJobObject", windows.TerminateJobObject(j.Handle, KilledCode))
}

// Close ends what is still in the job, unless it was released.
func (j *Job) Close() {
	unsubscribe(j)
	// The lock keeps the port's reader from using the handle after this.
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, member := range j.members {
		windows.Close(member)
	}
	j.members = nil
	windows.Close(j.Handle)
}

// KillChild ends a process by the handle that Spawn gave, which can't come to
// mean another.
func KillChild(child Child) {
	_ = windows.TerminateProcess(child.Handle, KilledCode) // fails only if it is already ending
}

// InterruptOwnConsole sends Ctrl-C or Ctrl-Break to every process on the
// caller's console. Only a keeper calls it, whose console is its job's alone.
func InterruptOwnConsole(event uint32) error {
	return os.NewSyscallError("GenerateConsoleCtrlEvent", windows.GenerateConsoleCtrlEvent(event, 0))
}
