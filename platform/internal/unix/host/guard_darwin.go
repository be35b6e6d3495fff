package host

import (
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/darwin/lineage"
	"github.com/pinfold-dev/pinfold/platform/internal/darwin/xnu"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/launch"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/link"
)

// guardHandle names a guard. The host's own wait can reap a guard and so free
// its number, which is therefore never used without the ID.
type guardHandle struct {
	pid int
	// id is zero for a guard that was exiting as soon as it had started.
	id uint64
}

func startGuard(path string, socket int) (guardHandle, error) {
	executable, err := os.Executable()
	if path != "" {
		executable, err = filepath.Abs(path)
	}
	if err != nil {
		return guardHandle{}, err
	}
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return guardHandle{}, err
	}
	defer unix.Close(null)
	pid, err := launch.Start(&launch.Command{
		Program: executable, Argv: []string{link.GuardName},
		Env:     append([]string{launch.OpenFilesEntry()}, guardEnvironment(path)...),
		Files:   []int{null, null, null, socket},
		Session: true, // out of reach of the terminal, and of signals to the host's group
	})
	if err != nil {
		return guardHandle{}, err
	}
	// The guard can't end in good order before we hang up, so this is its own.
	identity, _ := xnu.Kernel{}.Identity(pid)
	return guardHandle{pid: pid, id: identity.ID}, nil
}

func (g guardHandle) signal(sig unix.Signal) {
	_ = lineage.SignalProcess(xnu.Kernel{}, g.pid, g.id, sig) // the backstop covers a failure
}

// reap collects a guard that has closed its socket, and so is exiting.
func (g guardHandle) reap() {
	for pause := time.Millisecond; xnu.PeekChild(g.pid).Ours; pause = min(2*pause, time.Second) {
		// The number is used only just after it was seen to be the guard's. For
		// a moment during its exit, a process can't be read.
		identity, ok := xnu.Kernel{}.Identity(g.pid)
		if g.id == 0 || ok && identity.ID == g.id {
			if pid, _ := unix.Wait4(g.pid, nil, unix.WNOHANG, nil); pid != 0 {
				return
			}
		} else if ok {
			return
		}
		time.Sleep(pause)
	}
}

// fit says whether an idle keeper may have the next command.
func (k *keeperLink) fit() bool {
	// An idle keeper is silent, and its guard lives.
	if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(k.fd), Events: unix.POLLIN}}, 0); n > 0 {
		return false
	}
	guard := xnu.PeekChild(k.guard.pid)
	return guard.Ours && !guard.Ended
}

// sharesSandbox has nothing to add, since a State shows Seatbelt.
func (*keeperLink) sharesSandbox() bool { return true }

// forgetExecutable has nothing to forget. macOS can't run a file by its
// descriptor, so each guard is started by path.
func forgetExecutable(string) {}
