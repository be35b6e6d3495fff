package core

import (
	"syscall"
	"time"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/engine"
	"github.com/pinfold-dev/pinfold/internal/option"
	"github.com/pinfold-dev/pinfold/internal/output"
	"github.com/pinfold-dev/pinfold/platform"
)

// What goes into a job. Package api documents these, and the names below.
type (
	Spec            = api.Spec
	Terminal        = api.Terminal
	Sandbox         = api.Sandbox
	Stdio           = api.Stdio
	Direction       = api.Direction
	Until           = api.Until
	LeftoverPolicy  = api.LeftoverPolicy
	Truncation      = api.Truncation
	Overflow        = api.Overflow
	LiveFormat      = api.LiveFormat
	StopOptions     = api.StopOptions
	ProgressOptions = api.ProgressOptions
)

// The values of options.
const (
	NoTimeout        = api.NoTimeout
	NoLimit          = api.NoLimit
	Pipe             = api.Pipe
	Null             = api.Null
	Inherit          = api.Inherit
	ToCommand        = api.ToCommand
	FromCommand      = api.FromCommand
	UntilExit        = api.UntilExit
	UntilEOF         = api.UntilEOF
	Kill             = api.Kill
	Keep             = api.Keep
	Release          = api.Release
	HeadTail         = api.HeadTail
	Head             = api.Head
	Tail             = api.Tail
	OverflowTruncate = api.OverflowTruncate
	OverflowStop     = api.OverflowStop
	LiveText         = api.LiveText
	LiveLines        = api.LiveLines
	LiveBytes        = api.LiveBytes
)

// What comes out of a job.
type (
	Result       = api.Result
	Output       = api.Output
	Spill        = api.Spill
	Outcome      = api.Outcome
	Cleanup      = api.Cleanup
	Leftover     = api.Leftover
	Usage        = api.Usage
	Progress     = api.Progress
	State        = api.State
	Screen       = api.Screen
	Position     = api.Position
	Capabilities = api.Capabilities
)

// The outcomes, the states of a cleanup, and those of a job.
const (
	Exited          = api.Exited
	Signaled        = api.Signaled
	TimedOut        = api.TimedOut
	IdleTimedOut    = api.IdleTimedOut
	Canceled        = api.Canceled
	OutputLimit     = api.OutputLimit
	Lost            = api.Lost
	MemoryLimit     = api.MemoryLimit
	CPULimit        = api.CPULimit
	ProcessLimit    = api.ProcessLimit
	FileLimit       = api.FileLimit
	Verified        = api.Verified
	Unverified      = api.Unverified
	Incomplete      = api.Incomplete
	Kept            = api.Kept
	Released        = api.Released
	Running         = api.Running
	WaitingForInput = api.WaitingForInput
	Ended           = api.Ended
)

// The errors that say more.
type (
	OptionError = api.OptionError
	StartError  = api.StartError
	FailedError = api.FailedError
)

// The errors to test with errors.Is.
var (
	ErrUnsupported = api.ErrUnsupported
	ErrKeeper      = api.ErrKeeper
	ErrClosed      = api.ErrClosed
	ErrEnded       = api.ErrEnded
	ErrOverflow    = api.ErrOverflow
)

type (
	// Chunk is a piece of live output: its FD, its Data, which the reader owns, and whether that is Binary.
	Chunk = output.Chunk
	// Reading is what Read found: Data, whether that is Binary, the next Cursor, the
	// Gap of bytes that were missed, and whether the job is Done.
	Reading = output.Reading
	// Match is what a wait for output found: its Text, a pattern's Groups, and the Cursor after it.
	Match = output.Match
	// Process is a live process of a job: its PID, Command, CPU time and MemoryBytes.
	Process = platform.Member
)

// ParseSignal takes a name such as "SIGINT" or "INT", or a number.
func ParseSignal(name string) (syscall.Signal, error) { return engine.ParseSignal(name) }

// DurationOf is count times unit. It never wraps, and never rounds a count to
// zero: a huge one gives NoTimeout, and a negative one or NaN is negative.
func DurationOf(count float64, unit time.Duration) time.Duration { return option.Duration(count, unit) }
