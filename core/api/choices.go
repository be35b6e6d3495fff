package api

import (
	"math"
	"time"
)

const (
	// NoTimeout is the Timeout, IdleTimeout or MaxCPUTime that never passes.
	NoTimeout time.Duration = math.MaxInt64
	// NoLimit lifts any limit on a count.
	NoLimit int64 = math.MaxInt64
)

// Stdio says what stands behind stdin, stdout or stderr.
type Stdio string

// The stdio modes.
const (
	Pipe    Stdio = "pipe"
	Null    Stdio = "null"
	Inherit Stdio = "inherit"
)

// Direction is what the command does with an extra pipe.
type Direction string

// The directions.
const (
	ToCommand   Direction = "input"
	FromCommand Direction = "output"
)

// Until is the event that ends a job.
type Until string

const (
	// UntilExit is the command's exit.
	UntilExit Until = "exit"
	// UntilEOF is its exit and the close of its output pipes, or an empty job.
	UntilEOF Until = "eof"
)

// LeftoverPolicy is the fate of processes that outlive the command.
type LeftoverPolicy string

const (
	// Kill stops them as a timeout would.
	Kill LeftoverPolicy = "kill"
	// Keep lets them run, with their output going on into the log, until Job.Stop, the
	// Runner's Close or the host's death.
	Keep LeftoverPolicy = "keep"
	// Release lets them go for good.
	Release LeftoverPolicy = "release"
)

// Truncation is the part of too much output that is returned.
type Truncation string

// The truncations.
const (
	HeadTail Truncation = "head_tail"
	Head     Truncation = "head"
	Tail     Truncation = "tail"
)

// Overflow is what too much output does to the job.
type Overflow string

// The answers to an overflow.
const (
	OverflowTruncate Overflow = "truncate"
	OverflowStop     Overflow = "stop"
)

// LiveFormat is the form of live output.
type LiveFormat string

const (
	// LiveText is UTF-8 in whole characters, decoded and cleaned as the Spec says.
	LiveText LiveFormat = "text"
	// LiveLines is LiveText in pieces that end with a newline, except at the
	// stream's end or after 1 MiB without one.
	LiveLines LiveFormat = "lines"
	// LiveBytes is the bytes as they were written.
	LiveBytes LiveFormat = "bytes"
)
