package contract

import (
	"errors"

	"github.com/pinfold-dev/pinfold/platform/internal/sandbox"
)

var (
	// ErrUnsupported is wrapped by the error for a mechanism, or an option,
	// that this system lacks.
	ErrUnsupported = sandbox.ErrUnsupported
	// ErrKeeper is wrapped by the error for a keeper that is missing, is of
	// another version or doesn't answer.
	ErrKeeper = errors.New("no usable keeper")
	// ErrHostChanged says that a RemoteHost is no longer as it was when it
	// started this process, so this process can't stand in for it.
	ErrHostChanged = errors.New("the host's privileges, limits or descriptors have changed since it started this server")
)

// StartError says why a command could not start.
type StartError struct {
	// Subject is "program" or "directory".
	Subject string
	// Path is the program or directory as the caller gave it.
	Path string
	// Err wraps a syscall.Errno wherever the system gave one.
	Err error
}

func (e *StartError) Error() string {
	if e.Subject == "directory" {
		return "cannot use working directory " + e.Path + ": " + e.Err.Error()
	}
	return "cannot run " + e.Path + ": " + e.Err.Error()
}

func (e *StartError) Unwrap() error { return e.Err }
