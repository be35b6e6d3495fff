package launch

import (
	"errors"
	"io"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/darwin/launcher"
	"github.com/pinfold-dev/pinfold/platform/internal/darwin/lineage"
	"github.com/pinfold-dev/pinfold/platform/internal/darwin/seatbelt"
	"github.com/pinfold-dev/pinfold/platform/internal/darwin/xnu"
)

// launcherName makes a program that imports this package a launcher: the
// command's own process, before it has become the command.
const launcherName = "pinfold-launcher"

func launchIfAsked() {
	if len(os.Args) != 2 || os.Args[0] != launcherName {
		return
	}
	// Otherwise anyone could make a set-user-id program run commands for them.
	fd, err := strconv.Atoi(os.Args[1])
	if err != nil || !xnu.PeerHasOurRights(fd) {
		os.Stderr.WriteString(launcherName + " is started by pinfold, not by hand\n")
		unix.Exit(2)
	}
	keeper := os.NewFile(uintptr(fd), "keeper")
	step, err := become(keeper)
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		step, errno = step+" ("+err.Error()+")", unix.EPERM
	}
	_, _ = keeper.Write(launcher.Failure(step, errno)) // silence is a failure too
	unix.Exit(1)
}

// become returns only if a step has failed. The exec closes the keeper's socket.
func become(keeper *os.File) (step string, err error) {
	encoded, _ := io.ReadAll(keeper) // what was cut short doesn't decode
	request, err := launcher.Decode(encoded)
	if err = errors.Join(err, xnu.Load()); err != nil {
		return launcher.StepStart, err
	}
	if request.Terminal {
		if err := unix.IoctlSetInt(0, unix.TIOCSCTTY, 0); err != nil {
			return "take the terminal", err
		}
	}
	if request.Seatbelt != nil {
		if err := confine(request.Seatbelt); err != nil {
			return "enter the Seatbelt sandbox (" + err.Error() + ")", unix.ENOTSUP
		}
	}
	if request.FileBytes > 0 {
		var now unix.Rlimit
		_ = unix.Getrlimit(unix.RLIMIT_FSIZE, &now) // can't fail with these arguments
		most := uint64(request.FileBytes)
		if err := unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: min(now.Cur, most), Max: min(now.Max, most)}); err != nil {
			return "limit the size of files", err
		}
	}
	if _, err := keeper.WriteString(launcher.Ready); err != nil {
		return launcher.StepStart, err
	}
	_, errno := xnu.Spawn(request.Program, request.Argv, request.Env, request.Files, xnu.InPlace)
	return StepExec, errno
}

func confine(texts []string) error {
	plan, err := seatbelt.ReadPlan(texts)
	if err != nil {
		return err
	}
	self, _ := xnu.Kernel{}.Identity(os.Getpid()) // without it, the mark is nobody's
	mark, _ := lineage.Mark(self.ID)
	err = plan.Enter(func() error { return xnu.Confine(plan.Profile, append(plan.Parameters, seatbelt.Mark, mark)) })
	if err == nil && xnu.Arguments(os.Getppid()) != nil {
		return errors.New("in its self-test, the keeper's environment could be read")
	}
	return err
}
