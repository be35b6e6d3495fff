//go:build !linux && !darwin

package sandbox

import "fmt"

// Sandbox can't be had on this system. See sandbox.go for what its methods mean.
type Sandbox struct{}

// Probe says so.
func Probe() Support { return Support{Mechanism: byNothing, Reason: "this system has no sandbox"} }

// Open fails.
func Open(Rules, *Sandbox) (*Sandbox, error) {
	return nil, fmt.Errorf("%w: sandbox: %s", ErrUnsupported, Probe().Reason)
}

func (*Sandbox) Mechanism() string                   { return "" }
func (*Sandbox) Env() []string                       { return nil }
func (*Sandbox) Allows() string                      { return "" }
func (*Sandbox) Outside(path string) (string, error) { return path, nil }
func (*Sandbox) Close()                              {}
