package host

import (
	"errors"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/internal/forks"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/hostcheck"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/launch"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/link"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/tree"
)

// guardHandle names a guard. The host's own wait can reap a guard and so free
// its number, which is therefore never signalled.
type guardHandle struct {
	// fd is a pidfd or, where there are none, the guard's directory in /proc.
	fd      int
	isPidfd bool
	pid     int
}

// startGuard starts a guard and, below it, its keeper.
func startGuard(path string, socket int) (guardHandle, error) {
	guard, err := launchGuard(path, socket)
	if err == nil && !guard.isPidfd {
		// The launch has just freed some descriptors. The guard can't end in good
		// order before we hang up, so this is its own.
		guard.fd, _ = unix.Open("/proc/"+strconv.Itoa(guard.pid), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	}
	return guard, err
}

func launchGuard(path string, socket int) (guardHandle, error) {
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return guardHandle{}, err
	}
	defer unix.Close(null)
	executable, err := launch.OpenExecutable(path)
	if err != nil {
		return guardHandle{}, err
	}
	defer unix.Close(executable)
	var toGuard, toKeeper int
	forks.Between(func() {
		if toGuard, toKeeper, err = socketPair(); err == nil {
			forks.Mark(toGuard, true)
			forks.Mark(toKeeper, true)
		}
	})
	if err != nil {
		return guardHandle{}, err
	}
	defer closeMarked(toGuard)
	defer closeMarked(toKeeper)

	const executableFD = link.ToKeeperFD + 1
	cmd := launch.Command{
		Program: "/proc/self/fd/" + strconv.Itoa(executableFD),
		Argv:    []string{link.GuardName},
		Env:     guardEnvironment(path),
		Files: []int{
			null, null, null, link.SocketFD: socket,
			link.HostFD:    toGuard, // without a pidfd, the guard tells of the host's death
			link.ToGuardFD: toGuard, link.ToKeeperFD: toKeeper, executableFD: executable,
		},
		Session: true, // out of reach of the terminal, and of signals to the host's group
		System:  launch.System{Child: &launch.Child{Argv: []string{link.KeeperName}, Tell: link.ToGuardFD}},
	}
	guard := guardHandle{fd: -1}
	if tree.PidfdsWork() {
		if cmd.Files[link.HostFD], err = unix.PidfdOpen(os.Getpid(), 0); err != nil {
			return guardHandle{}, err
		}
		defer unix.Close(cmd.Files[link.HostFD])
		guard.isPidfd, cmd.Pidfd = true, &guard.fd
	}
	guard.pid, err = launch.Start(&cmd)
	return guard, err
}

// signal does nothing where there is no safe way. The backstop covers that.
func (g guardHandle) signal(sig unix.Signal) {
	if g.isPidfd {
		// Race: none, since a pidfd never names another process.
		_ = unix.PidfdSendSignal(g.fd, sig, nil, 0)
	}
}

// reap collects a guard that has closed its socket, and so is exiting.
func (g guardHandle) reap() {
	defer unix.Close(g.fd)
	if g.isPidfd {
		// Race: the host's own wait may come first, and this then says ECHILD.
		for errors.Is(unix.Waitid(unix.P_PIDFD, g.fd, nil, unix.WEXITED, nil), unix.EINTR) {
		}
		return
	}
	// The open directory empties for good once the guard has been reaped, so
	// the number is used only just after it was seen to be the guard's.
	var stat unix.Stat_t
	for pause := time.Millisecond; unix.Fstatat(g.fd, "stat", &stat, 0) == nil; pause = min(2*pause, time.Second) {
		if pid, _ := unix.Wait4(g.pid, nil, unix.WNOHANG, nil); pid != 0 {
			return
		}
		time.Sleep(pause)
	}
}

// fit says whether an idle keeper may have the next command.
func (k *keeperLink) fit() bool {
	// An idle keeper is silent, and its guard lives.
	watched := []unix.PollFd{{Fd: int32(k.fd), Events: unix.POLLIN}, {Fd: int32(k.guard.fd), Events: unix.POLLIN}}
	if !k.guard.isPidfd {
		watched = watched[:1]
	}
	n, _ := unix.Poll(watched, 0)
	return n <= 0
}

// sharesSandbox sees what a State can't. Race: the number is the keeper's unless
// that has died since fit, and then it runs nothing.
func (k *keeperLink) sharesSandbox() bool { return hostcheck.SharesLandlock(k.pid) }

// forgetExecutable lets a bad keeper be replaced.
func forgetExecutable(path string) { launch.ForgetExecutable(path) }
