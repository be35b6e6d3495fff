package screen

import (
	"bytes"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/ansi/parser"
)

const (
	// maxString is how much of an OSC or DCS string is looked at. Queries are short.
	maxString = 256
	// maxStep bounds what one step reads, since much output costs the script nothing.
	maxStep = 32 << 10
)

// read adds the start of p to the script, and returns how much it took.
func (t *Terminal) read(p []byte) (at int) {
	for at < min(len(p), maxStep) && !t.script.full() {
		rest := p[at:]
		if t.parser != nil && t.parser.State() != parser.GroundState {
			at += t.continueSequence(rest[0])
		} else if n := textLength(rest); n > 0 {
			t.print(rest[:n])
			at += n
		} else if rest[0] != ansi.ESC {
			t.control(rest[0])
			at++
		} else if n := colourLength(rest); n > 0 {
			at += n
		} else {
			t.startSequence()
			at++
		}
	}
	return at
}

// textLength measures the whole, printable characters at the start of p.
func textLength(p []byte) (n int) {
	for end := min(len(p), maxStep); n < end; {
		if b := p[n]; b >= ' ' && b < ansi.DEL {
			n++
		} else if r, size := utf8.DecodeRune(p[n:]); size > 1 && r > ansi.APC {
			n += size
		} else {
			break
		}
	}
	return n
}

// colourLength measures a whole SGR sequence at the start of p. They are most
// of all sequences, and a screen's text has no use for them.
func colourLength(p []byte) int {
	if len(p) < 3 || p[1] != '[' {
		return 0
	}
	for i, b := range p[2:min(len(p), maxString)] {
		if b == 'm' {
			return i + 3
		}
		if b < '0' || b > ';' {
			break
		}
	}
	return 0
}

func (t *Terminal) startSequence() {
	if t.parser == nil {
		t.parser = new(ansi.Parser)
		t.parser.SetParamsSize(parser.MaxParamsSize)
		t.parser.SetDataSize(maxString)
		t.parser.SetHandler(ansi.Handler{
			Execute: t.control, HandleEsc: t.escape, HandleCsi: t.sequence,
			HandleOsc: t.colourQuery, HandleDcs: t.settingQuery,
		})
	}
	t.parser.Advance(ansi.ESC)
}

// continueSequence returns 0 if b ends the sequence without being part of it.
// The parser gets only ASCII, since it would take some other bytes for 8-bit controls.
func (t *Terminal) continueSequence(b byte) int {
	if b < utf8.RuneSelf {
		t.parser.Advance(b)
		return 1
	}
	switch t.parser.State() {
	case parser.OscStringState, parser.DcsStringState, parser.SosStringState, parser.PmStringState, parser.ApcStringState:
		return 1
	}
	t.parser.Reset()
	return 0
}

func (t *Terminal) print(text []byte) {
	if t.modes.insert { // which vt lacks
		t.script.editRow(min(ansi.StringWidth(string(text)), t.cols), '@', t.cols)
	}
	t.script.print(text)
	t.last, _ = utf8.DecodeLastRune(text)
	t.drawing.printed()
}

func (t *Terminal) repeat(n int) {
	if t.last != 0 {
		t.print(bytes.Repeat(utf8.AppendRune(nil, t.last), n))
	}
}

// control takes a byte that is neither text nor part of a sequence.
func (t *Terminal) control(b byte) {
	switch b {
	case ansi.BS, ansi.HT, ansi.CR:
		t.script.print([]byte{b})
	case ansi.LF, ansi.VT, ansi.FF:
		if t.drawing.fed(t.rows); !t.modes.margins {
			t.script.print([]byte{'\n'})
		} else {
			t.script.fix("\n", 0)
		}
	case ansi.SO, ansi.SI:
		t.modes.shifted = b == ansi.SO
		t.chooseCharacters()
	}
}
