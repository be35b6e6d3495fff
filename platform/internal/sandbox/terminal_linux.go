package sandbox

import "golang.org/x/sys/unix"

// OpenTerminal returns the master of a new terminal that has a name inside the sandbox, which may be nil.
func (*Sandbox) OpenTerminal() (int, error) {
	return unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
}
