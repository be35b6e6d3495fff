package capture

import (
	"unicode/utf8"

	"github.com/pinfold-dev/pinfold/internal/output/text"
)

// fittingStart gives the end of the most characters that take no more than room
// once repaired. Each step takes what is sure to fit, or else one character, so
// no byte is measured twice, and next to none that is left out.
func fittingStart(p []byte, room int64) (to int) {
	for to < len(p) {
		next, _ := text.CharacterAround(p, to+sureToFit(len(p)-to, room))
		if next == to {
			_, next = text.CharacterAround(p, to+1)
		}
		if room -= text.RepairedSize(p[to:next]); room < 0 {
			break
		}
		to = next
	}
	return to
}

// fittingEnd is fittingStart from the other side.
func fittingEnd(p []byte, room int64) (from int) {
	for from = len(p); from > 0; {
		_, next := text.CharacterAround(p, from-sureToFit(from, room))
		if next == from {
			next, _ = text.CharacterAround(p, from-1)
		}
		if room -= text.RepairedSize(p[next:from]); room < 0 {
			break
		}
		from = next
	}
	return from
}

func sureToFit(size int, room int64) int { return int(min(int64(size), room/text.ReplacementSize)) }

// meter finds the decoded size of a stream that arrives in pieces.
type meter struct {
	// block and offset are the Buffer's place in the stream.
	block, offset int
	size          int64
	// partial is the start of a character that may yet be completed.
	partial []byte
}

func (m *meter) add(p []byte) {
	for len(m.partial) > 0 && len(p) > 0 {
		m.partial = append(m.partial, p[0])
		if !utf8.FullRune(m.partial) {
			p = p[1:]
			continue
		}
		raw, decoded := text.Character(m.partial)
		if raw == len(m.partial) {
			p = p[1:]
		}
		m.size += decoded
		m.partial = m.partial[:0]
	}
	for i := max(0, len(p)-lookaround); i < len(p); i++ {
		if !utf8.FullRune(p[i:]) {
			m.partial = append(m.partial, p[i:]...)
			p = p[:i]
		}
	}
	m.size += text.RepairedSize(p)
}

// atLeast is the smallest size that the stream can end up with.
func (m *meter) atLeast() int64 {
	switch {
	case len(m.partial) == 0:
		return m.size
	case m.partial[0] < 0xe0:
		return m.size + 2
	default:
		return m.size + text.ReplacementSize
	}
}
