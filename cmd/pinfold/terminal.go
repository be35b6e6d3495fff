package main

import (
	"os"
	"sync"

	"github.com/charmbracelet/x/term"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/internal/engine"
)

// ownTerminal connects this program's stdin and terminal to a job's terminal.
type ownTerminal struct {
	// shown says that a person sees the job's output and types its input.
	shown, followsSize bool
}

func newOwnTerminal(spec *core.Spec, streams bool) ownTerminal {
	t := ownTerminal{shown: streams && spec.Stdin == core.Pipe && term.IsTerminal(os.Stdin.Fd()) && term.IsTerminal(os.Stdout.Fd())}
	if size, known := ownSize(); known && streams && *spec.Pty == (core.Terminal{}) {
		spec.Pty, t.followsSize = &size, true
	}
	return t
}

func ownSize() (size core.Terminal, known bool) {
	cols, rows, err := term.GetSize(os.Stdout.Fd())
	return core.Terminal{Cols: min(cols, engine.MaxTerminal), Rows: min(rows, engine.MaxTerminal)}, err == nil && cols > 0 && rows > 0
}

// takeOver hands every key to the job, Ctrl-C too, until restore, which may be called again.
func (t ownTerminal) takeOver() (restore func()) {
	if !t.shown {
		return func() {}
	}
	before, err := term.MakeRaw(os.Stdin.Fd())
	if err != nil {
		return func() {} // the job then gets whole lines
	}
	return sync.OnceFunc(func() { _ = term.Restore(os.Stdin.Fd(), before) }) // a terminal that has hung up needs none
}

// resetModes undoes what a full-screen program that was stopped had no time to: the
// alternate screen, a hidden cursor, mouse and focus reports, bracketed paste, the keypad and colours.
func (t ownTerminal) resetModes(job *engine.Job) {
	if !t.shown {
		return
	}
	if screen, _ := job.Screen(); screen.Alternate {
		os.Stdout.WriteString("\x1b[?1049l")
	}
	os.Stdout.WriteString("\x1b[?25h\x1b[?1000;1002;1003;1004;1006;2004;1l\x1b>\x1b[m")
}

// connect goes on in the background until this program ends.
func (t ownTerminal) connect(job *engine.Job, spec *core.Spec) {
	if t.followsSize {
		onResize(func() {
			if size, known := ownSize(); known {
				_ = job.Resize(size.Cols, size.Rows) // the size is a good one
			}
		})
	}
	if spec.Stdin != core.Pipe {
		return
	}
	go func() {
		defer job.EndInputs()
		for typed := make([]byte, pieceSize); ; {
			n, err := os.Stdin.Read(typed)
			if job.Send(engine.Write{Data: typed[:n]}).Wait() != nil || err != nil {
				return
			}
		}
	}()
}
