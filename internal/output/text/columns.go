package text

import (
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

const tabWidth = 8

// narrowPrefix is the length of the start of text in which a byte is a column.
func narrowPrefix(text []byte) int {
	for i, b := range text {
		if b >= utf8.RuneSelf || b == '\t' {
			return i
		}
	}
	return len(text)
}

// columns is the number of cells that text would be split into.
func columns(text []byte) (col int) {
	for marksSize := 0; ; {
		n := narrowPrefix(text)
		if col += n; n == len(text) {
			return col
		}
		r, size := utf8.DecodeRune(text[n:])
		if span := runeColumns(r, col); span == 0 && col > 0 && marksSize < maxMarks {
			marksSize += size
		} else {
			col += max(span, 1)
		}
		text = text[n+size:]
	}
}

// runeColumns is how far r moves the cursor from col.
func runeColumns(r rune, col int) int {
	switch {
	case r == '\t':
		return tabWidth - col%tabWidth
	case r < 0x300, r >= 0x2500 && r <= 0x259f:
		// Latin, and the lines and blocks that progress bars are drawn with.
		return 1
	case isZeroWidth(r):
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

var zeroWidth = []*unicode.RangeTable{unicode.Mn, unicode.Me, unicode.Cf}

// basicZeroWidth is a bit for each 16-bit character, in place of three binary searches.
var basicZeroWidth = sync.OnceValue(func() *[1 << 13]uint8 {
	set := new([1 << 13]uint8)
	for _, table := range zeroWidth {
		for _, span := range table.R16 {
			for r := int(span.Lo); r <= int(span.Hi); r += int(span.Stride) {
				set[r/8] |= 1 << (r % 8)
			}
		}
	}
	return set
})

func isZeroWidth(r rune) bool {
	if r < 1<<16 {
		return basicZeroWidth()[r/8]&(1<<(r%8)) != 0
	}
	return unicode.In(r, zeroWidth...)
}
