//go:build linux || darwin

package keeper

import (
	"errors"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/internal/threads"
	"github.com/pinfold-dev/pinfold/internal/version"
	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/link"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/tree"
)

// guard stands above one keeper, and inherits its job if it is killed or stopped.
func guard(host int) {
	// Each channel is for a fact that is looked up afresh, so one slot loses nothing.
	changed, ending, takeOver := make(chan os.Signal, 1), make(chan os.Signal, 1), make(chan os.Signal, 1)
	keeper, released, ok := getKeeper(host, func() bool {
		if err := tree.Adopt(); err != nil {
			send(&link.Hello{Version: version.Number, Refusal: err.Error()})
			return false
		}
		signal.Notify(changed, unix.SIGCHLD)
		signal.Notify(ending, endSignals...)
		signal.Notify(takeOver, link.TakeOver)
		threads.Reserve(spareThreads)
		return true
	})
	if !ok {
		return
	}
	_ = unix.Chdir("/") // so as to hold no mount busy
	inherit := followKeeper(keeper, released)
	for !reapKeeper(keeper) {
		select {
		case <-changed:
		case <-ending:
			tree.SignalChild(keeper, unix.SIGTERM)
		case <-takeOver:
			tree.SignalChild(keeper, unix.SIGKILL)
		}
	}
	orphans := inherit()
	if orphans == nil {
		return
	}

	// A keeper that ends in good order leaves nothing, and its host either
	// isn't listening or has had its report. So this is right in every case.
	sweep(orphans, func(d time.Duration) {
		select {
		case <-changed:
		case <-time.After(d):
		}
	}, func(cleanup contract.Cleanup) {
		result := orphans.Report()
		result.Outcome, result.Cleanup = contract.Lost, cleanup
		send(&link.Report{Report: result})
	})
}

// closeInherited closes what the host left open across exec, above last. The
// Go runtime's own descriptors are told apart by their close-on-exec flag.
func closeInherited(last int) {
	for _, fd := range openDescriptors() {
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > last && err == nil && flags&unix.FD_CLOEXEC == 0 {
			unix.Close(fd)
		}
	}
}

// sendFailure tells the host that it gets no keeper.
func sendFailure(err error) {
	errno, _ := errors.AsType[unix.Errno](err)
	send(&link.Failed{Errno: errno})
}

// reapKeeper says whether the keeper is gone. A stopped keeper would hold no
// deadline, so it is killed.
func reapKeeper(keeper int) bool {
	var status unix.WaitStatus
	// Race: none. The keeper is our child, and only this goroutine reaps.
	if pid, _ := unix.Wait4(keeper, &status, unix.WNOHANG|unix.WUNTRACED, nil); pid != keeper {
		return false
	}
	// Not status.Stopped, which on macOS is false for SIGSTOP.
	if !status.Exited() && !status.Signaled() {
		tree.SignalChild(keeper, unix.SIGKILL)
		return false
	}
	return true
}
