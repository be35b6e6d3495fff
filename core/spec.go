package core

import (
	"math"
	"os"
	"time"

	"github.com/pinfold-dev/pinfold/platform"
)

// Spec says what to run and how. A nil or empty field takes the Runner's
// value, and then the default that its comment gives. Options for which zero
// has a meaning are pointers: Grace: new(time.Duration(0)).
type Spec struct {
	// Command is a string for Shell to run. Give this or Argv.
	Command string
	// Argv is a program and its arguments, which no shell sees. A name without
	// a slash is looked up in the command's own PATH.
	Argv []string
	// Program is the file to run for Argv, in place of looking up Argv[0].
	Program string
	// Shell runs Command. The default is /bin/sh, or %COMSPEC% on Windows.
	Shell string

	// Cwd is the working directory, and by default the host's at the call.
	Cwd string
	// OpenCwd is a directory that is used as opened, so that no rename can
	// change it. Cwd then only names it. It may be closed once the job is launched.
	OpenCwd *os.File
	// Env is laid over the host's environment. A nil value unsets.
	Env map[string]*string
	// InheritEnv false leaves only Env. The default is true.
	InheritEnv *bool

	// Input is fed to stdin, which is then closed, unless Stdin is Pipe.
	// A command need not read it all.
	Input []byte
	// Stdin is Null by default. Pipe lets Job.Write feed it.
	Stdin Stdio
	// Stdout and Stderr are Pipe by default, which captures them.
	Stdout, Stderr Stdio
	// ExtraPipes gives the command pipes on descriptors 3 to 63 (Unix).
	ExtraPipes map[int]Direction
	// Merge makes stderr share stdout's pipe, so that their order is exact.
	Merge *bool

	// Timeout counts from the call. When it passes, the job is stopped with
	// outcome TimedOut. The default is 120 s for Run and NoTimeout for Start.
	// It must be above zero, and is rounded up to a millisecond.
	Timeout *time.Duration
	// IdleTimeout stops the job, with outcome IdleTimedOut, after this long
	// without output on any pipe. It is paused while live output waits for
	// its reader. The default is NoTimeout.
	IdleTimeout *time.Duration
	// Grace is the time from the polite request to the kill, 2 s by default.
	// It ends as soon as the job is empty. Zero kills at once.
	Grace *time.Duration
	// Until says what ends the job. The default is UntilExit.
	Until Until
	// OnLeftovers decides about what still runs 250 ms after the command has
	// ended by itself. The default is Kill. A timeout or cancel always kills.
	OnLeftovers LeftoverPolicy

	// MaxOutputBytes bounds the returned text of each stream, with the marker
	// for the cut. The default is 1 MiB. Zero captures nothing.
	MaxOutputBytes *int64
	// MaxOutputLines does the same for lines. The default is NoLimit.
	MaxOutputLines *int64
	// Truncate says what a cut keeps. The default is HeadTail.
	Truncate Truncation
	// OnOverflow is OverflowTruncate by default. OverflowStop ends the job,
	// with outcome OutputLimit even if the command has exited.
	OnOverflow Overflow
	// Spill names a file, made with mode 0600, for stdout and stderr as they
	// were written. A failure to write it is told in Result.Spill and costs
	// nothing else. The default, and the empty string, is none.
	Spill *string
	// MaxSpillBytes caps that file. The default is 256 MiB.
	MaxSpillBytes *int64
	// Encoding names what the command writes. The default is "utf-8", where
	// invalid bytes become U+FFFD. "bytes" doesn't decode.
	Encoding string
	// Clean drops ANSI escapes and overwritten progress lines.
	Clean *bool

	// Live lists the output descriptors whose every byte Job.Next delivers.
	// The job waits for a slow reader. Run refuses it.
	Live []int
	// LiveAll makes every output pipe live.
	LiveAll bool
	// LiveFormat is LiveText by default, and LiveBytes if nothing is decoded.
	LiveFormat LiveFormat

	// Require is "tree" to refuse a start where only best effort is to be
	// had. The default, and the empty string, is none.
	Require *string
	// KeeperPath is the pinfold executable to use as keeper. The default is
	// $PINFOLD_KEEPER, and then the running program.
	KeeperPath string

	// Host describes a caller other than this Go program. Bindings set it. It is
	// never taken from the Runner.
	Host Host
}

// Host is the state of the caller that a command starts from.
type Host struct {
	// Env is its environment, as NAME=value. Nil is os.Environ at the call.
	Env []string
	// Dir is its directory. Empty is this process's.
	Dir string
	// Keeper is its pinfold executable. Empty is the running program.
	Keeper string
	// Remote is set if it is another process, and Thread is then the id of
	// its calling thread.
	Remote *platform.RemoteHost
	Thread int
}

const (
	// NoTimeout is the Timeout or IdleTimeout that never passes.
	NoTimeout time.Duration = math.MaxInt64
	// NoLimit lifts MaxOutputBytes, MaxOutputLines or MaxSpillBytes.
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
	// Keep lets them run, with their output discarded, until Job.Stop, the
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
