// Package forks keeps a job's descriptors from a fork of the host that never
// calls exec, such as a worker of Python's multiprocessing. Its copy would hold
// the job's input open, or put off the end of its output.
//
// Only C can act in a fork, so the library supplies that part. A Go program
// forks only to exec, which closes them all.
package forks

import "runtime"

// Only an init function may set these.
var (
	// Hold makes forks wait until the same thread calls Allow. Many threads may hold at once.
	Hold, Allow = func() {}, func() {}
	// Mark says whether a fork must close a descriptor. It goes inside
	// Between, along with the call that opens or closes it.
	Mark = func(_ int, _ bool) {}
)

// Between runs change with no fork under way. It must be quick, and must neither fork nor nest.
func Between(change func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	Hold()
	defer Allow()
	change()
}
