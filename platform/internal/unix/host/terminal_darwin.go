package host

import (
	"fmt"

	"golang.org/x/sys/unix"
)

const (
	// longestLine is the most that line mode keeps before a line's end, with room for that end.
	longestLine = 1020
	// disabledKey stands in the modes for a special character that is turned off.
	disabledKey = 0xff
)

func openOurSide() (int, error) {
	return unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
}

// theirSidePath also lets that side be opened. Both sides have one minor number.
func theirSidePath(ours int) (string, error) {
	for _, request := range []uint{unix.TIOCPTYGRANT, unix.TIOCPTYUNLK} {
		if err := unix.IoctlSetInt(ours, request, 0); err != nil {
			return "", err
		}
	}
	var stat unix.Stat_t
	err := unix.Fstat(ours, &stat)
	return fmt.Sprintf("/dev/ttys%03d", unix.Minor(uint64(stat.Rdev))), err
}

func getModes(fd int) (*unix.Termios, error) { return unix.IoctlGetTermios(fd, unix.TIOCGETA) }

func setModes(fd int, modes *unix.Termios) error {
	return unix.IoctlSetTermios(fd, unix.TIOCSETA, modes)
}
