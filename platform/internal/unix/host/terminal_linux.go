package host

import (
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/sandbox"
)

const (
	// longestLine is the most that line mode keeps before a line's end.
	longestLine = 4095
	// disabledKey stands in the modes for a special character that is turned off.
	disabledKey = 0
)

// openOurSide gives a terminal that has a name inside the sandbox, which may be nil.
func openOurSide(box *sandbox.Sandbox) (int, error) { return box.OpenTerminal() }

func unlockTheirSide(ours int) error { return unix.IoctlSetPointerInt(ours, unix.TIOCSPTLCK, 0) }

func openTheirSide(ours, flags int) (int, error) {
	theirs, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(ours), unix.TIOCGPTPEER, uintptr(flags))
	if errno == 0 {
		return int(theirs), nil
	} else if errno != unix.ENOTTY {
		return 0, errno
	}
	// gVisor, and Linux before 4.13. Neither has a sandbox, so the name means the same here.
	number, err := unix.IoctlGetUint32(ours, unix.TIOCGPTN)
	if err != nil {
		return 0, err
	}
	return unix.Open("/dev/pts/"+strconv.Itoa(int(number)), flags, 0)
}

func getModes(fd int) (*unix.Termios, error) { return unix.IoctlGetTermios(fd, unix.TCGETS) }

func setModes(fd int, modes *unix.Termios) error { return unix.IoctlSetTermios(fd, unix.TCSETS, modes) }
