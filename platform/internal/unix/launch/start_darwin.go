package launch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/darwin/launcher"
	"github.com/pinfold-dev/pinfold/platform/internal/darwin/xnu"
)

// System is what only macOS can do in a start.
type System struct {
	// Seatbelt, if set, has the texts of a seatbelt.Plan to run under.
	Seatbelt []string
}

// Start returns the pid of a child that has begun to run its program. A start
// that needs more than posix_spawn can do is only for a keeper, which alone
// reaps its children and is the executable that it was started from.
func Start(cmd *Command) (int, error) {
	if err := xnu.Load(); err != nil {
		return 0, fmt.Errorf("%w: %w", ErrUnsupported, err)
	}
	if cmd.Dir != nil {
		return 0, fmt.Errorf("%w: a start in another directory than ours", ErrUnsupported)
	}
	var flags xnu.SpawnFlags
	if cmd.Session {
		flags = xnu.NewSession
	}
	if cmd.Terminal || cmd.FileBytes > 0 || cmd.Seatbelt != nil {
		return startThroughLauncher(cmd, flags)
	}
	pid, errno := xnu.Spawn(cmd.Program, cmd.Argv, cmd.Env, cmd.Files, flags)
	if errno != 0 {
		return 0, &Error{Step: StepExec, Errno: errno}
	}
	return pid, nil
}

func startThroughLauncher(cmd *Command, flags xnu.SpawnFlags) (int, error) {
	ends, err := xnu.SocketPair()
	if errno, failed := errors.AsType[syscall.Errno](err); failed {
		return 0, &Error{Step: StepFiles, Errno: errno}
	}
	_ = unix.SetsockoptInt(ends[0], unix.SOL_SOCKET, unix.SO_NOSIGPIPE, 1) // can't fail on a new socket
	socket := os.NewFile(uintptr(ends[0]), "launcher")
	defer socket.Close()

	executable, _ := os.Executable() // an empty one fails with ENOENT
	// A preemption signal that is on its way during the exec can end the program.
	env := append([]string{"GODEBUG=asyncpreemptoff=1"}, os.Environ()...)
	argv := []string{launcherName, strconv.Itoa(len(cmd.Files))}
	pid, errno := xnu.Spawn(executable, argv, env, append(slices.Clip(cmd.Files), ends[1]), flags)
	unix.Close(ends[1])
	if errno != 0 {
		return 0, &Error{Step: launcher.StepStart, Errno: errno}
	}

	request := launcher.Request{
		Program: cmd.Program, Argv: cmd.Argv, Env: cmd.Env, Files: cmd.Files,
		Terminal: cmd.Terminal, FileBytes: cmd.FileBytes, Seatbelt: cmd.Seatbelt,
	}
	_, _ = socket.Write(request.Encode()) // a failure shows in the answer
	_ = unix.Shutdown(ends[0], unix.SHUT_WR)
	answer, _ := io.ReadAll(socket)
	step, errno, ran := launcher.ReadAnswer(answer)
	if ran {
		return pid, nil
	}
	xnu.SignalChild(pid, unix.SIGKILL)
	// Race: none. It is our child, and only this goroutine reaps.
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = unix.Wait4(pid, nil, 0, nil)
	}
	return 0, &Error{Step: step, Errno: errno}
}
