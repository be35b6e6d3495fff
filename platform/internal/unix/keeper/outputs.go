//go:build linux || darwin

package keeper

import (
	"errors"

	"golang.org/x/sys/unix"
)

// outputs is the keeper's copies of the read ends of a job's output pipes. They
// show when the last writer has gone, however far behind the host's reading
// is, and they spare the writers SIGPIPE once the host reads no more.
type outputs struct {
	open []unix.PollFd
	// draining says that the host has done reading, so the bytes are ours to drop.
	draining bool
	scrap    []byte
}

func newOutputs(readEnds []int) outputs {
	o := outputs{open: make([]unix.PollFd, len(readEnds))}
	for i, fd := range readEnds {
		o.open[i].Fd = int32(fd)
	}
	return o
}

// closed says that no pipe has a writer left.
func (o *outputs) closed() bool { return len(o.open) == 0 }

// watch returns what to poll. A hang-up is reported without being asked for.
func (o *outputs) watch(forHangUp bool) []unix.PollFd {
	if !o.draining && !forHangUp {
		return nil
	}
	for i := range o.open {
		if o.open[i].Revents = 0; o.draining {
			o.open[i].Events = unix.POLLIN
		}
	}
	return o.open
}

// update acts on what the poll found.
func (o *outputs) update() {
	open := o.open[:0]
	for _, pipe := range o.open {
		if pipe.Revents == 0 || o.draining && o.drop(int(pipe.Fd)) {
			pipe.Revents = 0
			open = append(open, pipe)
		} else {
			unix.Close(int(pipe.Fd))
		}
	}
	o.open = open
}

// drop reads once, without blocking, and says whether more may come.
func (o *outputs) drop(fd int) bool {
	if o.scrap == nil {
		o.scrap = make([]byte, 64<<10)
	}
	n, err := unix.Read(fd, o.scrap)
	return n > 0 || errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR)
}

func (o *outputs) close() {
	for _, pipe := range o.open {
		unix.Close(int(pipe.Fd))
	}
}
