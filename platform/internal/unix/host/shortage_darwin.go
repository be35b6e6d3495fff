package host

// tightLimits names none. Here threads count toward no limit on processes, and
// address space has none, so a start that fails for one says EAGAIN itself.
func tightLimits() []string { return nil }
