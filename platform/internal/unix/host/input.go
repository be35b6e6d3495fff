//go:build linux || darwin

package host

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/internal/forks"
)

// input is the host's end of a pipe that the job reads. os.File makes Close
// safe beside a Write.
type input struct {
	file  *os.File
	close func() error
	wide  atomic.Bool
}

func newInput(fd int) *input {
	forks.Mark(fd, true)
	file := os.NewFile(uintptr(fd), "input")
	// Race: none. Every caller waits for a write that is under way, and no other can follow.
	return &input{file: file, close: sync.OnceValue(func() error { return closeMarkedFile(file, fd) })}
}

func (in *input) Write(data []byte) (int, error) { return in.write(data, true) }

// Offer writes as much as the pipe takes at once. A Write would give its error too.
func (in *input) Offer(data []byte) int {
	written, _ := in.write(data, false)
	return written
}

func (in *input) write(data []byte, mayWait bool) (written int, err error) {
	raw, _ := in.file.SyscallConn() // fails only for a nil file
	interrupted := raw.Write(func(fd uintptr) bool {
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
	if errors.Is(interrupted, os.ErrDeadlineExceeded) {
		return written, interrupted
	} else if interrupted != nil {
		return written, os.ErrClosed
	}
	return written, err
}

// SetWriteDeadline bounds a Write, also one that waits already.
func (in *input) SetWriteDeadline(at time.Time) error { return in.file.SetWriteDeadline(at) }

func (in *input) Close() error { return in.close() }
