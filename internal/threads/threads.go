// Package threads keeps the Go runtime from needing a new thread while a job
// runs. A job can use up its user's processes, as a fork bomb does, and the
// runtime ends its whole process when it can't make a thread.
package threads

import (
	"runtime"
	"sync"
)

// Prepare runs on each reserved thread. Only an init function may set it.
var Prepare = func() {}

// Reserve makes sure that the runtime has n threads besides the caller's. It
// parks the ones that it doesn't need, and never ends them.
func Reserve(n int) {
	var held, done sync.WaitGroup
	held.Add(n)
	for range n {
		done.Go(func() {
			// A locked goroutine that waits keeps its thread from all the others.
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			Prepare()
			held.Done()
			held.Wait()
		})
	}
	done.Wait()
}

// Settle is for a process whose Go runtime is pinfold's alone. It fixes the
// threads that Go code can want, and reserves them. A process that can't have
// them thus ends before it takes a job, and not in the middle of one.
var Settle = sync.OnceFunc(func() {
	// Even on fewer cores: a caller that waits for a short job keeps its place
	// among the running for a while, and the others would queue behind it.
	const running, inSystemCalls = 4, 4
	runtime.GOMAXPROCS(running)
	Reserve(running + inSystemCalls)
})
