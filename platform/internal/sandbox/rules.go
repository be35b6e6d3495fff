// Package sandbox confines what a job's processes may touch.
//
// A host opens a Sandbox from Rules, and asks it for an Entry before each
// command. The keeper takes that to Enter, and starts the command inside.
package sandbox

import "github.com/pinfold-dev/pinfold/platform/internal/unix/launch"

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
	// Path is the host's PATH. Its programs show through a private /tmp.
	Path string
	// Show has more folders that commands will start in. Like Dir, they show
	// through a private /tmp, and that grants nothing else.
	Show []string
	// Exposed has trees that someone else may rearrange who must not loosen the sandbox, such as a plugin.
	Exposed []string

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

const (
	byNamespaces = "namespaces"
	byNothing    = "none"
)
