// Package contract has the types that every system's mechanism takes and gives.
// Package platform exports them.
package contract

import (
	"syscall"
	"time"
)

// Outcome is the first cause of a job's end.
type Outcome string

// The outcomes.
const (
	Exited       Outcome = "exited"
	Signaled     Outcome = "signaled"
	TimedOut     Outcome = "timed_out"
	IdleTimedOut Outcome = "idle_timed_out"
	Canceled     Outcome = "canceled"
	OutputLimit  Outcome = "output_limit"
	Lost         Outcome = "lost"
	MemoryLimit  Outcome = "memory_limit"
	CPULimit     Outcome = "cpu_limit"
	ProcessLimit Outcome = "process_limit"
	FileLimit    Outcome = "file_limit"
)

// Cleanup says what is known of a job's processes at its end.
type Cleanup string

// The states of a cleanup.
const (
	Verified   Cleanup = "verified"
	Unverified Cleanup = "unverified"
	Incomplete Cleanup = "incomplete"
	Kept       Cleanup = "kept"
	Released   Cleanup = "released"
)

// The strengths of containment.
const (
	ContainsTree       = "tree"
	ContainsBestEffort = "best_effort"
	ContainsNothing    = "unsupported"
)

// ReleaseMark is the byte by which a keeper tells its guard to leave a job alone.
const ReleaseMark = 1

// Leftover is a process that had to be ended, was kept or survived.
type Leftover struct {
	PID  int    `json:"pid"`
	Name string `json:"name"`
	// Command is its command line, or empty if that could not be read.
	Command string `json:"command"`
}

// Usage covers the processes that ended within the job.
type Usage struct {
	User, System time.Duration
	// PeakMemory is the most that any one process held, in bytes.
	PeakMemory int64
}

// Report is a mechanism's last word on a job.
type Report struct {
	Outcome Outcome
	Cleanup Cleanup
	// Exited says that the command called exit, with ExitCode.
	Exited   bool
	ExitCode int
	// Signal is the signal that ended the command, or zero.
	Signal syscall.Signal
	// Leftovers holds the command itself only if it survived, or the job was lost.
	Leftovers []Leftover
	// Outlived says that the command came to its own end before any stop, so
	// that the leftovers outlived it.
	Outlived bool
	Usage    Usage
}

// The times and sizes that every mechanism keeps to.
const (
	// Linger is how long the rest of a job may run after the command's exit.
	Linger = 250 * time.Millisecond
	// KillBudget is how long the kill may take before the cleanup is Incomplete.
	KillBudget = 750 * time.Millisecond
	// HelloPatience bounds a new keeper's start, for a job without a deadline.
	HelloPatience = 30 * time.Second
	// IdleLife is how long a keeper waits for a job.
	IdleLife = 30 * time.Second
	// MaxLeftovers bounds Report.Leftovers. It never bounds what is ended.
	MaxLeftovers = 4096
)
