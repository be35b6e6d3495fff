//go:build linux || darwin

package host

import (
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/unix/quickpoll"
)

// holders counts the threads in EndsWithin. Only the first may keep one of Go's
// processors to itself.
var holders atomic.Int32

// EndsWithin holds the calling thread for up to d, hands the output that comes
// to sink, and says whether Wait would now return at once. It may go before
// or after AwaitStart, and only spares a short job its goroutines: false is always a
// right answer.
func (p *Process) EndsWithin(d time.Duration, sink func(fd int, chunk []byte)) bool {
	p.handleRead()
	// Through the Go scheduler, each wake-up would cost a switch of threads.
	alone := holders.Add(1) == 1 && runtime.GOMAXPROCS(0) > 1
	defer holders.Add(-1)
	watched := make([]unix.PollFd, 1+len(p.outputs))
	watched[0] = unix.PollFd{Fd: int32(p.keeper.fd), Events: unix.POLLIN}
	pipes := watched[1:]
	for fd, out := range p.outputs {
		if pipes[fd].Fd = -1; out != nil {
			pipes[fd] = unix.PollFd{Fd: int32(out.fd), Events: unix.POLLIN}
		}
	}
	for began := time.Now(); !p.over(); {
		spent := time.Since(began)
		if spent >= d {
			return false
		}
		var err error
		if alone && spent < quickpoll.Longest {
			_, err = quickpoll.Poll(watched, d-spent)
		} else {
			_, err = unix.Poll(watched, int((d-spent)/time.Millisecond)+1)
		}
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return false
		}
		for fd, pipe := range pipes {
			if pipe.Revents != 0 && !p.outputs[fd].copyOnce(func(chunk []byte) { sink(fd, chunk) }) {
				if pipes[fd].Fd = -1; !p.outputs[fd].isTerminal {
					// Now, while the keeper reaps, and not once the caller could have its result.
					p.outputs[fd].close()
				}
			}
		}
		if watched[0].Revents != 0 {
			if err := p.keeper.inbox.Fill(p.keeper.fd); err != nil && !errors.Is(err, unix.EAGAIN) {
				p.handle(nil, err)
			}
			p.handleRead()
		}
	}
	return true
}

// handleRead acts on the whole messages that have been read.
func (p *Process) handleRead() {
	for !p.over() {
		m, err := p.keeper.inbox.Next()
		if m == nil && err == nil {
			return
		}
		p.handle(m, err)
	}
}

// copyOnce says whether more may come. Only a read can tell: poll takes no lock,
// so it may report a hang-up and miss the write just before it.
func (o *Output) copyOnce(sink func([]byte)) bool {
	buffer := readBuffers.Get().(*readBuffer)
	defer readBuffers.Put(buffer)
	n, err := o.carry(buffer[:], sink)
	return n > 0 || errors.Is(err, unix.EAGAIN)
}
