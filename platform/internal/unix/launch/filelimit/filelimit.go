//go:build linux || darwin

// Package filelimit remembers the limit on open files that this program was
// started with. Package syscall raises it, and keeps the old value to itself.
//
// Go initialises packages in the order of their paths, as far as their imports
// allow. So this one comes before syscall for as long as it imports nothing.
package filelimit

var atStart [2]uint64

func init() { read(&atStart) }

// AtStart gives the soft and the hard limit, or zeros if they couldn't be read.
func AtStart() (soft, hard uint64) { return atStart[0], atStart[1] }
