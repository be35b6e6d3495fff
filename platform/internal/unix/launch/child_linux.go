package launch

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Child is a second process, below the one that is started, so that the two
// get ready side by side. It has the same program, environment and descriptors.
// The process is a subreaper, where the system allows that.
type Child struct {
	Argv []string
	// Tell is the process's descriptor to which the child's pid is written, as an int32.
	Tell int
}

// execBoth ends the script.
func (c *Child) execBoth(s *Script, program, argv, env Value) {
	// Before Linux 4.11, that covers only the children that come after it.
	s.Try(unix.SYS_PRCTL, s.Int(unix.PR_SET_CHILD_SUBREAPER), s.Int(1))
	// Both go on from here. The child has its turn first, and never gets past its one call.
	pid := s.Call(StepFork, unix.SYS_CLONE, s.Int(unix.CLONE_VM|unix.CLONE_VFORK|int(unix.SIGCHLD)))
	s.calls[len(s.calls)-1].skip = 1
	s.Call(StepExec, unix.SYS_EXECVE, program, s.texts(c.Argv), env)
	address := s.Int(0)
	s.Call("name the child", unix.SYS_WRITE, s.Int(c.Tell), address, s.Int(int(unsafe.Sizeof(int32(0)))))
	s.Call(StepExec, unix.SYS_EXECVE, program, argv, env)
	// Only now have the words stopped moving. The low half comes first on both architectures.
	s.words[address] = uintptr(unsafe.Pointer(&s.words[pid]))
}
