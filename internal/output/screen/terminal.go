// Package screen plays the terminal for a job: it answers the program's
// questions, encodes keys, and shows what a person would see.
//
// The emulator, charmbracelet's vt, is costly to make and trusts its input. So
// it never sees the program's output. That is first reduced to a script, which
// has only what moves text, with bounded counts. The script is played when
// someone needs the screen or the cursor, or when it has grown long.
package screen

import (
	"sync"
	"sync/atomic"

	"github.com/charmbracelet/x/ansi"
)

// Screen is what a person would see.
type Screen struct {
	// Text has a line for each row, without trailing blanks or trailing empty rows.
	Text string
	// Row and Col are the cursor's, from 0.
	Row, Col int
	// Alternate says that this is the alternate screen.
	Alternate bool
}

// Terminal is one job's terminal. Its methods may be called from any goroutine.
type Terminal struct {
	answer func([]byte)
	// These copy the state below, for calls that mustn't wait for it.
	closed, alternate, fullScreen, applicationKeys atomic.Bool

	mu         sync.Mutex
	cols, rows int
	parser     *ansi.Parser
	modes      modes
	drawing    drawing
	// last is the character that a repeat sequence repeats.
	last     rune
	script   script
	emulator *emulator
	// final is the screen of a closed terminal, once it has been worked out.
	final *Screen
}

// New returns a blank terminal. It calls answer, which must not block or call
// the terminal, with what is to be typed in reply to each query.
func New(cols, rows int, answer func([]byte)) *Terminal {
	return &Terminal{cols: cols, rows: rows, answer: answer}
}

// Write takes the program's next output, which must not end inside a character.
func (t *Terminal) Write(p []byte) {
	for len(p) > 0 && !t.closed.Load() {
		p = p[t.step(p):]
	}
}

// step takes as much of p as a script's budget allows, so that other calls get their turn.
func (t *Terminal) step(p []byte) (taken int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed.Load() {
		return len(p)
	}
	taken = t.read(p)
	if t.script.full() && !t.script.dropScrolledOff(t.rows) {
		t.play()
	}
	t.alternate.Store(t.modes.alternate)
	t.fullScreen.Store(t.modes.alternate || t.drawing.inPlace)
	t.applicationKeys.Store(t.modes.applicationKeys)
	return taken
}

// play brings the emulator up to date.
func (t *Terminal) play() *emulator {
	if t.emulator == nil {
		t.emulator = newEmulator(t.cols, t.rows)
	}
	t.script.dropScrolledOff(t.rows)
	t.emulator.play(t.script.take())
	return t.emulator
}

// Resize changes the size, for the output that is written after it.
func (t *Terminal) Resize(cols, rows int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed.Load() || cols == t.cols && rows == t.rows {
		return
	}
	if t.emulator != nil || len(t.script.text) > 0 {
		t.play().resize(cols, rows)
	}
	t.cols, t.rows, t.modes.margins = cols, rows, false
}

// Screen shows all that has been written.
func (t *Terminal) Screen() Screen {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.final != nil {
		return *t.final
	}
	return t.look()
}

func (t *Terminal) look() Screen {
	screen := t.play().screen()
	if t.closed.Load() {
		t.final, t.emulator, t.script = &screen, nil, script{}
	}
	return screen
}

// Alternate says whether the alternate screen is shown. It never waits.
func (t *Terminal) Alternate() bool { return t.alternate.Load() }

// FullScreen says whether the program draws on the screen, so that its output
// can't be read as a flow of lines. It never waits.
func (t *Terminal) FullScreen() bool { return t.fullScreen.Load() }

// Close ends a running Write, and ignores later ones. The last screen stays readable.
func (t *Terminal) Close() {
	t.closed.Store(true)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.parser = nil
	if t.emulator != nil {
		t.look()
	} else {
		t.script.shrink(t.rows)
	}
}
