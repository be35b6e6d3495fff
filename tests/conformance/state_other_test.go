//go:build !linux

package conformance

import (
	"errors"
	"os/exec"
)

// Cases that need a host's awkward states, or these probes, are for Linux.

func (*launch) stateActions() []string { return nil }
func (*launch) prepareState() error    { return nil }
func (*launch) enterState(*exec.Cmd)   {}
func joinGroup(*exec.Cmd, int)         {}
func holdings(int) map[string]int      { return nil }
func isLocked(string) (bool, error)    { return false, errors.ErrUnsupported }
