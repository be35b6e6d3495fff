package text

import "bytes"

const (
	// redrawLines is the height of NewStream's screen, and a power of two.
	redrawLines = 128
	// maxLine is the most bytes or columns of a line that can still be changed.
	maxLine = 16 << 10
	// maxJump is the last column beyond a line's end that the cursor can be sent to.
	maxJump = 1023
	// atEnd is the column after the text of a line that has no cells, which
	// saves measuring it.
	atEnd = -1
)

// screen is the last lines of a terminal of endless width. Lines that scroll
// off its top are settled, and go to out.
type screen struct {
	out []byte
	// lines is a ring of up to height lines, indexed by row.
	lines  []line
	height int
	// Rows count up from the stream's start, and top <= row <= bottom.
	top, row, bottom int
	col              int

	saved              bool
	savedRow, savedCol int
}

// line makes the ring hold every row up to this one, so that the pointer stays
// good while those are used.
func (s *screen) line(row int) *line {
	for len(s.lines) <= min(row, s.height-1) {
		s.lines = append(s.lines, line{})
	}
	return &s.lines[row&(s.height-1)]
}

// write shows text that has no controls but newlines and tabs.
func (s *screen) write(text []byte) {
	mayPass := len(text) >= 4*s.height
	for {
		end := bytes.IndexByte(text, '\n')
		if end < 0 {
			s.print(text)
			return
		}
		s.print(text[:end])
		text = text[end+1:]
		if mayPass && s.row == s.bottom {
			mayPass = false
			if n := scrolledOff(text, s.height); n > 0 {
				s.settle(s.bottom + 1)
				s.out = append(s.out, text[:n]...)
				text = text[n:]
			}
		}
		s.lineFeed()
	}
}

// scrolledOff is the length of the lines in text that the rest of it would
// push off a screen.
func scrolledOff(text []byte, height int) int {
	end := len(text)
	for ; height > 0 && end >= 0; height-- {
		end = bytes.LastIndexByte(text[:end], '\n')
	}
	return end + 1
}

// print shows text within the cursor's line.
func (s *screen) print(text []byte) {
	if len(text) == 0 {
		return
	}
	l := s.line(s.row)
	if s.col != atEnd {
		if text = s.overwrite(l, text); len(text) == 0 {
			return
		}
	}
	if !l.overlong && len(l.text)+len(text) > maxLine {
		s.release(l)
	}
	if l.overlong {
		s.out = append(s.out, text...)
	} else {
		l.text = append(l.text, text...)
	}
}

// overwrite puts text at the cursor's column. It returns what is left when the
// cursor turns out to be atEnd.
func (s *screen) overwrite(l *line, text []byte) []byte {
	if !l.overlong && (s.col > 0 || !l.empty()) && s.edit(l) {
		if s.col, text = l.put(s.col, text); len(text) == 0 {
			return nil
		}
		s.release(l)
	} else if l.overlong {
		// What has gone out can't be overwritten, so both texts are kept.
		s.out = append(s.out, '\n')
		l.clear()
	}
	s.col = atEnd
	return text
}

// edit gives the cursor's line cells, unless it is too long for that.
func (s *screen) edit(l *line) bool {
	if !l.overlong && !l.split() {
		s.release(l)
	}
	return !l.overlong
}

// release sends the cursor's line out unfinished, because it is too long to hold.
func (s *screen) release(l *line) {
	s.settle(s.row)
	s.out = l.appendTo(s.out)
	l.clear()
	l.overlong = true
}

// settle sends out the lines above row.
func (s *screen) settle(row int) {
	for ; s.top < row; s.top++ {
		l := s.line(s.top)
		s.out = append(l.appendTo(s.out), '\n')
		l.clear()
	}
}

// lineFeed also returns the cursor, as a terminal's driver makes it do.
func (s *screen) lineFeed() {
	s.row++
	s.col = 0
	if s.row > s.bottom {
		s.bottom = s.row
		s.settle(s.bottom - s.height + 1)
		s.col = atEnd
	}
}

// freshLine moves to an empty line below all text.
func (s *screen) freshLine() {
	if s.row = s.bottom; !s.line(s.row).empty() {
		s.lineFeed()
	}
	s.col = 0
}

// newPage stands for clearing the screen, which leaves its text in the scrollback.
func (s *screen) newPage() {
	s.freshLine()
	s.settle(s.row)
}

func (s *screen) column() int {
	if s.col == atEnd {
		s.col = min(columns(s.line(s.row).text), maxLine)
	}
	return s.col
}

func (s *screen) moveToColumn(col int) {
	if col > maxJump {
		l := s.line(s.row)
		s.edit(l)
		col = min(col, max(maxJump, len(l.cells)))
	}
	s.col = max(col, 0)
}

func (s *screen) moveToRow(row int) {
	col := s.column()
	if row = max(row, 0); row < s.top || row > s.bottom {
		// Stopping at the edge would overwrite a line that wasn't meant.
		s.freshLine()
	} else {
		s.row = row
	}
	s.moveToColumn(col)
}

func (s *screen) saveCursor() {
	s.saved, s.savedRow, s.savedCol = true, s.row, s.column()
}

func (s *screen) restoreCursor() {
	if s.saved {
		s.col = 0
		s.moveToRow(s.savedRow)
		s.moveToColumn(s.savedCol)
	}
}

// finish sends out all but the erased lines below the cursor.
func (s *screen) finish() {
	if s.bottom == 0 && s.lines == nil {
		return
	}
	for s.bottom > s.row && s.line(s.bottom).empty() && s.line(s.bottom-1).empty() {
		s.bottom--
	}
	s.settle(s.bottom)
	*s = screen{out: s.line(s.bottom).appendTo(s.out), height: s.height}
}
