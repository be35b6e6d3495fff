package output

import (
	"bytes"
	"math"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/pinfold-dev/pinfold/internal/output/capture"
	"github.com/pinfold-dev/pinfold/internal/output/text"
)

// mostCleaned is how much of each end is cleaned for an excerpt that will be cut anyway.
const mostCleaned = 2 << 20

// Excerpt is output that a model can read: cleaned, and with no control
// character but tab and newline.
type Excerpt struct {
	// Binary says that it held binary data, of which only the lines of text are left.
	Binary bool

	// head is nil unless gap bytes are missing between it and tail.
	head, tail []byte
	gap        int64
	// omitted counts the bytes that a marker within tail already stands for.
	omitted int64
}

// NewExcerpt is for data that will be cut to about maxBytes, and has lost omitted bytes already.
func NewExcerpt(data []byte, omitted, maxBytes int64) (e Excerpt) {
	if reach := max(mostCleaned, min(maxBytes, math.MaxInt64/4)); int64(len(data)) > 2*reach {
		return excerptOfEnds(data[:reach], omitted+int64(len(data))-2*reach, data[int64(len(data))-reach:])
	}
	e.tail, e.Binary = readable(data)
	e.omitted = omitted
	return e
}

// PlainExcerpt is for text that is readable already.
func PlainExcerpt(text string, omitted int64) Excerpt {
	return Excerpt{tail: []byte(text), omitted: omitted}
}

// excerptOfEnds widens the gap to whole lines, or else characters.
func excerptOfEnds(head []byte, gap int64, tail []byte) Excerpt {
	const ordinaryLine = 4 << 10
	e := Excerpt{gap: gap + int64(len(head)+len(tail))}
	if at := bytes.LastIndexByte(head, '\n'); at >= 0 && len(head)-at < ordinaryLine {
		head = head[:at+1]
	}
	if at := bytes.IndexByte(tail, '\n'); at >= 0 && at < min(ordinaryLine, len(tail)-1) {
		tail = tail[at+1:]
	}
	isPartial := func(r rune) bool { return r == utf8.RuneError }
	head, tail = bytes.TrimRightFunc(head, isPartial), bytes.TrimLeftFunc(tail, isPartial)
	e.gap -= int64(len(head) + len(tail))
	var binary bool
	e.head, binary = readable(head)
	e.tail, e.Binary = readable(tail)
	e.Binary = e.Binary || binary
	return e
}

// Size is that of the text that it has.
func (e Excerpt) Size() int64 { return int64(len(e.head) + len(e.tail)) }

// Empty says that there is nothing to show.
func (e Excerpt) Empty() bool { return e.Size() == 0 && e.gap == 0 }

// Within gives at most maxBytes, with both ends, and says whether it cut any.
func (e Excerpt) Within(maxBytes int64) (_ string, cut bool) {
	if e.gap == 0 && e.Size() <= maxBytes {
		return string(e.tail), false
	}
	head := e.head
	if e.gap == 0 {
		head = e.tail
	}
	return string(capture.BothEnds(head, e.tail, e.Total(), maxBytes)), true
}

// Total is its size if nothing were missing.
func (e Excerpt) Total() int64 { return e.Size() + e.gap + e.omitted }

var (
	nul         = []byte{0}
	replacement = []byte(string(utf8.RuneError))
)

func readable(data []byte) (_ []byte, binary bool) {
	data = text.AppendRepaired(nil, data)
	nuls := bytes.Count(data, nul)
	switch {
	// Text in a wrong encoding has no NUL, and UTF-16 few invalid bytes.
	case nuls > 0 && bytes.Count(data, replacement)*40 > len(data):
		binary = true
		data = slices.Concat(slices.DeleteFunc(slices.Collect(bytes.Lines(data)), isNoText)...)
	case nuls*3 > 2*len(data) && nuls > 2:
		return nil, true
	// They separate the names from find -print0, which would otherwise run together. UTF-16 has one beside each newline.
	case nuls > 0 && (nuls*3 < len(data) || !bytes.Contains(data, []byte("\n\x00"))):
		data = bytes.ReplaceAll(data, nul, []byte{'\n'})
	}
	for i, b := range data { // ASCII's separators of files, groups and records, and then of fields
		if b >= 0x1c && b < 0x1f {
			data[i] = '\n'
		} else if b == 0x1f {
			data[i] = '\t'
		}
	}
	return bytes.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text.Clean(data)), binary
}

func isNoText(line []byte) bool {
	const shortest = 5 // less is as likely to be chance
	return len(line) < shortest || bytes.Contains(line, nul) || bytes.Contains(line, replacement)
}

// unfinishedEscape is the length of an escape sequence that data ends in the middle of.
func unfinishedEscape(data []byte) int {
	const longest, escape = 256, 0x1b
	end := data[max(0, len(data)-longest):]
	if at := bytes.LastIndexByte(end, escape); at >= 0 && text.EndsInSequence(end[at:]) {
		return len(end) - at
	}
	return 0
}
