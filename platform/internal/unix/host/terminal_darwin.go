package host

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/sandbox"
)

const (
	// longestLine is the most that line mode keeps before a line's end, with room for that end.
	longestLine = 1020
	// disabledKey stands in the modes for a special character that is turned off.
	disabledKey = 0xff
)

// openOurSide sets O_NONBLOCK at once, since fcntl fails until the other side is open.
func openOurSide(*sandbox.Sandbox) (int, error) {
	return unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
}

func unlockTheirSide(ours int) error {
	if err := unix.IoctlSetInt(ours, unix.TIOCPTYGRANT, 0); err != nil {
		return err
	}
	return unix.IoctlSetInt(ours, unix.TIOCPTYUNLK, 0)
}

// openTheirSide relies on both sides having one minor number.
func openTheirSide(ours, flags int) (int, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(ours, &stat); err != nil {
		return 0, err
	}
	return unix.Open(fmt.Sprintf("/dev/ttys%03d", unix.Minor(uint64(stat.Rdev))), flags, 0)
}

func getModes(fd int) (*unix.Termios, error) { return unix.IoctlGetTermios(fd, unix.TIOCGETA) }

// setModes is for a new terminal. It turns Ctrl-S off: a session's leader can't finish
// its exit while its output is held, not even after SIGKILL.
func setModes(fd int, modes *unix.Termios) error {
	modes.Iflag &^= unix.IXON
	return unix.IoctlSetTermios(fd, unix.TIOCSETA, modes)
}
