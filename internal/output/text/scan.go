package text

import (
	"encoding/binary"
	"math/bits"
)

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

func isPlain(b byte) bool {
	return b >= ' ' && b != 0x7f || b == '\n' || b == '\t'
}

// plainBits sets the high bit for each of the first eight bytes that isPlain.
func plainBits(p []byte) uint64 {
	word := binary.LittleEndian.Uint64(p)
	low := word &^ highBits
	// Adding 0x80-n to seven bits sets the eighth if they are at least n. Plain
	// bytes reach an odd number of these bounds.
	return word | ((low + (0x80-'\t')*eachByte) ^ (low + (0x80-'\v')*eachByte) ^
		(low + (0x80-' ')*eachByte) ^ (low + (0x80-0x7f)*eachByte))
}

// plainPrefix is the length of the start of p that isPlain.
func plainPrefix(p []byte) int {
	rest := p
	for len(rest) >= 8 {
		if controls := highBits &^ plainBits(rest); controls != 0 {
			return len(p) - len(rest) + bits.TrailingZeros64(controls)/8
		}
		rest = rest[8:]
		for len(rest) > 32 && highBits&^(plainBits(rest)&plainBits(rest[8:16])&plainBits(rest[16:24])&plainBits(rest[24:32])) == 0 {
			rest = rest[32:]
		}
	}
	for len(rest) > 0 && isPlain(rest[0]) {
		rest = rest[1:]
	}
	return len(p) - len(rest)
}

// stylePrefix is the length of a whole colour or style sequence at the start
// of p, or 0. Nearly all sequences are these, and they need no parser.
func stylePrefix(p []byte) int {
	const longest = 64
	if len(p) < 3 || p[0] != escape || p[1] != '[' {
		return 0
	}
	for i, b := range p[2:min(len(p), longest)] {
		if b == 'm' {
			return i + 3
		}
		if b < '0' || b > ';' {
			break
		}
	}
	return 0
}
