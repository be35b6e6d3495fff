package text

import (
	"iter"
	"slices"
	"unicode/utf8"

	vectorized "github.com/segmentio/asm/utf8"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReplacementSize is the size of U+FFFD, which stands for the longest start of a
// valid sequence. Repair never shrinks text, and grows it by this factor at most.
const ReplacementSize = int64(len("\uFFFD"))

// Valid is utf8.Valid, and ten times as fast on text that isn't ASCII.
func Valid(p []byte) bool { return vectorized.Valid(p) }

// Character gives the raw and repaired sizes of the first character in p.
func Character(p []byte) (raw int, repaired int64) {
	if p[0] < utf8.RuneSelf {
		return 1, 1
	}
	if p[0] < 0xc2 || p[0] > 0xf4 {
		return 1, ReplacementSize
	}
	if _, n := utf8.DecodeRune(p); n > 1 {
		return n, int64(n)
	}
	raw = 1
	for raw < len(p) && !utf8.FullRune(p[:raw+1]) {
		raw++
	}
	return raw, ReplacementSize
}

// CharacterAround gives the bounds of the character that a cut before p[i]
// would split, or i twice if there is none.
func CharacterAround(p []byte, i int) (from, to int) {
	for j := i - 1; j >= max(0, i-(utf8.UTFMax-1)); j-- {
		if utf8.RuneStart(p[j]) {
			if raw, _ := Character(p[j:]); j+raw > i {
				return j, j + raw
			}
			break
		}
	}
	return i, i
}

// RepairedSize is how much AppendRepaired adds.
func RepairedSize(p []byte) (size int64) {
	var repaired []byte
	for piece := range inPieces(p) {
		if !Valid(piece) {
			repaired = AppendRepaired(repaired[:0], piece)
			piece = repaired
		}
		size += int64(len(piece))
	}
	return size
}

// AppendRepaired appends p as valid UTF-8.
func AppendRepaired(dst, p []byte) []byte {
	for piece := range inPieces(p) {
		if Valid(piece) {
			dst = append(dst, piece...)
		} else {
			dst, _, _ = transform.Append(unicode.UTF8.NewDecoder(), slices.Grow(dst, int(ReplacementSize)*len(piece)), piece) // it takes any bytes
		}
	}
	return dst
}

const pieceSize = 4 << 10

// inPieces splits p between characters, so that a stray byte sends only its
// neighbours through x/text, which is over ten times slower than a copy.
func inPieces(p []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(p) > 0 {
			_, n := CharacterAround(p, min(len(p), pieceSize))
			if !yield(p[:n]) {
				return
			}
			p = p[n:]
		}
	}
}
