package output

import (
	"bytes"
	"slices"
	"sort"

	"github.com/pinfold-dev/pinfold/internal/buffers"
)

// segmentSize is the most that small writes are joined into.
const segmentSize = 64 << 10

// Lane is the part of a log that holds one stream in one form. An offset counts
// the bytes of the lane before it.
type Lane struct {
	log      *Log
	fd       int
	counted  bool
	segments []segment
	end      int64
	ended    bool
	// places are those of the readers that follow it.
	places []*place

	// unfinished is the line that cleaning holds back, since it may yet be
	// overwritten. shown is that line as it was when a reader let it in early.
	unfinished, shown []byte
}

// segment is whole writes that no other stream came between, so it never starts
// or ends within a character.
type segment struct {
	offset, cursor, order int64
	data                  []byte
	// shared says that a sealed reader has it too, so its memory isn't used again.
	shared bool
}

func (s *segment) end() int64 { return s.offset + int64(len(s.data)) }

// NewLane adds a lane. One each of stdout and stderr is counted by cursors.
func (l *Log) NewLane(fd int, counted bool) *Lane {
	lane := &Lane{log: l, fd: fd, counted: counted}
	if counted {
		l.counted[fd] = lane
	}
	return lane
}

// Append adds a copy of data, and never waits.
func (n *Lane) Append(data []byte) { n.log.update(func() { n.append(data) }) }

// AppendCleaned is Append for a stream that also has an unfinished line.
func (n *Lane) AppendCleaned(settled, unfinished []byte) {
	n.log.update(func() {
		if len(settled) > 0 {
			n.append(n.beyondShown(settled))
			n.shown = nil
		}
		n.unfinished = unfinished
	})
}

// End says that the stream has ended.
func (n *Lane) End() { n.log.update(func() { n.ended = true }) }

func (n *Lane) append(data []byte) {
	if len(data) == 0 {
		return
	}
	l := n.log
	var last []byte
	if l.lastFD == n.fd && len(n.segments) > 0 {
		// Its cursors must lead up to these bytes, since lastFD may have come from the stream's other lane.
		if s := &n.segments[len(n.segments)-1]; !n.counted || s.cursor+int64(len(s.data)) == l.total {
			last = s.data
		}
	}
	if len(data) > cap(last)-len(last) {
		l.order++
		room := buffers.Get(max(len(data), min(2*len(last), segmentSize)))
		n.segments = append(n.segments, segment{offset: n.end, cursor: l.total, order: l.order, data: room})
	}
	s := &n.segments[len(n.segments)-1]
	s.data, l.lastFD = append(s.data, data...), n.fd
	n.end += int64(len(data))
	for _, p := range n.places {
		p.noteAppend(data)
	}
	if !n.counted {
		n.trim()
		return
	}
	if l.total += int64(len(data)); l.total-l.told > Window {
		l.keepHead()
	}
	for _, lane := range l.counted {
		lane.trim()
	}
}

// trim drops what nobody can ask for any more. It accepts nil.
func (n *Lane) trim() {
	for n != nil && len(n.segments) > 0 {
		s := &n.segments[0]
		if n.counted && s.cursor+int64(len(s.data)) > n.log.oldest() ||
			slices.ContainsFunc(n.places, func(p *place) bool { return p.keptFrom() < s.end() }) {
			return
		}
		if !s.shared {
			buffers.Put(s.data) // every reader copies under the lock
		}
		*s, n.segments = segment{}, n.segments[1:]
	}
}

// fromCursor gives the segments that end after cursor. It accepts nil.
func (n *Lane) fromCursor(cursor int64) []segment {
	if n == nil {
		return nil
	}
	return n.segments[sort.Search(len(n.segments), func(i int) bool {
		return n.segments[i].cursor+int64(len(n.segments[i].data)) > cursor
	}):]
}

// fromOffset gives the segments that end after offset.
func (n *Lane) fromOffset(offset int64) []segment {
	return n.segments[sort.Search(len(n.segments), func(i int) bool { return n.segments[i].end() > offset }):]
}

func (n *Lane) appendRange(to []byte, from, until int64) []byte {
	for _, s := range n.fromOffset(from) {
		if s.offset >= until {
			break
		}
		to = append(to, s.data[max(0, from-s.offset):min(s.end(), until)-s.offset]...)
	}
	return to
}

// beyondShown is what to add for the lane to end with text, which starts where
// the unfinished line does. What the log has can't be overwritten, so both are kept.
func (n *Lane) beyondShown(text []byte) []byte {
	if rest, ok := bytes.CutPrefix(text, n.shown); ok {
		return rest
	}
	// A line that was edited loses its last spaces as it ends.
	if rest, ok := bytes.CutPrefix(text, bytes.TrimRight(n.shown, " ")); ok && (len(rest) == 0 || rest[0] == '\n') {
		return rest
	}
	return append([]byte{'\n'}, text...)
}

// unshown is what showUnfinished would add.
func (n *Lane) unshown() []byte {
	if n == nil || len(n.unfinished) == 0 {
		return nil
	}
	return n.beyondShown(n.unfinished)
}

// showUnfinished lets the unfinished line in, since it may be a prompt. It accepts nil.
func (n *Lane) showUnfinished() {
	if news := n.unshown(); len(news) > 0 {
		n.append(news)
		n.shown = n.unfinished
		n.log.changed.Broadcast()
	}
}
