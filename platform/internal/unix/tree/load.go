//go:build linux || darwin

package tree

import "time"

// LongestTick is how long a member's CPU time may stand still although it runs.
const LongestTick = 10 * time.Millisecond

// Load is what one member uses.
type Load struct {
	PID int
	// Ended says that it is a zombie, which counts only for its time.
	Ended bool
	// CPU is its own time, and ChildCPU that of the children that it has waited for.
	CPU, ChildCPU time.Duration
	// Memory is the bytes that it holds and that no file backs, with all that it shares.
	Memory int64
	// Faulted only grows, and by at least what it copies of shared memory.
	Faulted int64
	// Borrowed says that its memory is its parent's, as between a vfork and the exec.
	Borrowed bool
}
