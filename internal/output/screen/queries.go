package screen

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// No reply is itself a query, so a program that echoes them can't start a loop.
func (t *Terminal) reply(format string, values ...any) { t.answer(fmt.Appendf(nil, format, values...)) }

// query answers a control sequence, if it is a question.
func (t *Terminal) query(cmd ansi.Cmd, params ansi.Params) bool {
	type question struct {
		prefix, intermediate, final byte
		n                           int
	}
	q := question{cmd.Prefix(), cmd.Intermediate(), cmd.Final(), param(params, 0)}
	switch q {
	case question{0, 0, 'c', 0}:
		t.reply("\x1b[?62;22c") // a VT220 with colours
	case question{'>', 0, 'c', 0}:
		t.reply("\x1b[>1;10;0c")
	case question{'>', 0, 'q', 0}:
		t.reply("\x1bP>|pinfold\x1b\\")
	case question{0, 0, 'n', 5}:
		t.reply("\x1b[0n")
	case question{0, 0, 'n', 6}:
		cursor := t.play().CursorPosition()
		t.reply("\x1b[%d;%dR", cursor.Y+1, cursor.X+1)
	case question{'?', 0, 'n', 6}:
		cursor := t.play().CursorPosition()
		t.reply("\x1b[?%d;%d;1R", cursor.Y+1, cursor.X+1)
	case question{0, 0, 't', 14}:
		t.reply("\x1b[4;%d;%dt", t.rows*cellHeight, t.cols*cellWidth)
	case question{0, 0, 't', 16}:
		t.reply("\x1b[6;%d;%dt", cellHeight, cellWidth)
	case question{0, 0, 't', 18}:
		t.reply("\x1b[8;%d;%dt", t.rows, t.cols)
	case question{0, '$', 'p', q.n}:
		t.reply("\x1b[%d;%d$y", q.n, t.modes.report(mode{0, q.n}))
	case question{'?', '$', 'p', q.n}:
		t.reply("\x1b[?%d;%d$y", q.n, t.modes.report(mode{'?', q.n}))
	default:
		return false
	}
	return true
}

// A cell's size in pixels is made up, for programs that wait until they are told.
const cellWidth, cellHeight = 8, 16

func (m *modes) report(which mode) ansi.ModeSetting {
	switch flag, inverse := m.flag(which); {
	case flag == nil:
		return ansi.ModeNotRecognized
	case *flag != inverse:
		return ansi.ModeSet
	}
	return ansi.ModeReset
}

// colourQuery answers for white on black, with the standard palette.
func (t *Terminal) colourQuery(cmd int, data []byte) {
	const palette, foreground, background, cursor = 4, 10, 11, 12
	if cmd != palette && (cmd < foreground || cmd > cursor) {
		return
	}
	tell := func(subject string, colour ansi.IndexedColor) {
		r, g, b, _ := colour.RGBA()
		t.reply("\x1b]%s;rgb:%04x/%04x/%04x\x1b\\", subject, r, g, b)
	}
	fields := strings.Split(string(data), ";")
	for i, field := range fields {
		const black, white = 0, 15
		// Each further field is about the next colour.
		switch subject := cmd + i - 1; {
		case field != "?" || i == 0:
		case cmd == palette:
			if index, err := strconv.ParseUint(fields[i-1], 10, 8); err == nil {
				tell("4;"+fields[i-1], ansi.IndexedColor(index))
			}
		case subject == background:
			tell(strconv.Itoa(subject), black)
		case subject <= cursor:
			tell(strconv.Itoa(subject), white)
		}
	}
}

// settingQuery answers that the setting or the terminfo capability is unknown.
func (t *Terminal) settingQuery(cmd ansi.Cmd, _ ansi.Params, _ []byte) {
	if kind := cmd.Intermediate(); cmd.Final() == 'q' && (kind == '$' || kind == '+') {
		t.reply("\x1bP0%cr\x1b\\", kind)
	}
}
