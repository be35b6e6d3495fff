//go:build amd64 || arm64

package launch

const supported = true

// cloneAndCall returns the child's pid, or a negated errno. The child runs on our
// stack without touching it, and with every signal blocked, so that no handler does.
// Go never preempts assembly, so the mask is put back on the thread that it came from.
//
//go:noescape
func cloneAndCall(r *request) int
