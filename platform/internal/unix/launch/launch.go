// Package launch starts a process, with room between the fork and the exec.
//
// The process starts with default signal actions and an empty mask, with no
// descriptor but those given, and with the limit on open files that this program
// had before Go raised it. Nothing that a fork of this program inherits can delay it.
package launch

import (
	"errors"
	"syscall"
)

// ErrUnsupported is wrapped by the error for what this system lacks.
var ErrUnsupported = errors.New("unsupported")

// Closed is a gap in Command.Files.
const Closed = -1

// The steps of a start that callers tell apart. Others are named in words that follow "cannot".
const (
	StepFork      = "make a process"
	StepFiles     = "place the descriptors"
	StepDirectory = "enter the directory"
	StepExec      = "run the program"
)

// Error says which step of a start failed. Nothing has run, and no child is left.
type Error struct {
	Step  string
	Errno syscall.Errno
}

func (e *Error) Error() string { return "cannot " + e.Step + ": " + e.Errno.Error() }

func (e *Error) Unwrap() error { return e.Errno }
