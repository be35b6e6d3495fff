package host

import (
	"sync"
	"time"

	"github.com/pinfold-dev/pinfold/platform/internal/windows/winpipe"
)

// Output is the host's end of a pipe that the job writes.
type Output struct {
	pipe  *winpipe.Pipe
	ended func()
	// early is what a terminal showed before the command had started.
	early []byte

	mu sync.Mutex
	// finished keeps a second Finish from cutting short what the first began.
	finished bool
	// patience is how long a terminal that has been ended may stay silent before its last frame.
	patience time.Duration
}

// Output is the host's end of an OutputPipe.
func (p *Process) Output(fd int) *Output { return p.stdio.outputs[fd] }

// Copy hands all that arrives to sink, until end of file or Finish. A chunk is
// valid only during the call.
func (o *Output) Copy(sink func(chunk []byte)) {
	if len(o.early) > 0 {
		sink(o.early)
		o.early = nil
	}
	o.pipe.Copy(sink)
	o.mu.Lock()
	patience := o.patience
	o.finished = o.finished || patience > 0
	o.mu.Unlock()
	if patience > 0 {
		o.pipe.CopyRest(sink, patience)
	}
	o.ended()
}

// Finish makes Copy, whether it runs yet or not, deliver what the pipe holds
// and return, whoever still has the other end.
func (o *Output) Finish() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.finished {
		o.finished = true
		o.pipe.Interrupt()
	}
}

// Drained matters only where Waiting can tell.
func (*Output) Drained() bool { return true }

func (o *Output) awaitLastFrame(patience time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.patience = patience
}

// resume undoes a Finish, and says whether another may follow.
func (o *Output) resume(finishable bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.finished = !finishable
	o.pipe.Resume()
}
