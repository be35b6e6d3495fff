package text

import (
	"bytes"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi/parser"
)

const (
	escape = 0x1b
	// maxSequence is the size at which an escape sequence is taken to be none.
	maxSequence = 64 << 10
	// maxArgument is above every row and column that can be reached.
	maxArgument = 1 << 20
)

// cleaner parses valid UTF-8 into text and commands for its screen.
type cleaner struct {
	screen screen
	state  parser.State
	// sequence is the body of the unfinished escape sequence.
	sequence []byte
	// private marks a sequence with a prefix or an intermediate byte. None of
	// those moves the cursor or erases.
	private bool
}

func (c *cleaner) clean(text []byte, last bool) []byte {
	c.screen.out = c.screen.out[:0]
	for len(text) > 0 {
		if c.state != parser.GroundState {
			text = c.continueSequence(text)
			continue
		}
		n := 1
		switch b := text[0]; {
		case isPlain(b):
			n = plainPrefix(text)
			c.screen.write(text[:n])
		case b != escape:
			c.control(b)
		default:
			if n = stylePrefix(text); n == 0 {
				n = 1
				c.step(b)
			}
		}
		text = text[n:]
	}
	if last {
		c.screen.finish()
	}
	return c.screen.out
}

// continueSequence takes bytes until the escape sequence ends, and returns the rest.
func (c *cleaner) continueSequence(text []byte) []byte {
	for i, b := range text {
		switch {
		case b == '\n' || len(c.sequence) >= maxSequence && utf8.RuneStart(b):
			// A terminal would swallow all output from here on. The start of the
			// sequence was more likely a stray byte, so what followed it is text.
			c.screen.write(c.sequence)
			c.state = parser.GroundState
			return text[i:]
		case b < utf8.RuneSelf:
			if c.step(b); c.state == parser.GroundState {
				return text[i+1:]
			}
		case c.inString():
			// The table would take some bytes of a character for 8-bit controls.
			c.sequence = append(c.sequence, b)
		default:
			c.state = parser.GroundState
			return text[i:]
		}
	}
	return nil
}

func (c *cleaner) inString() bool {
	switch c.state {
	case parser.OscStringState, parser.DcsStringState, parser.SosStringState, parser.PmStringState, parser.ApcStringState:
		return true
	}
	return false
}

// step gives the parser one ASCII byte that isn't plain text.
func (c *cleaner) step(b byte) {
	from := c.state
	var action parser.Action
	c.state, action = parser.Table.Transition(from, b)
	switch {
	case c.state == parser.EscapeState && b == escape:
		c.sequence, c.private = c.sequence[:0], false
	case action == parser.ExecuteAction:
		c.control(b)
	case action == parser.DispatchAction && !c.private:
		switch from {
		case parser.EscapeState:
			c.escapeSequence(b)
		case parser.CsiEntryState, parser.CsiParamState:
			c.controlSequence(b)
		}
	case from != parser.EscapeState || action == parser.CollectAction:
		c.private = c.private || action == parser.PrefixAction || action == parser.CollectAction
		if isPlain(b) {
			c.sequence = append(c.sequence, b)
		}
	}
}

func (c *cleaner) control(b byte) {
	switch s := &c.screen; b {
	case '\r':
		s.col = 0
	case '\b':
		s.moveToColumn(s.column() - 1)
	case '\v', '\f':
		s.lineFeed()
	}
}

func (c *cleaner) escapeSequence(final byte) {
	switch s := &c.screen; final {
	case '7':
		s.saveCursor()
	case '8':
		s.restoreCursor()
	case 'D', 'E':
		s.lineFeed()
	case 'M':
		s.moveToRow(s.row - 1)
	case 'c':
		s.newPage()
	}
}

func (c *cleaner) controlSequence(final byte) {
	first, rest := argument(c.sequence)
	count := max(first, 1)
	switch s := &c.screen; final {
	case 'A':
		s.moveToRow(s.row - count)
	case 'B', 'e':
		s.moveToRow(s.row + count)
	case 'C', 'a':
		s.moveToColumn(s.column() + count)
	case 'D':
		s.moveToColumn(s.column() - count)
	case 'E':
		s.col = 0
		s.moveToRow(s.row + count)
	case 'F':
		s.col = 0
		s.moveToRow(s.row - count)
	case 'G', '`':
		s.moveToColumn(count - 1)
	case 'H', 'f':
		// Output to a pipe has no top of the screen to count rows from.
		second, _ := argument(rest)
		s.newPage()
		s.moveToColumn(second - 1)
	case 'J':
		switch first {
		case 0:
			s.eraseDown()
		case 2:
			s.newPage()
		}
	case 'K':
		switch first {
		case 0:
			s.eraseRight()
		case 1:
			s.erase(0, s.column()+1)
		case 2:
			s.eraseLine()
		}
	case 'X':
		s.erase(s.column(), s.column()+count)
	case '@':
		s.shiftRest(count)
	case 'P':
		s.shiftRest(-count)
	case 'L':
		s.insertLines(count)
	case 'M':
		s.deleteLines(count)
	case 's':
		s.saveCursor()
	case 'u':
		s.restoreCursor()
	}
}

// argument reads the first of a sequence's numbers, which is 0 if left out.
func argument(body []byte) (n int, rest []byte) {
	digits, rest, _ := bytes.Cut(body, []byte{';'})
	for _, b := range digits {
		if b < '0' || b > '9' {
			break
		}
		n = min(n*10+int(b-'0'), maxArgument)
	}
	return n, rest
}
