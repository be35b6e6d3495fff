//go:build !linux && !darwin

package sandbox

// Writable lists nothing, since there is no sandbox.
func (*Sandbox) Writable() []string { return nil }
