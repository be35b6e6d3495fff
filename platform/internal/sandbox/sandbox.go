// Package sandbox confines what a job's processes may touch.
package sandbox

import (
	"fmt"

	"github.com/pinfold-dev/pinfold/platform/internal/unix/launch"
)

// ErrUnsupported is wrapped by the error for what this system lacks.
var ErrUnsupported = launch.ErrUnsupported

// Rules say what a sandbox allows, as the caller gave them. A nil field was left open.
type Rules struct {
	// Dir is absolute. Relative paths start there, and it is the default for Write.
	Dir string
	// Home is the user's home folder, or empty.
	Home string
	// Executable is the pinfold executable. Empty is the running program.
	Executable string

	Write, Read, Hide, Protect []string
	Network, UnixSockets       *bool
	// Require is "namespaces" or empty.
	Require string
}

// RuleError is a rule that is wrong, whatever the system.
type RuleError struct{ Key, Problem string }

func (e *RuleError) Error() string { return e.Key + " " + e.Problem }

// Support says which sandbox a machine gives.
type Support struct {
	// Mechanism is "namespaces", "landlock", "seatbelt" or "none".
	Mechanism string
	// Reason says why it is no stronger, and what it lacks here.
	Reason string
}

// Sandbox is made once, for any number of jobs. It is safe for concurrent use.
type Sandbox struct{}

// Probe is quick.
func Probe() Support { return Support{Mechanism: "none", Reason: "this system has no sandbox"} }

// Open makes a sandbox. If within is set, the rules take from it what they
// leave open, and may only tighten it.
func Open(_ Rules, _ *Sandbox) (*Sandbox, error) {
	return nil, fmt.Errorf("%w: sandbox: %s", ErrUnsupported, Probe().Reason)
}

// Mechanism names what enforces it.
func (*Sandbox) Mechanism() string { return "" }

// Env gives the variables, as NAME=value, that point to its private folders.
func (*Sandbox) Env() []string { return nil }

// Allows says in one line what it allows, in words that follow "the sandbox allows".
func (*Sandbox) Allows() string { return "" }

// Entry gives what a keeper needs to start a command inside: a plan, and
// descriptors that the caller sends along and then closes. The calling thread is locked.
func (*Sandbox) Entry(_ ...int) (plan string, files []int, err error) {
	return "", nil, ErrUnsupported
}

// Close removes its private folders, once its jobs are gone.
func (*Sandbox) Close() {}

// CloseIdle ends the helper process, if no sandbox needs it.
func CloseIdle() {}
