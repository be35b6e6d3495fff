// Package platform holds a command's processes with the mechanism that the
// operating system has for it. Programs use package core, which supplies the
// defaults, the validation and the capture.
//
// Build tags choose the mechanism. Each gives the names that
// process_unsupported.go documents.
package platform

import (
	"errors"
	"os"
	"time"

	"github.com/pinfold-dev/pinfold/platform/internal/report"
)

// How a job ended.
type (
	Report   = report.Report
	Outcome  = report.Outcome
	Cleanup  = report.Cleanup
	Leftover = report.Leftover
	Usage    = report.Usage
)

// The outcomes, and the states of a cleanup.
const (
	Exited       = report.Exited
	Signaled     = report.Signaled
	TimedOut     = report.TimedOut
	IdleTimedOut = report.IdleTimedOut
	Canceled     = report.Canceled
	OutputLimit  = report.OutputLimit
	Lost         = report.Lost

	Verified   = report.Verified
	Unverified = report.Unverified
	Incomplete = report.Incomplete
	Kept       = report.Kept
	Released   = report.Released
)

// The strengths of containment.
const (
	ContainsTree       = "tree"
	ContainsBestEffort = "best_effort"
	ContainsNothing    = "unsupported"
)

var (
	// ErrUnsupported is wrapped by the error for a mechanism, or an option,
	// that this system lacks.
	ErrUnsupported = errors.New("unsupported")
	// ErrKeeper is wrapped by the error for a keeper that is missing, is of
	// another version or doesn't answer.
	ErrKeeper = errors.New("no usable keeper")
	// ErrHostChanged says that a RemoteHost is no longer as it was when it
	// started this process, so this process can't stand in for it.
	ErrHostChanged = errors.New("the host's privileges, limits or descriptors have changed since it started this server")
)

// MarkInput is told of the host's end of each input pipe on Unix, after it is
// opened and before it is closed. It is for a host that forks without exec, and
// only an init function may set it.
var MarkInput = func(_ int, _ bool) {}

// Mode says what stands behind one of a command's descriptors.
type Mode int

// The modes of a descriptor.
const (
	Closed     Mode = iota // a gap between extra pipes
	Null                   // the null device
	Inherit                // the host's descriptor of the same number
	InputPipe              // a pipe that the command reads
	OutputPipe             // a pipe that the command writes
	AsStdout               // whatever descriptor 1 is
)

// QuietStart is how long a brief job runs before the host is told. One that ends
// within it costs only one message.
const QuietStart = 1500 * time.Microsecond

// Command is a job to start. Package core has filled in and checked every field.
type Command struct {
	// Argv is the program and its arguments. It is nil if Script is set.
	Argv []string
	// Program, if set, is the file to run, and Argv[0] is not looked up.
	Program string
	// Script is a string for Shell to run. An empty Shell is the system's.
	Script, Shell string
	// Env is the whole environment, as NAME=value.
	Env []string
	// Dir is the working directory. Empty is the host's.
	Dir string
	// OpenDir, if set, is used as opened, and Dir only names it in errors.
	// It may be closed once Launch returns.
	OpenDir *os.File
	// Descriptors has an entry for 0, 1, 2 and each one above, by number.
	Descriptors []Mode
	// Deadline is when the job times out. Zero is never.
	Deadline time.Time
	// Grace is the time from the polite request to the kill.
	Grace time.Duration
	// UntilEOF lets the job go on after the command's exit until every
	// OutputPipe has lost its last writer, or the job is empty.
	UntilEOF bool
	// Spare is Kept or Released to spare what outlives a normal exit.
	// Empty ends it.
	Spare Cleanup
	// Brief says that AwaitStart may wait QuietStart for the job's end, since
	// the caller has no use for its pid before that.
	Brief bool
	// KeeperPath is the pinfold executable. Empty is the running program.
	KeeperPath string
	// Host, if set, is the process on whose behalf the command runs, and
	// HostThread the id of its calling thread, or zero for its first.
	Host       *RemoteHost
	HostThread int
}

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
