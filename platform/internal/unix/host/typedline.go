//go:build linux || darwin

package host

import (
	"unicode/utf8"

	"golang.org/x/sys/unix"
)

// typedLine follows the line that a terminal in line mode is gathering. The
// kernel silently drops what goes past longestLine, and can't be asked how much
// it has. Typing the end-of-file character hands the program that much of it.
type typedLine struct {
	// length is never less than the kernel's.
	length int
	// grew says that the last byte added to the line. So it isn't empty, and
	// the end-of-file character won't mean the end of input.
	grew bool
	// quoted says that the next byte has no special meaning.
	quoted bool
}

// longestPiece bounds what is typed on one look at the modes.
const longestPiece = 16 << 10

func inLineMode(modes *unix.Termios) bool { return modes.Lflag&unix.ICANON != 0 }

// add follows data up to where the line must be handed over, and returns how
// many bytes that is. It is at least one.
func (l *typedLine) add(modes *unix.Termios, data []byte) int {
	data = data[:min(len(data), longestPiece)]
	if !inLineMode(modes) {
		*l = typedLine{}
		return len(data)
	}
	for i, b := range data {
		if i > 0 && l.mustHandOver(modes, b) {
			return i
		}
		*l = l.after(modes, b)
	}
	return len(data)
}

// mustHandOver says whether the line has to go before next is typed. It goes
// between two characters, if the text is UTF-8.
func (l typedLine) mustHandOver(modes *unix.Termios, next byte) bool {
	full := l.length >= longestLine || l.length > longestLine-utf8.UTFMax && next >= utf8.RuneSelf && utf8.RuneStart(next)
	if !full || !l.grew || !inLineMode(modes) || modes.Cc[unix.VEOF] == disabledKey {
		return false
	}
	after := l.after(modes, next)
	return after.grew || after.quoted
}

// after is the line once b has been typed.
func (l typedLine) after(modes *unix.Termios, b byte) typedLine {
	is := func(keys ...int) bool {
		for _, key := range keys {
			if modes.Cc[key] == b && b != disabledKey {
				return true
			}
		}
		return false
	}
	signals, extended := modes.Lflag&unix.ISIG != 0, modes.Lflag&unix.IEXTEN != 0
	switch {
	case l.quoted:
	case modes.Iflag&unix.IXON != 0 && is(unix.VSTART, unix.VSTOP),
		b == '\r' && modes.Iflag&unix.IGNCR != 0,
		signals && modes.Lflag&unix.NOFLSH != 0 && is(unix.VINTR, unix.VQUIT, unix.VSUSP),
		extended && modes.Lflag&unix.ECHO != 0 && is(unix.VREPRINT):
		return l
	case is(unix.VERASE), extended && is(unix.VWERASE):
		return typedLine{length: max(l.length-1, 0)} // or more than one
	case extended && is(unix.VLNEXT):
		return typedLine{length: l.length, quoted: true}
	case b == '\n' && modes.Iflag&unix.INLCR == 0, b == '\r' && modes.Iflag&unix.ICRNL != 0,
		is(unix.VEOF, unix.VEOL, unix.VKILL), extended && is(unix.VEOL2),
		signals && is(unix.VINTR, unix.VQUIT, unix.VSUSP):
		return typedLine{}
	}
	return typedLine{length: l.length + 1, grew: true}
}

// endOfInput gives the keys that end the input from here.
func (l typedLine) endOfInput(modes *unix.Termios) []byte {
	key := modes.Cc[unix.VEOF]
	switch {
	case key == disabledKey:
		return []byte{'D' & 0x1f} // a program that reads keys itself still knows it
	case inLineMode(modes) && (l.length > 0 || l.quoted):
		// One hands over the unfinished line. A reader of lines, such as
		// Python's, takes the next for that line's end, and then reads again.
		return []byte{key, key, key}
	}
	return []byte{key}
}
