package capture

import (
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// replacementSize is the size of U+FFFD. Decoding never shrinks the output,
// and grows it by this factor at most.
const replacementSize = 3

// appendDecoded needs room in dst for the decoded size of raw.
func appendDecoded(dst, raw []byte) []byte {
	// The only error is a lack of room.
	n, _, _ := unicode.UTF8.NewDecoder().Transform(dst[len(dst):cap(dst)], raw, true)
	return dst[:len(dst)+n]
}

// character gives the raw and decoded sizes of the first character in p. As
// in the decoder, the longest start of a valid sequence is one U+FFFD.
func character(p []byte) (raw int, decoded int64) {
	if p[0] < utf8.RuneSelf {
		return 1, 1
	}
	if p[0] < 0xc2 || p[0] > 0xf4 {
		return 1, replacementSize
	}
	if _, n := utf8.DecodeRune(p); n > 1 {
		return n, int64(n)
	}
	raw = 1
	for raw < len(p) && !utf8.FullRune(p[:raw+1]) {
		raw++
	}
	return raw, replacementSize
}

func decodedSize(p []byte) (size int64) {
	if utf8.Valid(p) {
		return int64(len(p))
	}
	for len(p) > 0 {
		raw, decoded := character(p)
		p, size = p[raw:], size+decoded
	}
	return size
}

// characterAround gives the bounds of the character that a cut before p[i]
// would split, or i twice if there is none.
func characterAround(p []byte, i int) (from, to int) {
	for j := i - 1; j >= max(0, i-lookaround); j-- {
		if utf8.RuneStart(p[j]) {
			if raw, _ := character(p[j:]); j+raw > i {
				return j, j + raw
			}
			break
		}
	}
	return i, i
}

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
		raw, decoded := character(m.partial)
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
	m.size += decodedSize(p)
}

// atLeast is the smallest size that the stream can end up with.
func (m *meter) atLeast() int64 {
	switch {
	case len(m.partial) == 0:
		return m.size
	case m.partial[0] < 0xe0:
		return m.size + 2
	default:
		return m.size + replacementSize
	}
}
