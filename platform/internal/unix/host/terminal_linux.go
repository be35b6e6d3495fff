package host

import (
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	// longestLine is the most that line mode keeps before a line's end.
	longestLine = 4095
	// disabledKey stands in the modes for a special character that is turned off.
	disabledKey = 0
)

func openOurSide() (int, error) {
	return unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
}

// theirSidePath also lets that side be opened.
func theirSidePath(ours int) (string, error) {
	if err := unix.IoctlSetPointerInt(ours, unix.TIOCSPTLCK, 0); err != nil {
		return "", err
	}
	number, err := unix.IoctlGetUint32(ours, unix.TIOCGPTN)
	return "/dev/pts/" + strconv.Itoa(int(number)), err
}

func getModes(fd int) (*unix.Termios, error) { return unix.IoctlGetTermios(fd, unix.TCGETS) }

func setModes(fd int, modes *unix.Termios) error { return unix.IoctlSetTermios(fd, unix.TCSETS, modes) }
