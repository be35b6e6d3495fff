package host

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/windows"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/windows/winpipe"
)

var createPseudoConsole = windows.NewLazySystemDLL("kernel32.dll").NewProc("CreatePseudoConsole")

// terminal is a pseudoconsole, and the job's input. It takes the place of the
// keeper's hidden console, so the command is created and interrupted as any other is.
type terminal struct {
	console windows.Handle
	// resized wakes serve, and ending tells it to close the console.
	resized, ending chan struct{}
	// keys stays open until the end, since the console goes when it is closed.
	keys *winpipe.Pipe

	mu     sync.Mutex
	size   contract.Size
	closed bool

	typing sync.Mutex
	// last is the last byte of text that was typed, or zero.
	last byte
}

// openTerminal also returns the pipe that brings what the terminal shows.
func openTerminal(size contract.Size) (*terminal, *winpipe.Pipe, error) {
	if createPseudoConsole.Find() != nil {
		return nil, nil, fmt.Errorf("%w: pty needs Windows 10 version 1809", contract.ErrUnsupported)
	}
	keys, theirKeys, err := winpipe.New(winpipe.Write)
	if err != nil {
		return nil, nil, err
	}
	defer windows.Close(theirKeys)
	shown, theirShown, err := winpipe.New(winpipe.Read)
	if err != nil {
		keys.Close()
		return nil, nil, err
	}
	defer windows.Close(theirShown)
	t := &terminal{keys: keys, resized: make(chan struct{}, 1), ending: make(chan struct{})}
	if err := windows.CreatePseudoConsole(coord(size), theirKeys, theirShown, 0, &t.console); err != nil {
		keys.Close()
		shown.Close()
		return nil, nil, fmt.Errorf("cannot open a terminal: %w", err)
	}
	go t.serve()
	return t, shown, nil
}

func coord(size contract.Size) windows.Coord {
	return windows.Coord{X: int16(min(size.Cols, math.MaxInt16)), Y: int16(min(size.Rows, math.MaxInt16))}
}

// serve makes the two calls that can block for as long as the console's output
// is neither read nor closed. Race: none, since it alone closes the handle.
func (t *terminal) serve() {
	for {
		select {
		case <-t.resized:
			t.mu.Lock()
			size := t.size
			t.mu.Unlock()
			_ = windows.ResizePseudoConsole(t.console, coord(size)) // fails only if the console has died
		case <-t.ending:
			windows.ClosePseudoConsole(t.console)
			t.keys.Close()
			return
		}
	}
}

// end makes the console show what it still has, and then close its output. Only
// the job's owner calls it.
func (t *terminal) end() {
	select {
	case <-t.ending:
	default:
		close(t.ending)
	}
}

// Resize changes the size of the job's terminal. It does nothing after the end.
func (p *Process) Resize(size contract.Size) {
	if t := p.stdio.terminal; t != nil {
		t.mu.Lock()
		t.size = size
		t.mu.Unlock()
		select {
		case t.resized <- struct{}{}:
		default:
		}
	}
}

// Write types data. A line feed becomes Enter, since a console takes no other end of a line.
func (t *terminal) Write(data []byte) (written int, err error) {
	t.typing.Lock()
	defer t.typing.Unlock()
	for line := range bytes.Lines(data) {
		keys, ended := bytes.CutSuffix(line, []byte("\n"))
		last := t.last
		// A named key or the answer to a query leaves the line as it is.
		if len(keys) > 0 && keys[0] != '\x1b' {
			last = keys[len(keys)-1]
		}
		if ended && last != '\r' {
			keys = append(bytes.Clone(keys), '\r')
		}
		if n, err := t.keys.Write(keys); err != nil {
			return written + n, t.explain(err)
		}
		if written, t.last = written+len(line), last; ended {
			t.last = 0
		}
	}
	return written, nil
}

// EndOfInput types Ctrl-Z, which counts only on a line of its own.
func (t *terminal) EndOfInput() error {
	t.typing.Lock()
	defer t.typing.Unlock()
	keys := "\x1a\r"
	if t.last != 0 && t.last != '\r' {
		keys = "\r" + keys
	}
	t.last = 0
	_, err := t.keys.Write([]byte(keys))
	return t.explain(err)
}

func (t *terminal) explain(err error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil && t.closed {
		return os.ErrClosed
	}
	return err
}

// SetWriteDeadline bounds a Write, also one that waits already.
func (t *terminal) SetWriteDeadline(at time.Time) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return os.ErrClosed
	}
	return t.keys.SetWriteDeadline(at)
}

// Close ends the typing, also a Write that waits. The program sees nothing of it.
func (t *terminal) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	_ = t.keys.SetWriteDeadline(time.Unix(1, 0)) // a closed pipe has no writer to wake
	return nil
}
