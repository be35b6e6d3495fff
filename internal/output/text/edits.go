package text

// These are the commands that erase or move what a screen shows.

func (s *screen) erase(from, to int) {
	if l := s.line(s.row); s.edit(l) {
		l.erase(from, to)
	}
}

func (s *screen) eraseRight() {
	switch s.col {
	case atEnd:
	case 0:
		s.eraseLine()
	default:
		s.erase(s.col, maxArgument)
	}
}

func (s *screen) eraseLine() {
	s.col = min(s.column(), maxJump)
	if l := s.line(s.row); !l.overlong {
		l.clear()
	}
}

func (s *screen) eraseDown() {
	s.eraseRight()
	for ; s.bottom > s.row; s.bottom-- {
		s.line(s.bottom).clear()
	}
	s.savedRow = min(s.savedRow, s.bottom)
}

func (s *screen) shiftRest(n int) {
	if col, l := s.column(), s.line(s.row); s.edit(l) {
		l.shift(col, n)
	}
}

func (s *screen) deleteLines(n int) {
	if s.col = 0; s.line(s.row).overlong {
		return
	}
	n = min(n, s.bottom-s.row+1)
	for row := s.row; row <= s.bottom; row++ {
		if s.line(row).clear(); row+n <= s.bottom {
			s.swap(row, row+n)
		}
	}
	s.bottom = max(s.row, s.bottom-n)
	s.savedRow = min(s.savedRow, s.bottom)
}

func (s *screen) insertLines(n int) {
	// Past the bounds, and where there is nothing to move, the text to come goes below.
	if l := s.line(s.row); l.overlong || s.bottom+n-s.row >= s.height || s.row == s.bottom && l.empty() {
		s.freshLine()
		return
	}
	s.col, s.bottom = 0, s.bottom+n
	s.settle(s.bottom - s.height + 1)
	for row := s.bottom; row-n >= s.row; row-- {
		s.swap(row-n, row)
	}
}

func (s *screen) swap(upper, lower int) {
	b, a := s.line(lower), s.line(upper) // the lower first, since it may grow the ring
	*a, *b = *b, *a
}
