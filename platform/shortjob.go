//go:build linux || darwin

package platform

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// EndsWithin holds the calling thread for up to d, hands the output that comes
// to sink, and says whether Wait would now return at once. It goes before
// AwaitStart, and only spares a short job its goroutines: false is always a
// right answer.
func (p *Process) EndsWithin(d time.Duration, sink func(fd int, chunk []byte)) bool {
	// Through the Go scheduler, each wake-up would cost a switch of threads.
	watched := make([]unix.PollFd, 1+len(p.outputs))
	watched[0] = unix.PollFd{Fd: int32(p.keeper.fd), Events: unix.POLLIN}
	pipes := watched[1:]
	for fd, out := range p.outputs {
		if pipes[fd].Fd = -1; out != nil {
			pipes[fd] = unix.PollFd{Fd: int32(out.fd), Events: unix.POLLIN}
		}
	}
	for until := time.Now().Add(d); !p.over(); {
		left := time.Until(until)
		if left <= 0 {
			return false
		}
		if n, err := unix.Poll(watched, int(left/time.Millisecond)+1); n <= 0 {
			if errors.Is(err, unix.EINTR) {
				continue
			}
			return false
		}
		for fd, pipe := range pipes {
			if pipe.Revents != 0 && !p.outputs[fd].copyOnce(pipe.Revents, func(chunk []byte) { sink(fd, chunk) }) {
				pipes[fd].Fd = -1
			}
		}
		if watched[0].Revents != 0 {
			p.handleArrived()
		}
	}
	return true
}

// handleArrived reads once from the keeper, and acts on the whole messages.
func (p *Process) handleArrived() {
	if err := p.keeper.inbox.Fill(p.keeper.fd); err != nil && !errors.Is(err, unix.EAGAIN) {
		p.handle(nil, err)
	}
	for !p.over() {
		m, err := p.keeper.inbox.Next()
		if m == nil && err == nil {
			return
		}
		p.handle(m, err)
	}
}

// copyOnce acts on what poll said of the pipe, and says whether more may come.
func (o *Output) copyOnce(events int16, sink func([]byte)) bool {
	if events&unix.POLLIN == 0 {
		return false
	}
	buffer := readBuffers.Get().(*readBuffer)
	defer readBuffers.Put(buffer)
	n, err := o.read(buffer[:])
	if n > 0 {
		sink(buffer[:n])
	}
	return n > 0 || errors.Is(err, unix.EAGAIN)
}
