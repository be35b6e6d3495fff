package text

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// replacement stands for the longest start of a valid sequence, as in WHATWG's
// decoder. x/text's gives the same text, but takes a byte at a time, and can't
// tell the size beforehand.
const replacement = "\uFFFD"

// ReplacementSize is the size of U+FFFD. Repair never shrinks text, and grows
// it by this factor at most.
const ReplacementSize = int64(len(replacement))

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

// nextFault finds the first bytes that one U+FFFD replaces, or gives len(p) twice.
func nextFault(p []byte) (from, to int) {
	for from < len(p) {
		if p[from] >= utf8.RuneSelf {
			_, size := utf8.DecodeRune(p[from:])
			if size == 1 {
				size, _ = Character(p[from:])
				return from, from + size
			}
			from += size
			continue
		}
		for from++; from+8 <= len(p); from += 8 {
			if high := binary.LittleEndian.Uint64(p[from:]) & highBits; high != 0 {
				from += bits.TrailingZeros64(high) / 8
				break
			}
		}
	}
	return from, from
}

// RepairedSize is how much AppendRepaired adds.
func RepairedSize(p []byte) int64 {
	size := int64(len(p))
	if utf8.Valid(p) {
		return size
	}
	for from, to := nextFault(p); from < to; from, to = nextFault(p) {
		p, size = p[to:], size+ReplacementSize-int64(to-from)
	}
	return size
}

// AppendRepaired appends p as valid UTF-8.
func AppendRepaired(dst, p []byte) []byte {
	if !utf8.Valid(p) {
		for from, to := nextFault(p); from < to; from, to = nextFault(p) {
			p, dst = p[to:], append(append(dst, p[:from]...), replacement...)
		}
	}
	return append(dst, p...)
}
