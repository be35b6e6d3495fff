//go:build !windows

package shell

// forHost gives the state's variables for a program that bash doesn't start.
func forHost(_ string, env map[string]*string) map[string]*string { return env }
