package platform

import (
	"github.com/pinfold-dev/pinfold/platform/internal/windows/host"
	"github.com/pinfold-dev/pinfold/platform/internal/windows/winpipe"
)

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

// Exchange stands in for the descriptors above 2, which Windows doesn't pass on.
type Exchange = winpipe.Exchange

// NewExchange makes one, which the caller closes.
var NewExchange = winpipe.NewExchange
