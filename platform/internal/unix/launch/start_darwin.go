package launch

import (
	"errors"
	"fmt"
	"syscall"
)

// System is what only macOS can do in a start.
type System struct{}

// Start returns the pid of a child that has begun to run its program.
func Start(cmd *Command) (int, error) {
	if cmd.Dir != nil {
		if err := syscall.Fchdir(*cmd.Dir); err != nil {
			errno, _ := errors.AsType[syscall.Errno](err)
			return 0, &Error{Step: StepDirectory, Errno: errno}
		}
	}
	if cmd.FileBytes > 0 {
		return 0, fmt.Errorf("%w: a limit on the size of files", ErrUnsupported)
	}
	files := make([]uintptr, len(cmd.Files))
	for i, fd := range cmd.Files {
		files[i] = uintptr(fd)
	}
	pid, err := syscall.ForkExec(cmd.Program, cmd.Argv, &syscall.ProcAttr{
		Env: cmd.Env, Files: files, Sys: &syscall.SysProcAttr{Setsid: cmd.Session, Setctty: cmd.Terminal},
	})
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return 0, &Error{Step: StepExec, Errno: errno}
	}
	return pid, err
}
