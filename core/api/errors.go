package api

import (
	"errors"

	"github.com/pinfold-dev/pinfold/internal/output"
	"github.com/pinfold-dev/pinfold/platform"
)

var (
	// ErrUnsupported is wrapped when this system lacks the mechanism or an
	// option, or can't meet Spec.Require.
	ErrUnsupported = platform.ErrUnsupported
	// ErrKeeper is wrapped when the keeper is missing, is of another version
	// or doesn't answer.
	ErrKeeper = platform.ErrKeeper
	// ErrClosed is wrapped when a Runner or an input pipe has been closed.
	ErrClosed = errors.New("closed")
	// ErrEnded is wrapped by WaitFor's error when the output ends without a match.
	ErrEnded = output.ErrEnded
	// ErrOverflow is wrapped by the error of a write that can't go on, because
	// 64 MiB of live output wait for a reader.
	ErrOverflow = output.ErrOverflow
)

// StartError names the program or the directory that kept a command from
// starting. errors.Is(err, fs.ErrNotExist) and its like see through it.
type StartError = platform.StartError

// OptionError is a bad option or argument. Nothing has been started.
type OptionError struct {
	// Option is the name that Python and JSON use, such as "max_output_bytes".
	Option  string
	Problem string
}

func (e *OptionError) Error() string { return e.Option + " " + e.Problem }

// FailedError is Result.Err's error.
type FailedError struct{ Result *Result }

func (e *FailedError) Error() string { return "the command " + e.Result.Summary() }
