package tree

import "iter"

// Sample lists what the members use, parents first.
func (*Tree) Sample() []Load { return nil }

// Alive says whether a member that was sampled has yet to end.
func Alive(int) bool { return true }

// SharedOnce fails, since a footprint already has a shared page only once.
func SharedOnce(int) (int64, bool) { return 0, false }

func (*Tree) commandLines() iter.Seq2[int, string] { return func(func(int, string) bool) {} }
