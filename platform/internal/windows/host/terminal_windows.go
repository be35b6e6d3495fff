package host

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/windows"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/windows/winkeeper"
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
	// midLine says that text has been typed since the last Enter.
	midLine bool
	// keeper runs on the console. It is set once the command has started.
	keeper atomic.Pointer[winkeeper.Keeper]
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

// answerGreeting reads until stop, which keeps what was read for Copy. A newer conhost
// asks what terminal it is on, and holds its first process for 3 s until it is told.
func (t *terminal) answerGreeting(shown *Output) (stop func()) {
	const question, answer = "\x1b[c", "\x1b[?62;22c"
	done := make(chan struct{})
	go func() {
		defer close(done)
		answered := false
		shown.pipe.Copy(func(chunk []byte) {
			shown.early = append(shown.early, chunk...)
			if at := bytes.Index(shown.early, []byte(question)); at >= 0 && !answered {
				answered, shown.early = true, slices.Delete(shown.early, at, at+len(question))
				// Aside, since typing may have filled the pipe. Without it, the console goes on later.
				go t.keys.Write([]byte(answer)) //nolint:errcheck // as it says
			}
		})
	}()
	return func() {
		shown.pipe.Interrupt()
		<-done
		shown.pipe.Resume()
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
		if ended {
			keys = append(bytes.Clone(bytes.TrimSuffix(keys, []byte("\r"))), '\r')
		}
		if n, err := t.keys.Write(keys); err != nil {
			return written + n, t.explain(err)
		}
		// A named key or the answer to a query leaves the line as it is.
		if entered := keys[len(keys)-1] == '\r'; entered || keys[0] != '\x1b' {
			t.midLine = !entered
		}
		written += len(line)
	}
	return written, nil
}

// EndOfInput types Ctrl-Z on a line of its own, but only in line mode. A program that
// reads keys would take the Enter for an answer, and Git Bash the Ctrl-Z for a suspend.
func (t *terminal) EndOfInput() error {
	t.typing.Lock()
	defer t.typing.Unlock()
	keys := "\x1a\r"
	if keeper := t.keeper.Load(); keeper != nil && !keeper.ReadsLines() {
		keys = "\x04"
	} else if t.midLine {
		keys = "\r" + keys
	}
	t.midLine = false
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
