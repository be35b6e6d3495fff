package core

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/pinfold-dev/pinfold/platform"
)

const (
	// liveBacklog is how far a stream may get ahead of its reader.
	liveBacklog = 512 << 10
	// stopBacklog takes its place in a job that is being stopped, once the reader
	// has taken nothing for a while. That reader may be waiting for the
	// stop, and a command that prints as it shuts down would sit out its grace.
	stopBacklog = 16 << 20
	// longestLiveLine bounds what LiveLines holds back.
	longestLiveLine = 1 << 20
)

// Next returns the oldest live output of the descriptors given, or of all that
// are live. It returns io.EOF when those have ended and all has been read.
// Output that has arrived is returned even if ctx has ended.
func (j *Job) Next(ctx context.Context, fds ...int) (Chunk, error) {
	if j.live == nil {
		return Chunk{}, badOption("live", "output must be asked for when the job is started")
	}
	for _, fd := range fds {
		if j.live.streams[fd] == nil {
			return Chunk{}, badOption("live", "output of descriptor %d was not asked for when the job was started", fd)
		}
	}
	return j.live.next(ctx, fds)
}

// Chunks ranges over Next. Leaving the loop early discards nothing.
func (j *Job) Chunks(ctx context.Context, fds ...int) iter.Seq2[Chunk, error] {
	return func(yield func(Chunk, error) bool) {
		for {
			chunk, err := j.Next(ctx, fds...)
			if errors.Is(err, io.EOF) || !yield(chunk, err) || err != nil {
				return
			}
		}
	}
}

// Discard ends the live output of the descriptors given, or of all, so that it
// no longer holds the job back. It is still captured for the result.
func (j *Job) Discard(fds ...int) {
	q := j.live
	if q == nil {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for fd, s := range q.streams {
		s.ended = s.ended || among(fds, fd)
	}
	q.chunks = slices.DeleteFunc(q.chunks, func(c Chunk) bool { return among(fds, c.FD) })
	q.changed.Broadcast()
}

func among(fds []int, fd int) bool { return len(fds) == 0 || slices.Contains(fds, fd) }

// liveQueue holds a job's live output, in the order of its arrival.
type liveQueue struct {
	format  LiveFormat
	idle    *idleClock
	streams map[int]*liveStream

	mu      sync.Mutex
	changed sync.Cond
	chunks  []Chunk
	// backlog is how much each stream may have queued, and taken counts the chunks read.
	backlog, taken int
	stopping       sync.Once
}

// liveStream is one pipe's way into the queue.
type liveStream struct {
	queue *liveQueue
	fd    int
	// unfinished is the line that LiveLines holds back. Only the writer uses it.
	unfinished []byte
	queued     int
	ended      bool
}

func newLiveQueue(spec *Spec, modes []platform.Mode, idle *idleClock) *liveQueue {
	q := &liveQueue{format: spec.LiveFormat, idle: idle, streams: map[int]*liveStream{}, backlog: liveBacklog}
	q.changed.L = &q.mu
	for fd, mode := range modes {
		isPipe := mode == platform.OutputPipe
		if spec.LiveAll && (isPipe || fd == 1 || fd == 2) || slices.Contains(spec.Live, fd) {
			q.streams[fd] = &liveStream{queue: q, fd: fd, ended: !isPipe}
		}
	}
	return q
}

// stream is nil for a descriptor, or a job, without live output.
func (q *liveQueue) stream(fd int) *liveStream {
	if q == nil {
		return nil
	}
	return q.streams[fd]
}

func (q *liveQueue) stopHoldingBack() {
	if q != nil {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.backlog = math.MaxInt
		q.changed.Broadcast()
	}
}

// noteStop says that the job is being stopped.
func (q *liveQueue) noteStop(grace time.Duration) {
	if q != nil {
		// Long enough that a slow reader isn't given more to catch up on, and short enough to leave some grace.
		patience := min(max(grace/4, 50*time.Millisecond), 500*time.Millisecond)
		q.stopping.Do(func() { q.widenIfStalled(patience, -1) })
	}
}

// widenIfStalled looks again later if the reader has gone on since takenBefore.
func (q *liveQueue) widenIfStalled(patience time.Duration, takenBefore int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.backlog != liveBacklog {
		return
	}
	if taken := q.taken; taken != takenBefore {
		time.AfterFunc(patience, func() { q.widenIfStalled(patience, taken) })
		return
	}
	q.backlog = stopBacklog
	q.changed.Broadcast()
}

func (q *liveQueue) next(ctx context.Context, fds []int) (Chunk, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for watching := false; ; q.changed.Wait() {
		if at := slices.IndexFunc(q.chunks, func(c Chunk) bool { return among(fds, c.FD) }); at >= 0 {
			return q.take(at), nil
		}
		if q.allEnded(fds) {
			return Chunk{}, io.EOF
		}
		if err := ctx.Err(); err != nil {
			return Chunk{}, err
		}
		if !watching {
			watching = true
			// Under the lock, so that the wake-up can't fall before the Wait.
			defer context.AfterFunc(ctx, func() {
				q.mu.Lock()
				defer q.mu.Unlock()
				q.changed.Broadcast()
			})()
		}
	}
}

func (q *liveQueue) take(at int) Chunk {
	chunk := q.chunks[at]
	copy(q.chunks[1:], q.chunks[:at])
	q.chunks[0], q.chunks = Chunk{}, q.chunks[1:]
	q.streams[chunk.FD].queued -= len(chunk.Data)
	q.taken++
	q.changed.Broadcast()
	return chunk
}

func (q *liveQueue) allEnded(fds []int) bool {
	for fd, s := range q.streams {
		if !s.ended && among(fds, fd) {
			return false
		}
	}
	return true
}

// push queues a copy of data, and waits while the reader is too far behind.
func (s *liveStream) push(data []byte) {
	if s.queue.format != LiveLines {
		s.enqueue(nil, data)
		return
	}
	if whole := bytes.LastIndexByte(data, '\n') + 1; whole > 0 {
		s.enqueue(s.unfinished, data[:whole])
		s.unfinished, data = s.unfinished[:0], data[whole:]
	}
	if s.unfinished = append(s.unfinished, data...); len(s.unfinished) > longestLiveLine {
		s.enqueue(s.unfinished, nil)
		s.unfinished = s.unfinished[:0]
	}
}

func (s *liveStream) enqueue(first, second []byte) {
	q, size := s.queue, len(first)+len(second)
	q.mu.Lock()
	defer q.mu.Unlock()
	if size == 0 || s.ended {
		return
	}
	// Writes are joined, so that a reader that is behind catches up in few steps.
	if last := len(q.chunks) - 1; last < 0 || q.chunks[last].FD != s.fd || len(q.chunks[last].Data)+size > fullChunk {
		q.chunks = append(q.chunks, Chunk{FD: s.fd, Binary: q.format == LiveBytes})
	}
	q.chunks[len(q.chunks)-1].add(first, second)
	s.queued += size
	q.changed.Broadcast()

	if s.mustWait() {
		q.idle.hold()
		defer q.idle.resume()
		for s.mustWait() {
			q.changed.Wait()
		}
	}
}

func (s *liveStream) mustWait() bool {
	return s.queued >= s.queue.backlog && !s.ended
}

func (s *liveStream) end() {
	s.enqueue(s.unfinished, nil)
	s.unfinished = nil
	s.queue.mu.Lock()
	defer s.queue.mu.Unlock()
	s.ended = true
	s.queue.changed.Broadcast()
}
