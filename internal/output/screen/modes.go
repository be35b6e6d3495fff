package screen

// modes is what a program has set. The zero value is a new terminal's.
type modes struct {
	alternate, applicationKeys, insert, origin, noWrap, hiddenCursor, bracketedPaste bool
	// margins says that only a part of the screen scrolls.
	margins bool
	// lineDrawing says which of the two character sets draws lines, shifted that
	// the second is in use, and drawsLines what the script was last told.
	lineDrawing         [2]bool
	shifted, drawsLines bool
}

// mode is a mode's number, with the prefix '?' if it is a private one.
type mode struct {
	prefix byte
	number int
}

// flag finds a known mode. An inverse one is set while its flag is false.
func (m *modes) flag(which mode) (flag *bool, inverse bool) {
	switch which {
	case mode{0, 4}:
		return &m.insert, false
	case mode{'?', 1}:
		return &m.applicationKeys, false
	case mode{'?', 6}:
		return &m.origin, false
	case mode{'?', 7}:
		return &m.noWrap, true
	case mode{'?', 25}:
		return &m.hiddenCursor, true
	case mode{'?', 47}, mode{'?', 1047}, mode{'?', 1049}:
		return &m.alternate, false
	case mode{'?', 2004}:
		return &m.bracketedPaste, false
	}
	return nil, false
}

func (t *Terminal) setMode(which mode, set bool) {
	flag, inverse := t.modes.flag(which)
	if flag == nil || *flag == (set != inverse) {
		return
	}
	*flag = set != inverse
	final := "l"
	if set {
		final = "h"
	}
	switch flag {
	case &t.modes.origin:
		t.script.fix("\x1b[?6"+final+"\x1b[H", 0)
	case &t.modes.noWrap:
		t.script.fix("\x1b[?7"+final, 0)
	case &t.modes.alternate:
		// vt has margins for each screen, so none are left on the one that is hidden.
		t.clearMargins()
		t.drawing.inPlace = false
		t.script.fix("\x1b[?1049"+final+stay, t.cols*t.rows)
	}
}

// resetModes is the soft reset, which leaves the screen and the cursor.
func (t *Terminal) resetModes() {
	t.clearMargins()
	t.script.fix("\x1b[?6l\x1b[?7h\x1b(B", 0)
	t.modes = modes{alternate: t.modes.alternate, bracketedPaste: t.modes.bracketedPaste}
}

func (t *Terminal) setMargins(top, bottom int) {
	if bottom == 0 || bottom > t.rows {
		bottom = t.rows
	}
	if top >= bottom {
		return
	}
	t.modes.margins = top > 1 || bottom < t.rows
	t.script.fix(csi('r', top, bottom), 0)
}

func (t *Terminal) clearMargins() {
	if t.modes.margins {
		t.modes.margins = false
		t.script.fix("\x1b7\x1b[r\x1b8", 0)
	}
}

// chooseCharacters tells the script only of a change, since terminfo's way to
// end a colour also chooses ASCII.
func (t *Terminal) chooseCharacters() {
	m := &t.modes
	lines := m.lineDrawing[0]
	if m.shifted {
		lines = m.lineDrawing[1]
	}
	if lines && !m.drawsLines {
		t.script.fix("\x1b(0", 0)
	} else if !lines && m.drawsLines {
		t.script.fix("\x1b(B", 0)
	}
	m.drawsLines = lines
}
