//go:build linux || darwin

package platform

import "github.com/pinfold-dev/pinfold/platform/internal/unix/host"

// See system_other.go.
type (
	Process    = host.Process
	Output     = host.Output
	RemoteHost = host.RemoteHost
)

// See system_other.go.
const (
	Mechanism   = host.Mechanism
	Containment = host.Containment
)

// See system_other.go.
var (
	Launch           = host.Launch
	WatchHost        = host.WatchHost
	CloseIdleKeepers = host.CloseIdleKeepers
	ProbeCommand     = host.ProbeCommand
	SignalName       = host.SignalName
	SignalNumber     = host.SignalNumber
	ErrnoName        = host.ErrnoName
	EnvKey           = host.EnvKey
)
