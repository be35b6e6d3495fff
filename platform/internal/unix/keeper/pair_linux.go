package keeper

import (
	"encoding/binary"
	"errors"
	"os"
	"os/signal"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/unix/link"
)

// The host starts a guard and its keeper together, and they get ready side by
// side. The keeper greets the host only when the guard has said that it is ready.

// getKeeper lets the keeper go on once prepare has made the guard ready. It
// returns the keeper's pid, and the socket on which that tells of a release.
func getKeeper(host int, prepare func() bool) (pid, released int, ok bool) {
	closeInherited(link.ToKeeperFD)
	unix.Close(link.HostFD)
	unix.Close(link.ToGuardFD)
	_ = unix.SetNonblock(link.ToKeeperFD, true) // can't fail on an open descriptor
	// This process wrote it before its exec. It is our child's until we reap that.
	var number [4]byte
	if n, _ := unix.Read(link.ToKeeperFD, number[:]); n != len(number) {
		return 0, 0, false
	}
	if err := watchHost(host); err != nil {
		sendFailure(err)
	} else if prepare() {
		_, _ = link.Send(link.ToKeeperFD, []byte{0}, nil) // a keeper that has died is reaped next
		return int(binary.NativeEndian.Uint32(number[:])), link.ToKeeperFD, true
	}
	// The keeper then exits, and is not left for init to reap.
	_ = unix.Shutdown(link.ToKeeperFD, unix.SHUT_WR)
	_, _ = unix.Wait4(-1, nil, 0, nil)
	return 0, 0, false
}

// awaitGuard says whether the guard became ready.
func awaitGuard() bool {
	for {
		if n, err := unix.Read(link.ToGuardFD, make([]byte, 1)); !errors.Is(err, unix.EINTR) {
			return n == 1
		}
	}
}

// watchHost tells the keeper when host, our parent, has died, for a keeper that has
// no pidfd of it. The host's socket won't do: a fork of the host can hold it open.
func watchHost(host int) error {
	// With SIGCONT, since a guard that was stopped must run again then, and
	// nobody else is left to wake it.
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGCONT), 0, 0, 0); err != nil {
		return err
	}
	// It also comes when only the host's thread has ended, so it is just a reason to look.
	hint := make(chan os.Signal, 1)
	signal.Notify(hint, unix.SIGCONT)
	go func() {
		for os.Getppid() == host {
			<-hint
		}
		_ = unix.Shutdown(link.ToKeeperFD, unix.SHUT_WR) // can't fail on a socket
	}()
	return nil
}
