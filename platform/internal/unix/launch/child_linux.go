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

func (c *Child) add(s *Script, program, env Value) {
	// Before Linux 4.11, that covers only the children that come after it.
	s.Try(unix.SYS_PRCTL, s.Int(unix.PR_SET_CHILD_SUBREAPER), s.Int(1))
	pid := s.Pointer(unsafe.Pointer(new(int32)))
	// Both go on from here. The child has its turn first, and never gets past its one call.
	s.Call(StepFork, unix.SYS_CLONE, s.Int(unix.CLONE_VM|unix.CLONE_VFORK|unix.CLONE_PARENT_SETTID|int(unix.SIGCHLD)), Zero, pid)
	s.calls[len(s.calls)-1].skip = 1
	s.Call(StepExec, unix.SYS_EXECVE, program, s.texts(c.Argv), env)
	s.Call("name the child", unix.SYS_WRITE, s.Int(c.Tell), pid, s.Int(int(unsafe.Sizeof(int32(0)))))
}
