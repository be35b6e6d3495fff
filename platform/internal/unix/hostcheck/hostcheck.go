//go:build linux || darwin

// Package hostcheck tells whether a process that the host started earlier, a
// keeper or a server, would give a command what the host itself would now.
package hostcheck

// Glance is the part of a State that chooses a keeper. The rest is slow to read, and seldom changes.
type Glance struct{ seen State }

// Current describes the calling thread, which must be locked.
func Current() (State, error) {
	glance, err := Look()
	if err != nil {
		return State{}, err
	}
	return glance.Complete()
}

// Resembles compares the credentials, and what often differs between the threads of one host.
func (g Glance) Resembles(s State) bool {
	return g.seen.credentials == s.credentials && g.seen.placement == s.placement
}

// SameRights says that the host has neither given up nor gained anything between two states.
func (s State) SameRights(other State) bool {
	return s.credentials == other.credentials && s.privileges == other.privileges
}

// Comparable is false if a change could have gone unseen.
func (s State) Comparable() bool { return s.comparable }

// Umask is negative if it can't be read.
func (g Glance) Umask() int { return g.seen.umask }
