// Package capture keeps a bounded part of a stream of output.
package capture

import (
	"bytes"
	"runtime"
	"unicode/utf8"

	"github.com/pinfold-dev/pinfold/internal/buffers"
	"github.com/pinfold-dev/pinfold/internal/output/text"
)

// Keep is the part of too much output that is returned.
type Keep int

// The parts.
const (
	HeadTail Keep = iota
	Head
	Tail
)

// Limits bounds the returned text, with its marker and replacement characters.
type Limits struct {
	// Bytes and Lines are math.MaxInt64 for no limit. Zero captures nothing.
	Bytes, Lines int64
	Keep         Keep
	// Binary returns the bytes as they are: no decoding and no marker.
	Binary bool
	// Valid promises that the stream is valid UTF-8, which spares checking it.
	Valid bool
}

const (
	minBlock = 32
	maxBlock = 64 << 10
	// lookaround is how far beyond a cut the character that it hits can reach.
	lookaround = utf8.UTFMax - 1
)

var newline = []byte{'\n'}

// Buffer holds the raw start and end of a stream, and decodes only what is
// returned. It is for one goroutine at a time.
type Buffer struct {
	limits   Limits
	total    int64
	newlines int64
	openLine bool

	// Full blocks go to head until it has all that a cut can want, and then
	// pass through tail. The last bytes written are in filling.
	head, tail blocks
	filling    block
	// dropped says that there is a gap after head.
	dropped bool

	decoded meter
}

// New returns an empty Buffer, which holds no memory until it is written to.
func New(limits Limits) *Buffer {
	return &Buffer{limits: limits}
}

// Write adds p to the stream, and doesn't retain it.
func (b *Buffer) Write(p []byte) {
	if len(p) == 0 {
		return
	}
	b.total += int64(len(p))
	b.openLine = p[len(p)-1] != '\n'
	for len(p) > 0 {
		if len(b.filling.data) == cap(b.filling.data) && !b.nextBlock() {
			b.newlines += int64(bytes.Count(p, newline))
			return
		}
		n := min(len(p), cap(b.filling.data)-len(b.filling.data))
		count := int64(bytes.Count(p[:n], newline))
		b.filling.data = append(b.filling.data, p[:n]...)
		b.filling.newlines += count
		b.newlines += count
		p = p[n:]
	}
}

// nextBlock puts the full block away and finds an empty one. It reports false
// if nothing more of the stream can be returned.
func (b *Buffer) nextBlock() bool {
	if full := b.filling; full.data != nil {
		b.filling = block{}
		if b.headWantsMore() {
			b.head.push(full)
		} else {
			b.tail.push(full)
		}
	}
	if b.limits.Bytes <= 0 || b.limits.Lines <= 0 || b.limits.Keep == Head && !b.headWantsMore() {
		b.dropped = true
		return false
	}
	for len(b.tail.list) > 1 {
		oldest := b.tail.list[0]
		if !b.limits.metBy(b.tail.size-int64(len(oldest.data)), b.tail.newlines-oldest.newlines) {
			break
		}
		b.tail.pop()
		b.dropped = true
		if cap(oldest.data) == maxBlock {
			b.filling.data = oldest.data[:0]
		}
	}
	if b.filling.data == nil {
		b.filling = newBlock(max(b.total, minBlock))
	}
	return true
}

func (b *Buffer) headWantsMore() bool {
	share := b.limits
	switch share.Keep {
	case Tail:
		return false
	case HeadTail:
		share.Bytes /= 2
		share.Lines /= 2
	}
	return !share.metBy(b.head.size, b.head.newlines)
}

// metBy reports whether raw output of this size holds all that a cut within l
// can keep, and the neighbouring bytes that decide where it falls.
func (l Limits) metBy(size, newlines int64) bool {
	return size-lookaround > l.Bytes || newlines > l.Lines
}

// Lines is the number of lines written. An unterminated last line counts.
func (b *Buffer) Lines() int64 {
	if b.openLine {
		return b.newlines + 1
	}
	return b.newlines
}

// Overflowed reports whether Finish is sure to truncate, whatever follows.
func (b *Buffer) Overflowed() bool {
	if b.total > b.limits.Bytes || b.Lines() > b.limits.Lines {
		return true
	}
	if b.limits.Binary || b.limits.Valid || b.total <= b.limits.Bytes/text.ReplacementSize {
		return false
	}
	b.measure()
	return b.decoded.atLeast() > b.limits.Bytes
}

// measure shows the meter the bytes that it hasn't seen. Nothing has been dropped yet.
func (b *Buffer) measure() {
	for ; b.decoded.block < len(b.head.list)+len(b.tail.list); b.decoded.block++ {
		list, i := b.head.list, b.decoded.block
		if i >= len(list) {
			list, i = b.tail.list, i-len(list)
		}
		b.decoded.add(list[i].data[b.decoded.offset:])
		b.decoded.offset = 0
	}
	b.decoded.add(b.filling.data[b.decoded.offset:])
	b.decoded.offset = len(b.filling.data)
}

// Finish returns the text, which the caller owns, and frees the rest. It is
// called once. Unless the limits say Binary, the text is valid UTF-8.
func (b *Buffer) Finish() (kept []byte, truncated bool) {
	defer b.free()
	if b.total <= b.limits.Bytes && b.Lines() <= b.limits.Lines {
		if kept = b.join(!b.limits.Binary && !b.limits.Valid); int64(len(kept)) <= b.limits.Bytes {
			return kept, false
		}
		buffers.Put(kept)
	}

	raw := b.join(false)
	defer buffers.Put(raw)
	start, end := raw, raw
	if b.dropped {
		start, end = start[:b.head.size], end[b.head.size:]
	}
	return b.limits.cut(start, end, b.total), true
}

// join copies all that is held.
func (b *Buffer) join(repair bool) []byte {
	all := buffers.ForReply(int(b.head.size+b.tail.size) + len(b.filling.data))
	var decoder text.Stream
	copied := 0
	for held := range b.held {
		if repair {
			held.data = decoder.Convert(held.data)
		}
		all = buffers.Append(all, held.data)
		// A copy can't be preempted, so a collection would spin on a long run
		// of them, and hold up the other jobs.
		if copied++; copied%64 == 0 {
			runtime.Gosched()
		}
	}
	return buffers.Append(all, decoder.Flush())
}

// held yields the blocks in order.
func (b *Buffer) held(yield func(block) bool) {
	for _, list := range [][]block{b.head.list, b.tail.list, {b.filling}} {
		for _, held := range list {
			if !yield(held) {
				return
			}
		}
	}
}

func (b *Buffer) free() {
	for used := range b.held {
		buffers.Put(used.data)
	}
	b.head, b.tail, b.filling = blocks{}, blocks{}, block{}
}
