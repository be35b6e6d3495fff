package text

import (
	"bytes"
	"io"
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

// RepairedSize is how much AppendRepaired adds.
func RepairedSize(p []byte) int64 {
	if Valid(p) {
		return int64(len(p))
	}
	size, _ := io.Copy(io.Discard, unicode.UTF8.NewDecoder().Reader(bytes.NewReader(p))) // it takes any bytes
	return size
}

// AppendRepaired appends p as valid UTF-8.
func AppendRepaired(dst, p []byte) []byte {
	if Valid(p) {
		return append(dst, p...)
	}
	dst, _, _ = transform.Append(unicode.UTF8.NewDecoder(), dst, p) // it takes any bytes
	return dst
}
