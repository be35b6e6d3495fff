package text

import (
	"slices"
	"unicode/utf8"
)

const (
	// covered is a cell that the wide character or tab before it reaches over.
	covered rune = 0
	// maxMarks bounds the bytes of a line's zero-width characters. Further ones
	// take a column each.
	maxMarks = 4 << 10
	// maxShiftedMarks is the most that a line can have and be shifted, since each costs time.
	maxShiftedMarks = 16
)

// line is one row of the screen. It is plain text for as long as it is only
// appended to, and is split into a cell for each column when it is changed.
type line struct {
	text  []byte
	cells []rune
	// marks holds the zero-width characters that follow a cell, by its column.
	marks     map[int][]byte
	marksSize int
	// overlong says that the line's text has gone out already.
	overlong bool
}

func (l *line) empty() bool {
	return len(l.text) == 0 && len(l.cells) == 0 && !l.overlong
}

func (l *line) clear() {
	l.text, l.cells = l.text[:0], l.cells[:0]
	l.marks, l.marksSize, l.overlong = nil, 0, false
}

// split turns text into cells, unless there would be too many.
func (l *line) split() bool {
	if _, rest := l.put(0, l.text); len(rest) > 0 {
		l.cells, l.marks, l.marksSize = l.cells[:0], nil, 0
		return false
	}
	l.text = l.text[:0]
	return true
}

// put writes text over the cells from col on, as far as maxLine. It returns
// the next column, and the text that didn't fit.
func (l *line) put(col int, text []byte) (next int, rest []byte) {
	for len(text) > 0 && col < maxLine {
		if n := narrowPrefix(text[:min(len(text), maxLine-col)]); n > 0 {
			cells := l.take(col, col+n)
			for i, b := range text[:n] {
				cells[i] = rune(b)
			}
			col, text = col+n, text[n:]
			continue
		}
		r, size := utf8.DecodeRune(text)
		span := runeColumns(r, col)
		switch {
		case r == '\t' && col < len(l.cells):
			// A tab passes over text without erasing it.
		case span == 0 && l.mark(col, text[:size]):
		default:
			span = max(span, 1)
			cells := l.take(col, col+span)
			cells[0] = r
			for i := 1; i < span; i++ {
				cells[i] = covered
			}
		}
		col, text = col+span, text[size:]
	}
	return col, text
}

// mark attaches a zero-width character to the one before col, if it can.
func (l *line) mark(col int, mark []byte) bool {
	if col == 0 || col > len(l.cells) || l.marksSize >= maxMarks {
		return false
	}
	for col--; l.cells[col] == covered; {
		col--
	}
	if l.marks == nil {
		l.marks = map[int][]byte{}
	}
	l.marks[col] = append(l.marks[col], mark...)
	l.marksSize += len(mark)
	return true
}

// take returns cells for the caller to fill. A character that is partly among
// them turns into spaces.
func (l *line) take(from, to int) []rune {
	for len(l.cells) < to {
		l.cells = append(l.cells, ' ')
	}
	first := from
	for l.cells[first] == covered {
		l.cells[first] = ' '
		first--
	}
	l.cells[first] = ' '
	for i := to; i < len(l.cells) && l.cells[i] == covered; i++ {
		l.cells[i] = ' '
	}
	for i := first; i < to && l.marksSize > 0; i++ {
		l.marksSize -= len(l.marks[i])
		delete(l.marks, i)
	}
	return l.cells[from:to]
}

func (l *line) erase(from, to int) {
	if to = min(to, len(l.cells)); from >= to {
		return
	}
	cells := l.take(from, to)
	if to == len(l.cells) {
		l.cells = l.cells[:from]
		return
	}
	for i := range cells {
		cells[i] = ' '
	}
}

// shift moves the rest of the line by opening n spaces at col, or for a
// negative n by closing that many cells there.
func (l *line) shift(col, n int) {
	if col >= len(l.cells) || len(l.marks) > maxShiftedMarks {
		return
	}
	if n < 0 {
		n = max(n, col-len(l.cells))
		l.take(col, col-n)
		l.cells = slices.Delete(l.cells, col, col-n)
	} else {
		n = max(0, min(n, maxJump, maxLine-len(l.cells)))
		if l.cells[col] == covered {
			l.take(col, col+1)
		}
		l.cells = slices.Insert(l.cells, col, slices.Repeat([]rune{' '}, n)...)
	}
	if l.marksSize > 0 {
		moved := make(map[int][]byte, len(l.marks))
		for at, marks := range l.marks {
			if at >= col {
				at += n
			}
			moved[at] = marks
		}
		l.marks = moved
	}
}

// appendTo leaves out the spaces that end a changed line, since programs
// write those to erase.
func (l *line) appendTo(out []byte) []byte {
	if len(l.cells) == 0 {
		return append(out, l.text...)
	}
	end := len(l.cells)
	for end > 0 && l.cells[end-1] == ' ' && l.marks[end-1] == nil {
		end--
	}
	for col, r := range l.cells[:end] {
		if r != covered {
			out = utf8.AppendRune(out, r)
		}
		if l.marksSize > 0 {
			out = append(out, l.marks[col]...)
		}
	}
	return out
}
