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

// A wide pipe lets a fast writer run ahead of its reader. All of a user's pipes
// share one allowance, so few are made wide.
const (
	usualPipeSize  = 64 << 10
	wideInputSize  = 1 << 20
	wideOutputSize = 256 << 10
	mostWide       = 16
)

// widePipes counts those of one kind.
type widePipes struct{ atomic.Int32 }

var wideInputs, wideOutputs widePipes

// widen says whether it counted the pipe.
func (w *widePipes) widen(fd, size int) bool {
	if w.Add(1) > mostWide {
		w.Add(-1)
		return false
	}
	widenPipe(fd, size)
	return true
}

// uncountWidePipes is for a job that is gone, since a pipe stays wide for as long as
// any process has it. Race: none, since the inputs are closed, and can't widen.
func (p *Process) uncountWidePipes() {
	for fd := range p.inputs {
		if in := p.inputs[fd]; in != nil && in.wide.Load() {
			wideInputs.Add(-1)
		} else if out := p.outputs[fd]; out != nil && out.wide {
			wideOutputs.Add(-1)
		}
	}
}

// readBuffer is borrowed only while a pipe has data, so a silent job holds none.
type readBuffer [wideOutputSize]byte

var readBuffers = sync.Pool{New: func() any { return new(readBuffer) }}

// Output is the host's end of a pipe that the job writes.
type Output struct {
	// fd is -1 once it is closed.
	fd       int
	finished atomic.Bool
	wide     bool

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
		n, err := o.read(buffer[:])
		if n <= 0 {
			return !errors.Is(err, unix.EAGAIN)
		}
		sink(buffer[:n])
	}
	return true
}

// copyRest delivers what the pipe holds now, and no more: a spared writer
// could keep it from ever running dry.
func (o *Output) copyRest(sink func([]byte)) {
	left := pendingBytes(o.fd)
	if left == 0 {
		return
	}
	buffer := readBuffers.Get().(*readBuffer)
	defer readBuffers.Put(buffer)
	for left > 0 {
		n, _ := o.read(buffer[:min(int(left), len(buffer))])
		if n <= 0 {
			return
		}
		left -= uint32(n)
		sink(buffer[:n])
	}
}

// read never blocks, and so is never interrupted.
func (o *Output) read(buffer []byte) (int, error) { return unix.Read(o.fd, buffer) }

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
	if o.file != nil {
		o.file.Close()
	} else if o.fd >= 0 {
		unix.Close(o.fd)
	}
	o.fd = -1
}

// MarkInput is what platform.OnInput was given.
var MarkInput = func(_ int, _ bool) {}

// input is the host's end of a pipe that the job reads. os.File makes Close
// safe beside a Write.
type input struct {
	file  *os.File
	close func() error
	wide  atomic.Bool
}

func newInput(fd int) *input {
	MarkInput(fd, true)
	file := os.NewFile(uintptr(fd), "input")
	// Race: none. Every caller waits for a write that is under way, and no other can follow.
	return &input{file: file, close: sync.OnceValue(func() error {
		MarkInput(fd, false)
		return file.Close()
	})}
}

func (in *input) Write(data []byte) (int, error) { return in.write(data, true) }

// Offer writes as much as the pipe takes at once. A Write would give its error too.
func (in *input) Offer(data []byte) int {
	written, _ := in.write(data, false)
	return written
}

func (in *input) write(data []byte, mayWait bool) (written int, err error) {
	raw, _ := in.file.SyscallConn() // fails only for a nil file
	closed := raw.Write(func(fd uintptr) bool {
		if len(data) > usualPipeSize && !in.wide.Load() {
			in.wide.Store(wideInputs.widen(int(fd), wideInputSize))
		}
		for written < len(data) {
			var n int
			if n, err = writeQuietly(int(fd), data[written:]); err == nil {
				written += n
			} else if !errors.Is(err, unix.EINTR) {
				return !mayWait || !errors.Is(err, unix.EAGAIN)
			}
		}
		return true
	})
	if closed != nil {
		return written, os.ErrClosed
	}
	return written, err
}

func (in *input) Close() error { return in.close() }
