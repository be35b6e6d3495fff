// Package soak runs many random jobs through every interface at once, in a PID
// namespace whose numbers are reused many times a second.
package soak
