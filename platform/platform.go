// Package platform is the contract that each system's mechanism meets. Programs
// use package core, which supplies the defaults, the validation and the output.
//
// Build tags choose the mechanism. Each gives the names that system_other.go documents.
package platform

import (
	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/sandbox"
)

// What a mechanism takes.
type (
	Command = contract.Command
	Mode    = contract.Mode
	Size    = contract.Size
	Limits  = contract.Limits
)

// What it gives.
type (
	Report     = contract.Report
	Outcome    = contract.Outcome
	Cleanup    = contract.Cleanup
	Leftover   = contract.Leftover
	Usage      = contract.Usage
	Member     = contract.Member
	Waiting    = contract.Waiting
	StartError = contract.StartError
)

// The modes of a descriptor.
const (
	Closed     = contract.Closed
	Null       = contract.Null
	Inherit    = contract.Inherit
	InputPipe  = contract.InputPipe
	OutputPipe = contract.OutputPipe
	AsStdout   = contract.AsStdout
	File       = contract.File
)

// The outcomes.
const (
	Exited       = contract.Exited
	Signaled     = contract.Signaled
	TimedOut     = contract.TimedOut
	IdleTimedOut = contract.IdleTimedOut
	Canceled     = contract.Canceled
	OutputLimit  = contract.OutputLimit
	Lost         = contract.Lost
	MemoryLimit  = contract.MemoryLimit
	CPULimit     = contract.CPULimit
	ProcessLimit = contract.ProcessLimit
	FileLimit    = contract.FileLimit
)

// The states of a cleanup.
const (
	Verified   = contract.Verified
	Unverified = contract.Unverified
	Incomplete = contract.Incomplete
	Kept       = contract.Kept
	Released   = contract.Released
)

// The strengths of containment.
const (
	ContainsTree       = contract.ContainsTree
	ContainsBestEffort = contract.ContainsBestEffort
	ContainsNothing    = contract.ContainsNothing
)

// The answers of Process.Waiting.
const (
	WaitUnknown     = contract.WaitUnknown
	NotWaiting      = contract.NotWaiting
	WaitingForInput = contract.WaitingForInput
)

// The errors that others wrap.
var (
	ErrUnsupported = contract.ErrUnsupported
	ErrKeeper      = contract.ErrKeeper
	ErrHostChanged = contract.ErrHostChanged
)

// The sandbox.
type (
	Sandbox          = sandbox.Sandbox
	SandboxRules     = sandbox.Rules
	SandboxSupport   = sandbox.Support
	SandboxRuleError = sandbox.RuleError
)

// OpenSandbox makes a sandbox, which the caller closes. If within is set, the
// rules may only tighten its rules.
func OpenSandbox(rules SandboxRules, within *Sandbox) (*Sandbox, error) {
	return sandbox.Open(rules, within)
}

// ProbeSandbox says which sandbox this machine gives.
func ProbeSandbox() SandboxSupport { return sandbox.Probe() }
