package contract

import "time"

// Member is a live process of a job.
type Member struct {
	PID int
	// Command is its command line, with spaces between the arguments.
	Command     string
	CPU         time.Duration
	MemoryBytes int64
}

// Waiting says whether a job is blocked on its terminal or stdin pipe.
type Waiting int

// The answers.
const (
	WaitUnknown Waiting = iota // the system can't tell
	NotWaiting
	WaitingForInput
)
