//go:build !windows

package shell

import "github.com/pinfold-dev/pinfold/internal/engine"

// locateHere has no rule of its own on this system.
func locateHere(string, engine.Host) (string, error) { return "", nil }

// forHost gives the state's variables for a program that bash doesn't start.
func forHost(_ string, env map[string]*string) map[string]*string { return env }
