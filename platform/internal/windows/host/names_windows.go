package host

import (
	"errors"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/pinfold-dev/pinfold/platform/internal/windows/wincmd"
)

// sigBreak has the number that the C runtime, Python and Node give it.
const sigBreak = syscall.Signal(21)

// SIGINT and SIGTERM are Ctrl-C, SIGBREAK is Ctrl-Break, and SIGKILL ends the job.
var signalNames = map[syscall.Signal]string{
	syscall.SIGINT: "SIGINT", syscall.SIGKILL: "SIGKILL", syscall.SIGTERM: "SIGTERM", sigBreak: "SIGBREAK",
}

var errnoNames = map[syscall.Errno]string{
	windows.ERROR_FILE_NOT_FOUND:            "ENOENT",
	windows.ERROR_PATH_NOT_FOUND:            "ENOENT",
	windows.ERROR_INVALID_DRIVE:             "ENOENT",
	windows.ERROR_INVALID_NAME:              "ENOENT",
	windows.ERROR_BAD_PATHNAME:              "ENOENT",
	windows.ERROR_BAD_NETPATH:               "ENOENT",
	windows.ERROR_BAD_NET_NAME:              "ENOENT",
	windows.ERROR_DIRECTORY:                 "ENOTDIR",
	windows.ERROR_FILENAME_EXCED_RANGE:      "ENAMETOOLONG",
	windows.ERROR_CANT_RESOLVE_FILENAME:     "ELOOP",
	windows.ERROR_FILE_EXISTS:               "EEXIST",
	windows.ERROR_ALREADY_EXISTS:            "EEXIST",
	windows.ERROR_ACCESS_DENIED:             "EACCES",
	windows.ERROR_CANT_ACCESS_FILE:          "EACCES",
	windows.ERROR_ELEVATION_REQUIRED:        "EACCES",
	windows.ERROR_ACCESS_DISABLED_BY_POLICY: "EACCES",
	windows.ERROR_SHARING_VIOLATION:         "EBUSY",
	windows.ERROR_BAD_EXE_FORMAT:            "ENOEXEC",
	windows.ERROR_BAD_FORMAT:                "ENOEXEC",
	windows.ERROR_EXE_MACHINE_TYPE_MISMATCH: "ENOEXEC",
	windows.ERROR_BROKEN_PIPE:               "EPIPE",
	windows.ERROR_NO_DATA:                   "EPIPE",
	windows.ERROR_PIPE_NOT_CONNECTED:        "EPIPE",
	windows.ERROR_INVALID_HANDLE:            "EBADF",
	windows.ERROR_INVALID_PARAMETER:         "EINVAL",
	windows.ERROR_TOO_MANY_OPEN_FILES:       "EMFILE",
	windows.ERROR_NOT_ENOUGH_MEMORY:         "ENOMEM",
	windows.ERROR_OUTOFMEMORY:               "ENOMEM",
	windows.ERROR_COMMITMENT_LIMIT:          "ENOMEM",
	windows.ERROR_NOT_ENOUGH_QUOTA:          "EAGAIN",
	windows.ERROR_NO_SYSTEM_RESOURCES:       "EAGAIN",
	windows.ERROR_DISK_FULL:                 "ENOSPC",
	syscall.E2BIG:                           "E2BIG",
	syscall.EBADF:                           "EBADF",
	syscall.EINVAL:                          "EINVAL",
	syscall.EPIPE:                           "EPIPE",
}

// ProbeCommand is an argv that exits with 0 at once on a working system.
func ProbeCommand() []string { return []string{wincmd.SystemCmd(), "/d", "/c", "exit", "0"} }

// SignalName gives a name such as "SIGTERM", or "" for no signal of this system.
func SignalName(sig syscall.Signal) string { return signalNames[sig] }

// SignalNumber is the inverse of SignalName, with zero for an unknown name.
func SignalNumber(name string) syscall.Signal {
	for sig, known := range signalNames {
		if known == name {
			return sig
		}
	}
	return 0
}

// ErrnoName gives the POSIX name, such as "ENOENT", of the system error that
// err wraps, or "".
func ErrnoName(err error) string {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errnoNames[errno]
}

// EnvKey gives the form in which two names of variables are compared.
func EnvKey(name string) string { return strings.ToUpper(name) }
