//go:build linux || darwin

// Package hostcheck tells whether a process that the host started earlier, a
// keeper or a server, would give a command what the host itself would now.
package hostcheck

// SameRights says that the host has neither given up nor gained anything between two states.
func (s State) SameRights(other State) bool { return s.privileges == other.privileges }

// SamePlacement compares what often differs between the threads of one host.
func (s State) SamePlacement(other State) bool { return s.placement == other.placement }

// Comparable is false if a change could have gone unseen.
func (s State) Comparable() bool { return s.comparable }

// Umask is negative if it can't be read.
func (s State) Umask() int { return s.umask }
