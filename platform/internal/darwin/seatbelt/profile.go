// Package seatbelt writes the profiles of macOS's sandbox.
package seatbelt

// The parameters that the launcher adds, with the names that lineage.Mark gives.
const (
	MarkAllowed = "MARK_ALLOWED"
	MarkDenied  = "MARK_DENIED"
)
