package capture

import (
	"bytes"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/pinfold-dev/pinfold/internal/buffers"
	"github.com/pinfold-dev/pinfold/internal/output/text"
)

// minBesideMarker is the least room for output that a marker must leave: any
// one character on each side.
const minBesideMarker = 2 * utf8.UTFMax

func marker(omitted int64) string {
	return "[... " + strconv.FormatInt(omitted, 10) + " bytes omitted ...]\n"
}

// BothEnds cuts a text of total bytes to at most maxBytes, given its start and its end.
func BothEnds(start, end []byte, total, maxBytes int64) []byte {
	return Limits{Bytes: maxBytes, Lines: math.MaxInt64}.cut(start, end, total)
}

// cut makes the text for a stream of total bytes that exceeds l, from enough
// of its raw start and end. The parts that it keeps can't meet, or the whole
// would have fitted.
func (l Limits) cut(start, end []byte, total int64) []byte {
	if l.Bytes <= 0 || l.Lines <= 0 {
		return nil
	}
	// The last line tends to say how the command fared, so it has first claim.
	var lastLine int64
	if l.Keep != Head && !l.Binary {
		// Repair never shrinks a line, so a longer one need not be measured.
		if line := lastLines(end, 1); int64(len(line)) <= l.Bytes {
			if size := text.RepairedSize(line); size <= l.Bytes {
				lastLine = size
			}
		}
	}
	room, marked := l.besideMarker(total, lastLine)

	var head, tail []byte
	switch l.Keep {
	case Head:
		head = room.prefix(start)
	case Tail:
		tail = room.suffix(end)
	default:
		head, tail = room.bothEnds(start, end, lastLine, marked)
	}

	if l.Binary {
		return append(append(buffers.ForReply(len(head)+len(tail)), head...), tail...)
	}
	var between string
	if marked {
		if endsMidLine(head) && len(head) < len(start) && start[len(head)] == '\n' {
			// The newline before the marker is the line's own, so it isn't omitted.
			head = start[:len(head)+1]
		}
		between = marker(total - int64(len(head)+len(tail)))
		if endsMidLine(head) {
			between = "\n" + between
		}
	}
	kept := buffers.ForReply(len(head) + len(between) + len(tail))
	kept = append(text.AppendRepaired(kept, head), between...)
	return text.AppendRepaired(kept, tail)
}

// besideMarker gives the room for output, and whether that is beside a marker.
func (l Limits) besideMarker(total, lastLine int64) (room Limits, marked bool) {
	room = l
	room.Lines--
	room.Bytes -= int64(len(marker(total)))
	if l.Keep != Tail {
		room.Bytes-- // the newline after a head that ends in mid-line
	}
	minLines := int64(1)
	if l.Keep == HeadTail {
		minLines = 2
	}
	if l.Binary || room.Lines < minLines || room.Bytes < max(minBesideMarker, lastLine) {
		return l, false
	}
	return room, true
}

// bothEnds gives the head up to half of l, and the tail what the head leaves.
func (l Limits) bothEnds(start, end []byte, lastLine int64, marked bool) (head, tail []byte) {
	share := l
	share.Bytes = min(l.Bytes/2, l.Bytes-lastLine)
	share.Lines = l.Lines / 2
	head = share.prefix(start)
	if !marked && lastLine > 0 {
		// With nothing between them, part of a line would spoil the whole one after it.
		head = head[:bytes.LastIndexByte(head, '\n')+1]
	}
	rest := l
	rest.Bytes -= l.size(head)
	rest.Lines -= int64(bytes.Count(head, newline))
	if endsMidLine(head) {
		rest.Lines--
	}
	return head, rest.suffix(end)
}

func (l Limits) size(raw []byte) int64 {
	if l.Binary {
		return int64(len(raw))
	}
	return text.RepairedSize(raw)
}

// prefix is the start of raw that is kept within l.
func (l Limits) prefix(raw []byte) []byte {
	raw = firstLines(raw, l.Lines)
	if l.Binary {
		return raw[:min(int64(len(raw)), l.Bytes)]
	}
	n := fittingStart(raw, l.Bytes)
	if whole := bytes.LastIndexByte(raw[:n], '\n') + 1; costsLittle(n-whole, n) {
		n = whole
	}
	return raw[:n]
}

// suffix is the end of raw that is kept within l.
func (l Limits) suffix(raw []byte) []byte {
	raw = lastLines(raw, l.Lines)
	if l.Binary {
		return raw[max(0, int64(len(raw))-l.Bytes):]
	}
	from := fittingEnd(raw, l.Bytes)
	if from > 0 && raw[from-1] != '\n' {
		if part := bytes.IndexByte(raw[from:], '\n') + 1; costsLittle(part, len(raw)-from) {
			from += part
		}
	}
	return raw[from:]
}

// costsLittle says whether to give up part of a line, out of size bytes, for a
// cut between lines.
func costsLittle(part, size int) bool {
	const ordinaryLine = 256
	return part <= max(size/8, min(size/2, ordinaryLine))
}

func endsMidLine(p []byte) bool {
	return len(p) > 0 && p[len(p)-1] != '\n'
}

func firstLines(p []byte, count int64) []byte {
	if count >= int64(len(p)) {
		return p
	}
	n := 0
	for ; count > 0; count-- {
		i := bytes.IndexByte(p[n:], '\n')
		if i < 0 {
			return p
		}
		n += i + 1
	}
	return p[:n]
}

func lastLines(p []byte, count int64) []byte {
	if count >= int64(len(p)) {
		return p
	}
	from := len(p)
	for ; count > 0 && from > 0; count-- {
		from = bytes.LastIndexByte(p[:from-1], '\n') + 1
	}
	return p[from:]
}
