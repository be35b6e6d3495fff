//go:build linux || darwin

package host

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/internal/forks"
	"github.com/pinfold-dev/pinfold/platform/internal/contract"
)

// mostInTerminal is well above the output that any system's terminal holds.
const mostInTerminal = 256 << 10

// terminal is the host's side of a job's terminal, as an input. Its Output
// shares the file, and closes it.
type terminal struct {
	file   *os.File
	closed atomic.Bool
	// closing keeps a new deadline from undoing the one that Close sets.
	closing sync.Mutex

	typing sync.Mutex
	line   typedLine
}

// openTerminal returns the command's side of a new terminal.
func (p *Process) openTerminal(cmd *contract.Command) (int, error) {
	ours, err := openOurSide(cmd.Sandbox)
	if errors.Is(err, unix.ENOSPC) {
		return 0, fmt.Errorf("the system's limit on terminals is reached: %w", err)
	} else if err != nil {
		return 0, fmt.Errorf("cannot open a terminal: %w", err)
	}
	forks.Mark(ours, true)
	_, _ = unix.FcntlInt(uintptr(ours), unix.F_SETFL, unix.O_NONBLOCK) // can't fail on a new terminal
	t := &terminal{file: os.NewFile(uintptr(ours), "terminal")}
	p.terminal, p.outputs[1] = t, &Output{fd: ours, file: t.file, isTerminal: true}
	if err := unlockTheirSide(ours); err != nil {
		return 0, fmt.Errorf("cannot unlock a terminal: %w", err)
	}
	theirs, err := openTheirSide(ours, unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC)
	if err != nil {
		return 0, fmt.Errorf("cannot open a terminal: %w", err)
	}
	modes, err := getModes(theirs)
	if err == nil {
		modes.Iflag |= unix.IUTF8 // so that a backspace erases a whole character
		err = errors.Join(setModes(theirs, modes), setSize(theirs, *cmd.Terminal))
	}
	if err != nil {
		unix.Close(theirs)
		return 0, fmt.Errorf("cannot set up a terminal: %w", err)
	}
	return theirs, nil
}

func setSize(fd int, size contract.Size) error {
	return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(size.Cols), Row: uint16(size.Rows)})
}

// Resize changes the size of the job's terminal. It does nothing after the end.
func (p *Process) Resize(size contract.Size) {
	if p.terminal != nil {
		// Race: none. The kernel sends SIGWINCH only within the terminal's own session.
		whileOpen(p.terminal.file, func(fd int) { _ = setSize(fd, size) })
	}
}

// Write types data, and waits while the terminal is full.
func (t *terminal) Write(data []byte) (int, error) {
	t.typing.Lock()
	defer t.typing.Unlock()
	return t.typeText(data, true)
}

// Offer types as much as the terminal takes at once. A Write would give its error too.
func (t *terminal) Offer(data []byte) int {
	if !t.typing.TryLock() {
		return 0
	}
	defer t.typing.Unlock()
	written, _ := t.typeText(data, false)
	return written
}

// EndOfInput types the end of input, and leaves the terminal open.
func (t *terminal) EndOfInput() error {
	t.typing.Lock()
	defer t.typing.Unlock()
	var keys []byte
	err := t.withModes(false, func(_ int, modes *unix.Termios) error {
		keys = t.line.endOfInput(modes)
		return nil
	})
	if err == nil {
		_, err = t.typeText(keys, true)
	}
	return err
}

func (t *terminal) typeText(data []byte, mayWait bool) (written int, err error) {
	for err == nil && written < len(data) {
		// A piece at a time, since the program may change its modes at any moment.
		err = t.withModes(mayWait, func(fd int, modes *unix.Termios) error {
			if t.line.mustHandOver(modes, data[written]) {
				if _, err := unix.Write(fd, modes.Cc[unix.VEOF:][:1]); err != nil {
					return err
				}
				t.line = typedLine{}
			}
			after := t.line
			piece := data[written:][:after.add(modes, data[written:])]
			n, err := unix.Write(fd, piece)
			if n > 0 {
				written += t.line.add(modes, piece[:n])
			}
			return err
		})
	}
	return written, err
}

// withModes calls attempt with the terminal's present modes. If it may wait, it
// does so again for as long as attempt finds no room.
func (t *terminal) withModes(mayWait bool, attempt func(fd int, modes *unix.Termios) error) (err error) {
	raw, _ := t.file.SyscallConn() // fails only for a nil file
	interrupted := raw.Write(func(fd uintptr) bool {
		// No event would follow an interrupted call.
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			var modes *unix.Termios
			if modes, err = getModes(int(fd)); err == nil {
				err = attempt(int(fd), modes)
			}
		}
		return !mayWait || !errors.Is(err, unix.EAGAIN)
	})
	switch {
	case errors.Is(interrupted, os.ErrDeadlineExceeded) && !t.closed.Load():
		return interrupted
	case interrupted != nil:
		return os.ErrClosed
	case errors.Is(err, unix.EIO):
		return unix.EPIPE // no process has the other side
	}
	return err
}

// SetWriteDeadline bounds a Write, also one that waits already.
func (t *terminal) SetWriteDeadline(at time.Time) error {
	t.closing.Lock()
	defer t.closing.Unlock()
	if t.closed.Load() {
		return os.ErrClosed
	}
	return t.file.SetWriteDeadline(at)
}

// Close ends the typing, also a Write that waits. The program sees nothing of it.
func (t *terminal) Close() error {
	t.closing.Lock()
	defer t.closing.Unlock()
	t.closed.Store(true)
	_ = t.file.SetWriteDeadline(time.Unix(0, 1)) // a closed file has no writer to wake
	return nil
}
