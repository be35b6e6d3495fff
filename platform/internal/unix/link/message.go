// Package link is the conversation between a host and its keeper, over a
// stream socket. A frame is a 32-bit length, a kind and the message's fields.
package link

import (
	"syscall"
	"time"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
)

// The names under which the pinfold executable plays its two roles. They are
// the whole command lines, so a `pkill -f` aimed at a command misses them.
const (
	GuardName  = "pinfold-guard"
	KeeperName = "pinfold-keeper"
)

// The descriptors that a guard and a keeper start with.
const (
	// SocketFD is their end of the socket to the host.
	SocketFD = 3 + iota
	// HostFD becomes readable when the host has died.
	HostFD
	// ToGuardFD is the keeper's way to its guard.
	ToGuardFD
	// ToKeeperFD is the other end, where the host starts both.
	ToKeeperFD
)

// Never is the duration of a deadline that isn't set.
const Never time.Duration = -1

// Message is one of the types below.
type Message interface {
	// fields lists the fields once, for both reading and writing.
	fields(*codec)
}

// Hello is a keeper's first message. Its kind and layout never change, so that
// any host can name the version of any keeper.
type Hello struct {
	Version string
	PID     int
	// Refusal says why jobs can't be held here. It is empty if they can.
	Refusal string
}

// Start asks for a job. Its descriptors travel with it: the working directory,
// then one for each of Targets, then the read ends of the output pipes.
type Start struct {
	Program   string
	Argv, Env []string
	// Umask is negative for the one that the keeper was started with.
	Umask int
	// Targets are the numbers that the command's descriptors get.
	Targets  []int
	Outputs  int
	Timeout  time.Duration
	Grace    time.Duration
	UntilEOF bool
	Spare    contract.Cleanup
	// Quiet is how long Started may wait, in the hope of going with the Report.
	Quiet time.Duration
	// Terminal says that descriptor 0 is a terminal, and is to be the command's controlling one.
	Terminal bool
	Limits   contract.Limits
	// Sandbox is the plan of a sandbox's Entry, and SandboxFiles the number of
	// its descriptors, which come last.
	Sandbox      string
	SandboxFiles int
}

// Size is about that of the request's frame.
func (m *Start) Size() int {
	size := 256 + len(m.Sandbox)
	for _, list := range [...][]string{m.Argv, m.Env} {
		for _, text := range list {
			size += len(text) + 2
		}
	}
	return size
}

// Confirm is the next message after each Start, which runs only once that has come.
// A host that finds the keeper unfit hangs up instead.
type Confirm struct{}

// Started answers Start. A Report follows.
type Started struct{ PID int }

// Failed answers Start when nothing was run.
type Failed struct {
	Step  Step
	Errno syscall.Errno
	// Detail names what failed in StepConfine.
	Detail string
}

// Step is the part of a start that failed.
type Step int

// The steps of a start.
const (
	StepReceive Step = iota
	StepDirectory
	StepLookup
	StepExec
	// StepConfine is the terminal, a limit or the sandbox.
	StepConfine
)

// Stop ends the job, or what it has kept.
type Stop struct {
	Cause  contract.Outcome
	Signal syscall.Signal
	Grace  time.Duration
}

// Signal is sent on to the whole job, or only to the command's own process.
type Signal struct {
	Signal      syscall.Signal
	CommandOnly bool
}

// SetTimeout replaces the deadline.
type SetTimeout struct{ Timeout time.Duration }

// Report ends a job. One that says Kept is followed by another, when what was
// kept is gone.
type Report struct {
	contract.Report
	// Reusable says that the keeper is empty and waits for another job.
	Reusable bool
}

// kinds makes a message of each kind. The index is the kind's byte.
var kinds = [...]func() Message{
	func() Message { return new(Hello) },
	func() Message { return new(Start) },
	func() Message { return new(Started) },
	func() Message { return new(Failed) },
	func() Message { return new(Stop) },
	func() Message { return new(Signal) },
	func() Message { return new(SetTimeout) },
	func() Message { return new(Report) },
	func() Message { return new(Confirm) },
}

func (m *Hello) fields(c *codec) {
	c.kind(0)
	text(c, &m.Version)
	number(c, &m.PID)
	text(c, &m.Refusal)
}

func (m *Start) fields(c *codec) {
	c.kind(1)
	text(c, &m.Program)
	list(c, &m.Argv, text)
	list(c, &m.Env, text)
	number(c, &m.Umask)
	list(c, &m.Targets, number)
	number(c, &m.Outputs)
	number(c, &m.Timeout)
	number(c, &m.Grace)
	flag(c, &m.UntilEOF)
	text(c, &m.Spare)
	number(c, &m.Quiet)
	flag(c, &m.Terminal)
	number(c, &m.Limits.MemoryBytes)
	number(c, &m.Limits.CPUTime)
	number(c, &m.Limits.Processes)
	number(c, &m.Limits.FileBytes)
	text(c, &m.Sandbox)
	number(c, &m.SandboxFiles)
}

func (m *Started) fields(c *codec) {
	c.kind(2)
	number(c, &m.PID)
}

func (m *Failed) fields(c *codec) {
	c.kind(3)
	number(c, &m.Step)
	number(c, &m.Errno)
	text(c, &m.Detail)
}

func (m *Stop) fields(c *codec) {
	c.kind(4)
	text(c, &m.Cause)
	number(c, &m.Signal)
	number(c, &m.Grace)
}

func (m *Signal) fields(c *codec) {
	c.kind(5)
	number(c, &m.Signal)
	flag(c, &m.CommandOnly)
}

func (m *SetTimeout) fields(c *codec) {
	c.kind(6)
	number(c, &m.Timeout)
}

func (m *Report) fields(c *codec) {
	c.kind(7)
	text(c, &m.Outcome)
	text(c, &m.Cleanup)
	flag(c, &m.Exited)
	number(c, &m.ExitCode)
	number(c, &m.Signal)
	list(c, &m.Leftovers, func(c *codec, l *contract.Leftover) {
		number(c, &l.PID)
		text(c, &l.Name)
		text(c, &l.Command)
	})
	flag(c, &m.Outlived)
	number(c, &m.Usage.User)
	number(c, &m.Usage.System)
	number(c, &m.Usage.PeakMemory)
	flag(c, &m.Reusable)
}

func (*Confirm) fields(c *codec) { c.kind(8) }
