package output

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/pinfold-dev/pinfold/internal/buffers"
)

// longestLine bounds what a Reader of lines holds back.
const longestLine = 1 << 20

// Chunk is a piece of live output. The reader owns Data.
type Chunk struct {
	// FD is 1 for stdout, 2 for stderr, or an extra pipe's descriptor.
	FD   int
	Data []byte
	// Binary says that Data is bytes as they were written, and not text.
	Binary bool

	// memory is Data as it was made, whatever the reader does to that field.
	memory []byte
}

// Recycle gives Data back for later output, which spares a fast stream most of
// its garbage. It is optional. Call it at most once, and use Data no more.
func (c Chunk) Recycle() { buffers.Put(c.memory) }

// Reader gets every byte of some lanes, and holds the job back to do so. Its
// methods take descriptors, of which none means all.
type Reader struct {
	// Binary is passed on in each Chunk. Lines makes each end with a newline.
	Binary, Lines bool

	log    *Log
	places []*place
	// pieces go by the lowest descriptor, so that few are kept whatever sets are named.
	pieces map[int]*piece
	backlog
}

// place is how far a reader has come in a lane.
type place struct {
	reader *Reader
	lane   *Lane
	// What lies between the offsets at and ready can be taken. All before handled
	// was taken by a call before the latest.
	handled, at, ready int64
	// piece can be asked for again, or is nil.
	piece *piece
	// dropped says that bytes are missing after the lane's end.
	dropped bool
	// heldSince is when the lane began to wait for the reader's next call.
	heldSince time.Time
	// left says that it has no reader for now.
	left bool
}

// piece is a numbered span of a lane. Its place is nil until it is taken, and after a Discard.
type piece struct {
	number   uint64
	taken    bool
	place    *place
	from, to int64
}

// NewReader follows lanes from their present ends.
func (l *Log) NewReader(lanes ...*Lane) *Reader {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := &Reader{log: l, backlog: backlog{usual: usualBacklog}}
	for _, lane := range lanes {
		r.follow(lane, lane.end)
	}
	return r
}

func (r *Reader) follow(lane *Lane, from int64) {
	p := &place{reader: r, lane: lane, handled: from, at: from, ready: lane.end}
	r.places, lane.places = append(r.places, p), append(lane.places, p)
}

// Follows says whether fd is one of its streams.
func (r *Reader) Follows(fd int) bool {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	return len(r.among([]int{fd})) > 0
}

func (r *Reader) among(fds []int) []*place {
	if len(fds) == 0 {
		return r.places
	}
	return slices.DeleteFunc(slices.Clone(r.places), func(p *place) bool { return !slices.Contains(fds, p.lane.fd) })
}

func (p *place) keptFrom() int64 {
	if p.piece != nil {
		return p.piece.from
	}
	return p.at
}

func (p *place) noteAppend(data []byte) {
	if !p.reader.Lines {
		p.ready = p.lane.end
		return
	}
	if newline := bytes.LastIndexByte(data, '\n'); newline >= 0 {
		p.ready = p.lane.end - int64(len(data)-newline-1)
	}
	if p.lane.end-p.ready > longestLine {
		p.ready = p.lane.end
	}
}

// Next returns the oldest output that it hasn't yet, even if ctx has ended. At
// the streams' end it returns io.EOF, or ErrOverflow if one was dropped.
//
// With a number, counted from 1, it returns that piece, again if need be, until
// the next is asked for. So a caller may lose a reply, or ask from two threads.
func (r *Reader) Next(ctx context.Context, fds []int, number uint64) (Chunk, error) {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	places := r.among(fds)
	for _, p := range places {
		p.handled, p.left, p.heldSince = p.at, false, time.Now()
	}
	r.log.changed.Broadcast()
	next := r.pieceFor(fds, number)
	var ended error
	err := r.log.await(ctx, func() bool {
		if next.number == number && next.place == nil {
			ended = r.take(places, next)
		}
		return next.number != number || next.place != nil || ended != nil
	})
	switch {
	case err != nil:
		return Chunk{}, err
	case next.number != number:
		return Chunk{}, &ArgumentError{"piece", fmt.Sprintf("is %d, but the output is at piece %d", number, next.number)}
	case next.place == nil:
		return Chunk{}, ended
	}
	lane := next.place.lane
	data := lane.appendRange(buffers.ForReply(int(next.to-next.from)), next.from, next.to)
	lane.trim()
	return Chunk{FD: lane.fd, Data: data, Binary: r.Binary, memory: data}, nil
}

// pieceFor moves on to the piece with that number, if it is the next.
func (r *Reader) pieceFor(fds []int, number uint64) *piece {
	if number == 0 {
		return new(piece)
	}
	key := 0
	if len(fds) > 0 {
		key = slices.Min(fds)
	}
	if r.pieces == nil {
		r.pieces = map[int]*piece{}
	}
	if r.pieces[key] == nil {
		r.pieces[key] = &piece{number: 1}
	}
	latest := r.pieces[key]
	if latest.taken && number == latest.number+1 {
		if latest.place != nil {
			latest.place.piece = nil
		}
		*latest = piece{number: number}
	}
	return latest
}

// take gives next the oldest span that is ready, if there is one. It says if none ever will be.
func (r *Reader) take(places []*place, next *piece) (ended error) {
	ended = io.EOF
	var first *place
	firstOrder, otherOrder := int64(math.MaxInt64), int64(math.MaxInt64)
	for _, p := range places {
		if p.lane.ended {
			p.ready = p.lane.end
		} else {
			ended = nil
		}
		if p.at < p.ready {
			order := p.lane.fromOffset(p.at)[0].order
			if otherOrder = min(otherOrder, max(order, firstOrder)); order < firstOrder {
				first, firstOrder = p, order
			}
		}
	}
	if first == nil {
		if ended != nil && slices.ContainsFunc(places, func(p *place) bool { return p.dropped }) {
			return errDropped
		}
		return ended
	}
	next.taken, next.place, next.from, next.to = true, first, first.at, first.spanBefore(otherOrder)
	if first.piece != nil {
		first.piece.place = nil // another set of descriptors had this stream, and loses its hold
	}
	if first.at, first.piece = next.to, nil; next.number != 0 {
		first.piece = next
	}
	r.taken++
	r.log.changed.Broadcast()
	return nil
}

// spanBefore joins segments, so that a reader that is behind catches up in few steps.
func (p *place) spanBefore(order int64) (to int64) {
	to = p.at
	for i, s := range p.lane.fromOffset(p.at) {
		if i > 0 && (s.order > order || s.end()-p.at > usualBacklog) {
			break
		}
		to = s.end()
	}
	if !p.reader.Lines || to >= p.ready {
		return min(to, p.ready)
	}
	for _, s := range p.lane.fromOffset(to - 1) {
		skipped := max(0, to-1-s.offset)
		if newline := bytes.IndexByte(s.data[skipped:], '\n'); newline >= 0 {
			return s.offset + skipped + int64(newline) + 1
		}
		if s.end() >= p.ready || s.end()-to > longestLine {
			return s.end()
		}
	}
	return p.ready
}

// AwaitHandled returns when the reader has come back for more, after all that there is now.
func (r *Reader) AwaitHandled(ctx context.Context) error {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	for _, p := range r.places {
		target := p.ready
		if err := r.log.await(ctx, func() bool { return p.handled >= min(target, p.ready) }); err != nil {
			return err
		}
	}
	return nil
}

// Seal ends the streams for this reader, which keeps what it hasn't taken.
func (r *Reader) Seal() {
	r.log.update(func() {
		for _, p := range r.places {
			p.seal()
		}
	})
}

// Discard ends the streams for this reader, with what it hasn't taken.
func (r *Reader) Discard(fds ...int) {
	r.log.update(func() {
		for _, p := range r.among(fds) {
			if p.piece != nil {
				p.piece.place = nil
			}
			p.at, p.handled, p.piece, p.dropped = p.lane.end, p.lane.end, nil, false
			p.seal()
		}
	})
}

// seal moves the place to a lane of its own, so that the log's goes on without it.
func (p *place) seal() {
	lane := p.lane
	kept := lane.fromOffset(p.keptFrom())
	for i := range kept {
		kept[i].shared = true
	}
	p.lane = &Lane{log: lane.log, fd: lane.fd, segments: slices.Clone(kept), end: lane.end, ended: true, places: []*place{p}}
	p.ready = lane.end
	lane.places = slices.DeleteFunc(lane.places, func(other *place) bool { return other == p })
	lane.trim()
}
