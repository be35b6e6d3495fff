package sandbox

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// systemFiles are what the system's programs need to run, and systemSecrets what is hidden among them.
var (
	systemFiles   = []string{"/usr", "/bin", "/sbin", "/System", "/Library", "/private/etc", "/private/var/db", "/private/var/select", "/opt/homebrew"}
	systemSecrets = []string{"/Library/Keychains", "/private/etc/master.passwd"}
)

func ownExecutable() string {
	path, _ := os.Executable() // an empty one fails the start with ENOENT
	return path
}

func socketPair() ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(ends[0])
		unix.CloseOnExec(ends[1])
	}
	return ends, err
}

// awaitParent returns true when our parent has died, and false if it can't tell.
func awaitParent() bool {
	queue, err := unix.Kqueue()
	if err != nil {
		return false
	}
	exit := []unix.Kevent_t{{Ident: uint64(os.Getppid()), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}}
	if _, err := unix.Kevent(queue, exit, nil, nil); err != nil {
		return false
	}
	for {
		if _, err := unix.Kevent(queue, nil, exit, nil); !errors.Is(err, unix.EINTR) {
			return err == nil
		}
	}
}
