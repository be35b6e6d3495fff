package screen

import (
	"strconv"

	"github.com/charmbracelet/x/ansi"
)

const (
	// maxCount bounds a parameter. It is above any size, and every mode that is known.
	maxCount = 9999
	// stay moves the cursor by nothing. That ends a pending wrap, which vt
	// forgets to do after some moves.
	stay = "\x1b[0C"
)

// param is a sequence's parameter, with 0 for one that is missing.
func param(params ansi.Params, i int) int {
	n, _, _ := params.Param(i, 0)
	return min(max(n, 0), maxCount)
}

func csi(final byte, params ...int) string {
	text := []byte("\x1b[")
	for i, n := range params {
		if i > 0 {
			text = append(text, ';')
		}
		text = strconv.AppendInt(text, int64(n), 10)
	}
	return string(append(text, final))
}

// escape takes a sequence of ESC and one or two characters.
func (t *Terminal) escape(cmd ansi.Cmd) {
	if set := cmd.Intermediate(); set != 0 {
		if set == '(' || set == ')' {
			t.modes.lineDrawing[set-'('] = cmd.Final() == '0'
			t.chooseCharacters()
		}
		return
	}
	switch cmd.Final() {
	case '7':
		t.saveCursor()
	case '8':
		t.restoreCursor()
	case 'D':
		t.control(ansi.LF)
	case 'E':
		t.control(ansi.CR)
		t.control(ansi.LF)
	case 'H':
		t.script.fix("\x1bH", 0)
	case 'M':
		t.script.fix("\x1bM"+stay, t.cols+t.rows)
	case 'c':
		t.modes, t.drawing, t.last = modes{}, drawing{}, 0
		t.script.fix("\x1bc", 2*t.cols*t.rows)
	}
}

// sequence takes a control sequence.
func (t *Terminal) sequence(cmd ansi.Cmd, params ansi.Params) {
	switch final := cmd.Final(); {
	case t.query(cmd, params):
	case cmd.Intermediate() == '!' && final == 'p':
		t.resetModes()
	case cmd.Intermediate() != 0:
	case final == 'h' || final == 'l':
		for i := range params {
			t.setMode(mode{cmd.Prefix(), param(params, i)}, final == 'h')
		}
	case cmd.Prefix() == 0, cmd.Prefix() == '?' && (final == 'J' || final == 'K'):
		t.draw(final, params)
	}
}

// draw takes a control sequence that moves the cursor or changes cells.
func (t *Terminal) draw(final byte, params ansi.Params) {
	first := param(params, 0)
	count := max(first, 1)
	across, down := min(count, t.cols), min(count, t.rows)
	switch final {
	case 'C', 'D', 'G':
		t.script.editRow(across, final, 0)
	case 'a':
		t.script.editRow(across, 'C', 0)
	case '`':
		t.script.editRow(across, 'G', 0)
	case 'I', 'Z', '@', 'P', 'X':
		t.script.editRow(across, final, t.cols)
	case 'K':
		t.script.editRow(first, final, t.cols)
	case 'b':
		t.repeat(count)
	case 'A', 'F':
		t.drawing.row = max(t.drawing.row-down, 0)
		t.script.fix(csi(final, down), 0)
	case 'B', 'E':
		t.drawing.row = min(t.drawing.row+down, t.rows-1)
		t.script.fix(csi(final, down), 0)
	case 'e':
		t.draw('B', params)
	case 'H', 'f':
		col := max(param(params, 1), 1)
		t.drawing.addressed(down-1, col-1)
		t.script.fix(csi('H', down, col), 0)
	case 'd':
		t.drawing.addressed(down-1, 0)
		t.script.fix(csi(final, down), 0)
	case 'J':
		if first <= 2 { // 3 is for the scrollback, but vt would clear the screen
			t.drawing.erased(first, t.modes.hiddenCursor)
			t.script.fix(csi(final, first), t.cols*t.rows)
		}
	case 'L', 'M', 'S', 'T':
		t.script.fix(csi(final, down), down*t.cols+t.rows)
	case 'g':
		t.script.fix(csi(final, first), 0)
	case 'r':
		t.setMargins(count, param(params, 1))
	case 's':
		t.saveCursor()
	case 'u':
		t.restoreCursor()
	}
}

func (t *Terminal) saveCursor() {
	t.drawing.saved = t.drawing.place
	t.script.fix("\x1b7", 0)
}

func (t *Terminal) restoreCursor() {
	t.drawing.place = t.drawing.saved
	t.script.fix("\x1b8"+stay, 0)
}
