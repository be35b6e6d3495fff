package screen

import (
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

// maxCluster bounds a cell's bytes. The longest emoji has 35.
const maxCluster = 48

// emulator is vt, with its faults put right. A script has no query, so vt never
// writes to its pipe, which would block.
type emulator struct {
	*vt.Emulator
	// faulted says that vt has panicked, which fuzzing has not brought about.
	faulted bool
}

func newEmulator(cols, rows int) *emulator {
	e := &emulator{Emulator: vt.NewEmulator(cols, rows)}
	e.SetScrollbackSize(1) // the least that it takes
	e.RegisterCsiHandler('J', e.eraseAbove)
	return e
}

func (e *emulator) play(script []byte) {
	// A fault in vt costs the rest of this script, and not the host's life.
	defer func() { e.faulted = recover() != nil || e.faulted }()
	for len(script) > 0 {
		n := 0
		for n < len(script) && script[n] < utf8.RuneSelf {
			n++
		}
		if n > 0 && n < len(script) && endsInText(script[:n]) {
			n-- // marks may follow, and belong in its cell
		}
		_, _ = e.Write(script[:n])
		if script = script[n:]; len(script) > 0 {
			cluster, width := ansi.FirstGraphemeCluster(script, ansi.GraphemeWidth)
			if whole := len(cluster); whole > 1 || script[0] < utf8.RuneSelf {
				e.put(cluster, width)
			}
			script = script[max(len(cluster), 1):]
		}
	}
}

// endsInText says whether the last byte of a script's ASCII is a character to show.
func endsInText(ascii []byte) bool {
	last := len(ascii) - 1
	before := last - 1
	for before >= 0 && (ascii[before] >= '0' && ascii[before] <= '?' || ascii[before] == '(') {
		before--
	}
	if before >= 0 && ascii[before] == '[' {
		before--
	}
	return ascii[last] >= ' ' && (before < 0 || ascii[before] != ansi.ESC)
}

// put shows one character with its marks. vt would lose a wide one that meets
// the right edge, and let one of no width erase a cell.
func (e *emulator) put(cluster []byte, width int) {
	for len(cluster) > maxCluster {
		_, size := utf8.DecodeLastRune(cluster)
		cluster = cluster[:len(cluster)-size]
	}
	last := e.Width() - 1
	if width == 0 || width > e.Width() {
		return
	}
	if width > 1 && e.CursorPosition().X == last {
		// Spaces wrap if the terminal is set to. The first may only fill the last cell.
		for i := 0; i < 2 && e.CursorPosition().X == last; i++ {
			_, _ = e.WriteString(" ")
		}
		if e.CursorPosition().X == last && last > 1 {
			return
		}
		_, _ = e.WriteString("\r")
	}
	at := e.CursorPosition()
	_, _ = e.Write(cluster)
	if width > 1 && at.X == last-1 {
		// Only a narrow character in the last cell makes vt wrap before the next.
		wide := *e.CellAt(at.X, at.Y)
		_, _ = e.WriteString(" ")
		e.SetCell(at.X, at.Y, &wide)
	}
}

// eraseAbove stops at the cursor, where vt would erase all of its row.
func (e *emulator) eraseAbove(params ansi.Params) bool {
	if param(params, 0) != 1 {
		return false
	}
	cursor, cols := e.CursorPosition(), e.Width()
	for cell := range cursor.Y*cols + cursor.X + 1 {
		e.SetCell(cell%cols, cell/cols, nil)
	}
	return true
}

// resize keeps the cursor's row in sight, where vt would cut off the last rows.
func (e *emulator) resize(cols, rows int) {
	if cursor := e.CursorPosition(); cursor.Y >= rows {
		e.play([]byte("\x1b[r" + csi('S', cursor.Y-rows+1) + csi('H', rows, cursor.X+1)))
	}
	e.Resize(cols, rows)
}

func (e *emulator) screen() Screen {
	lines := strings.Split(e.String(), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " \r")
	}
	cursor := e.CursorPosition()
	text := strings.TrimRight(strings.Join(lines, "\n"), "\n")
	return Screen{Text: text, Row: cursor.Y, Col: cursor.X, Alternate: e.IsAltScreen()}
}
