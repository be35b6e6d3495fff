// Package deadline compares times of which the zero one means never.
package deadline

import "time"

// Passed says whether t has come.
func Passed(t time.Time) bool { return !t.IsZero() && !time.Now().Before(t) }

// Earliest is the one that comes first.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
