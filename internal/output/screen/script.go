package screen

import (
	"bytes"
	"strconv"
)

// budget bounds a script's cost, which is about the number of cells that it
// touches. Playing that many takes a few milliseconds.
const budget = 128 << 10

// script is output that the emulator has yet to play.
type script struct {
	text []byte
	cost int
	// From plainFrom on, text only writes to the cursor's row and feeds lines,
	// and no margins are set. What precedes that costs fixedCost.
	plainFrom, fixedCost int
}

func (s *script) full() bool { return s.cost >= budget }

// print adds characters and simple controls.
func (s *script) print(text []byte) {
	s.text = append(s.text, text...)
	s.cost += len(text)
}

// editRow adds a sequence with one parameter, which touches only the cursor's row.
func (s *script) editRow(n int, final byte, cells int) {
	s.text = append(strconv.AppendInt(append(s.text, "\x1b["...), int64(n), 10), final)
	s.cost += len("\x1b[1000G") + cells
}

// fix adds a sequence that has effects beyond the cursor's row, and so keeps
// all that came before it.
func (s *script) fix(sequence string, cells int) {
	s.text = append(s.text, sequence...)
	s.cost += len(sequence) + cells
	s.plainFrom, s.fixedCost = len(s.text), s.cost
}

// dropScrolledOff removes plain text that later lines push off the screen, and
// says whether that leaves much of the budget.
//
// Wherever the cursor is, a carriage return settles its column. As many line
// feeds as there are rows then bring it to the last, and as many again scroll
// away all that was there.
func (s *script) dropScrolledOff(rows int) bool {
	plain := s.text[s.plainFrom:]
	cut := len(plain)
	for range 2 * rows {
		if cut = bytes.LastIndexByte(plain[:cut], '\n'); cut < 0 {
			return false
		}
	}
	if cut = bytes.LastIndexByte(plain[:cut], '\r'); cut <= 0 {
		return false
	}
	kept := copy(plain, plain[cut:])
	s.text = s.text[:s.plainFrom+kept]
	s.cost = s.fixedCost + kept
	return s.cost < budget*3/4
}

// take empties the script. The result is valid until the next addition.
func (s *script) take() []byte {
	text := s.text
	*s = script{text: text[:0]}
	return text
}

// shrink frees the room for additions.
func (s *script) shrink(rows int) {
	s.dropScrolledOff(rows)
	s.text = bytes.Clone(s.text)
}
