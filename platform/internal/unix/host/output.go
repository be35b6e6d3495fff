//go:build linux || darwin

package host

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// readBuffer is borrowed only while a pipe has data, so a silent job holds none.
type readBuffer [wideOutputSize]byte

var readBuffers = sync.Pool{New: func() any { return new(readBuffer) }}

// Output is the host's end of a pipe that the job writes, or of its terminal.
type Output struct {
	// fd is -1 once it is closed.
	fd       int
	finished atomic.Bool
	// carrying is set from before a read until the sink has had its chunk.
	carrying atomic.Bool
	wide     bool
	// isTerminal says that the output has no end of file: a process may open /dev/tty at any time.
	isTerminal bool

	// mu lets other goroutines use fd and file.
	mu sync.Mutex
	// file takes over fd when Copy first has to wait. A short job never needs
	// the poller.
	file *os.File
}

// Copy hands all that arrives to sink, until end of file or Finish. A chunk is
// valid only during the call.
func (o *Output) Copy(sink func(chunk []byte)) {
	if o.fd < 0 {
		return
	}
	o.mu.Lock()
	if !o.finished.Load() && o.file == nil {
		o.file = os.NewFile(uintptr(o.fd), "output")
	}
	o.mu.Unlock()

	if o.file != nil {
		raw, _ := o.file.SyscallConn() // fails only for a nil file
		// An error is Finish's deadline, or a full poller. Either way the rest follows.
		_ = raw.Read(func(uintptr) bool { return o.copyReady(sink) })
	}
	o.copyRest(sink)
}

// copyReady empties the pipe, and says whether the copying is over.
func (o *Output) copyReady(sink func([]byte)) bool {
	buffer := readBuffers.Get().(*readBuffer)
	defer readBuffers.Put(buffer)
	for !o.finished.Load() {
		if n, err := o.carry(buffer[:], sink); n <= 0 {
			return !o.isTerminal && !errors.Is(err, unix.EAGAIN)
		}
	}
	return true
}

// copyRest delivers what the pipe holds now, and no more: a spared writer
// could keep it from ever running dry.
func (o *Output) copyRest(sink func([]byte)) {
	// A terminal's count leaves out what the kernel has yet to pass along. A read waits for that.
	left := uint32(mostInTerminal)
	if !o.isTerminal {
		left = pendingBytes(o.fd)
	}
	if left == 0 {
		return
	}
	buffer := readBuffers.Get().(*readBuffer)
	defer readBuffers.Put(buffer)
	for left > 0 {
		n, _ := o.carry(buffer[:min(int(left), len(buffer))], sink)
		if n <= 0 {
			return
		}
		left -= uint32(n)
	}
}

// carry hands one read to sink. The read never blocks, and so is never interrupted.
func (o *Output) carry(buffer []byte, sink func([]byte)) (int, error) {
	o.carrying.Store(true)
	defer o.carrying.Store(false)
	n, err := unix.Read(o.fd, buffer)
	if n > 0 {
		sink(buffer[:n])
	}
	return n, err
}

// Drained says that the sink has had all that was written before this call.
func (o *Output) Drained() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.fd < 0 {
		return true
	}
	if o.isTerminal {
		hasInput(o.fd) // for its wait
	}
	// In this order: what has left the pipe is being carried, or has arrived.
	return pendingBytes(o.fd) == 0 && !o.carrying.Load()
}

// widen comes before the command has the pipe. One that writes with vmsplice
// reuses its memory by the size that it found, and would overwrite unread output.
func (o *Output) widen() { o.wide = wideOutputs.widen(o.fd, wideOutputSize) }

// Finish makes Copy, whether it runs yet or not, deliver what the pipe holds
// and return, whoever still has the other end.
func (o *Output) Finish() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.finished.Store(true)
	if o.file != nil {
		_ = o.file.SetReadDeadline(time.Unix(0, 1)) // a closed file has no reader to wake
	}
}

// resume undoes Finish, while no Copy runs.
func (o *Output) resume() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.finished.Store(false)
	if o.file != nil {
		_ = o.file.SetReadDeadline(time.Time{}) // it is open until close
	}
}

// close comes before Copy begins or after it has returned, so no read can meet a reused number.
func (o *Output) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.fd < 0:
	case o.isTerminal:
		_ = closeMarkedFile(o.file, o.fd) // nothing is left to flush
	case o.file != nil:
		o.file.Close()
	default:
		unix.Close(o.fd)
	}
	o.fd = -1
}
