package api

import (
	"syscall"
	"time"

	"github.com/pinfold-dev/pinfold/platform"
)

type (
	// Outcome is the first cause of a job's end.
	Outcome = platform.Outcome
	// Cleanup says what is known of a job's processes at its end.
	Cleanup = platform.Cleanup
	// Leftover is a process that had to be ended, was kept or survived.
	Leftover = platform.Leftover
	// Usage is the CPU time of the job's processes, and the most memory that
	// any one of them held, or with a limit the whole job.
	Usage = platform.Usage
)

// The outcomes.
const (
	Exited       = platform.Exited       // the command called exit
	Signaled     = platform.Signaled     // a signal that was no stop of ours ended it
	TimedOut     = platform.TimedOut     // Spec.Timeout passed
	IdleTimedOut = platform.IdleTimedOut // Spec.IdleTimeout passed
	Canceled     = platform.Canceled     // by its context, Stop or the Runner's Close
	OutputLimit  = platform.OutputLimit  // too much output, with OverflowStop
	Lost         = platform.Lost         // its keeper was killed, so its status is unknown
	MemoryLimit  = platform.MemoryLimit  // Spec.MaxMemoryBytes was passed
	CPULimit     = platform.CPULimit     // Spec.MaxCPUTime was passed
	ProcessLimit = platform.ProcessLimit // Spec.MaxProcesses was passed
	FileLimit    = platform.FileLimit    // Spec.MaxFileBytes ended the command
)

// The states of a cleanup.
const (
	Verified   = platform.Verified   // the system proved that no process is left
	Unverified = platform.Unverified // there is no proof either way
	Incomplete = platform.Incomplete // something survived, such as another user's process
	Kept       = platform.Kept       // the leftovers run on, and the Runner owns them
	Released   = platform.Released   // the leftovers were let go
)

// Result is how a job ended, and what it wrote.
type Result struct {
	Outcome Outcome
	// PID was the command's. It is zero if the command never ran, or its
	// keeper was lost before it could say.
	PID int
	// ExitCode is the command's own, after a stop too, or -1 if it has none.
	ExitCode int
	// Signal is what ended the command, or zero.
	Signal syscall.Signal

	// Stdout and Stderr hold the partial output after a timeout or cancel too.
	Stdout, Stderr Output
	// Extra holds the output of Spec.ExtraPipes, by descriptor.
	Extra map[int]Output
	// Binary says that the output is bytes as they were written, and not text.
	Binary bool
	// Spill is nil unless a spill file was asked for.
	Spill *Spill

	// Containment is "tree" or "best_effort", and Mechanism what provided it.
	Containment, Mechanism string
	Cleanup                Cleanup
	// Leftovers names up to 4,096 processes. The command is among them only if
	// it survived, or the job was Lost.
	Leftovers []Leftover
	// Outlived says that the command ended by itself before its leftovers did.
	Outlived bool
	// Sandbox is the mechanism that confined the job, or empty.
	Sandbox string
	// Notes are further facts for Render, such as what the sandbox allows.
	Notes []string

	// Duration runs from the call to the end of the cleanup.
	Duration time.Duration
	Usage    Usage
}

// Output is what one stream wrote.
type Output struct {
	// Data is all of it or, if Truncated, the part that the limits allow.
	Data      []byte
	Truncated bool
	// Bytes and Lines are the totals before any cut: bytes as written, and lines after Clean.
	Bytes, Lines int64
}

func (o Output) String() string { return string(o.Data) }

// Spill says what became of the spill file.
type Spill struct {
	// Path is absolute.
	Path  string
	Bytes int64
	// Capped says that the file stops at Spec.MaxSpillBytes.
	Capped bool
	// Err is why the file lacks some or all of the output, or nil.
	Err error
}

// OK says that the command exited with 0, and nothing survived against our will.
func (r *Result) OK() bool { return r.Outcome == Exited && r.ExitCode == 0 && r.Cleanup != Incomplete }

// Err is nil if the result is OK, and otherwise a *FailedError.
func (r *Result) Err() error {
	if r.OK() {
		return nil
	}
	return &FailedError{Result: r}
}

// Truncated says whether any stream was cut.
func (r *Result) Truncated() bool {
	truncated := r.Stdout.Truncated || r.Stderr.Truncated
	for _, out := range r.Extra {
		truncated = truncated || out.Truncated
	}
	return truncated
}
