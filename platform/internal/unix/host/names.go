//go:build linux || darwin

package host

import (
	"errors"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// ProbeCommand is an argv that exits with 0 at once on a working system.
func ProbeCommand() []string { return []string{defaultShell, "-c", ":"} }

// SignalName gives a name such as "SIGTERM", or "" for no signal of this system.
func SignalName(sig syscall.Signal) string {
	if name := unix.SignalName(sig); name != "" || sig <= 0 || sig > lastSignal {
		return name
	}
	return "SIG" + strconv.Itoa(int(sig)) // real-time signals have no fixed names
}

// SignalNumber is the inverse of SignalName, with zero for an unknown name.
func SignalNumber(name string) syscall.Signal {
	if n, err := strconv.Atoi(strings.TrimPrefix(name, "SIG")); err == nil && SignalName(syscall.Signal(n)) != "" {
		return syscall.Signal(n)
	}
	return unix.SignalNum(name)
}

// ErrnoName gives the POSIX name, such as "ENOENT", of the system error that
// err wraps, or "".
func ErrnoName(err error) string {
	errno, _ := errors.AsType[syscall.Errno](err)
	return unix.ErrnoName(errno)
}

// EnvKey gives the form in which two names of variables are compared.
func EnvKey(name string) string { return name }
