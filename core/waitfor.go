package core

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/pinfold-dev/pinfold/internal/pattern"
)

// How much earlier output a pattern is tried against again when more arrives.
const (
	patternContext = 4 << 10
	patternLine    = 64 << 10
)

// queuedPieces is how far a search can fall behind before the output waits for it.
const queuedPieces = 16

// Match is what a wait for output found.
type Match struct {
	Text string
	// Groups holds a pattern's groups, with nil for one that took no part.
	Groups []*string
	// Cursor is just after the match, for Read or a next wait.
	Cursor int64
}

// WaitFor returns when stdout or stderr has text, at or after cursor. It sees
// what Read can still reach, and all that comes while it waits. It returns
// ErrEnded if the job ends first.
func (j *Job) WaitFor(ctx context.Context, text string, cursor int64) (Match, error) {
	if text == "" {
		return Match{}, badOption("text", "is empty")
	}
	wanted := []byte(text)
	return j.search(ctx, cursor, &search{
		find: func(window []byte) ([]int, error) {
			if at := bytes.Index(window, wanted); at >= 0 {
				return []int{at, at + len(wanted)}, nil
			}
			return nil, nil
		},
		keepFrom: func(window []byte) int { return max(0, len(window)-len(wanted)+1) },
	})
}

// WaitForPattern is WaitFor with a regular expression. A match can span 4 KiB
// of lines, or one line of 64 KiB, and is tried on an unfinished line too.
// It fails if one search of the output takes over 10 s.
func (j *Job) WaitForPattern(ctx context.Context, expression *regexp.Regexp, cursor int64) (Match, error) {
	match, err := j.search(ctx, cursor, &search{
		find: pattern.Finder(ctx, expression),
		keepFrom: func(window []byte) int {
			// From the start of a line, so that ^ can't match in the middle of one.
			line := bytes.LastIndexByte(window[:max(0, len(window)-patternContext)], '\n') + 1
			return max(line, len(window)-patternLine)
		},
	})
	if errors.Is(err, pattern.ErrSlow) {
		err = badOption("pattern", "%v", err)
	}
	return match, err
}

func (j *Job) search(ctx context.Context, cursor int64, s *search) (Match, error) {
	r := j.ring
	if r == nil {
		return Match{}, errNoRing
	}
	s.pieces, s.over = make(chan piece, queuedPieces), make(chan struct{})
	s.from, s.idle, s.reported = cursor, j.idle, j.reported
	// One hold of the lock, so that no output falls between the past and the future.
	r.mu.Lock()
	if err := r.checkCursor(cursor); err != nil {
		r.mu.Unlock()
		return Match{}, err
	}
	r.showIfSought(1, s)
	r.showIfSought(2, s)
	past := r.read(cursor)
	then := &ring{total: r.total, turns: r.turns} // a turn never changes once it is there
	r.searches = append(r.searches, s)
	r.mu.Unlock()
	defer func() {
		close(s.over) // first, since feed may hold the lock while it waits for this search
		r.mu.Lock()
		defer r.mu.Unlock()
		r.searches = slices.DeleteFunc(r.searches, func(other *search) bool { return other == s })
	}()

	match, err := s.catchUp(then, past)
	for match == nil && err == nil {
		match, err = s.next(ctx, j.done)
	}
	if err != nil {
		return Match{}, err
	}
	return *match, nil
}

// search looks for a match in output that comes in pieces. It takes each stream
// on its own, since one may write in the middle of the other's line. It matches
// on the goroutine that waits, outside the ring's lock.
type search struct {
	// find returns the bounds of the match and its groups, or nil. It keeps no state.
	find func(window []byte) ([]int, error)
	// keepFrom says where a match that later output completes could begin.
	keepFrom func(window []byte) int

	// from is the cursor at which it began.
	from    int64
	windows [3][]byte // by descriptor
	pieces  chan piece
	over    chan struct{}
	idle    *idleClock
	// last takes the pieces that come once the job is reported, and so must not wait.
	reported <-chan struct{}
	last     []piece
}

// piece is new output, which begins at cursor.
type piece struct {
	fd     int
	data   []byte
	cursor int64
}

// catchUp searches the past.
func (s *search) catchUp(r *ring, past Reading) (first *Match, _ error) {
	for fd := 1; fd <= 2; fd++ {
		for _, part := range r.written(fd, past) {
			s.windows[fd] = append(s.windows[fd], part...)
		}
		match, end, err := s.try(fd)
		if err != nil {
			return nil, err
		} else if match == nil {
			continue
		}
		match.Cursor = past.Cursor - int64(len(past.Data))
		for start, part := range r.written(fd, past) {
			if match.Cursor = start + int64(end); end <= len(part) {
				break
			}
			end -= len(part)
		}
		if first == nil || match.Cursor < first.Cursor {
			first = match
		}
	}
	return first, nil
}

// feed queues new output, and says whether the search is over.
func (s *search) feed(fd int, data []byte, cursor int64) bool {
	p := piece{fd, bytes.Clone(data), cursor}
	if s.last == nil {
		s.idle.hold()
		defer s.idle.resume()
		select {
		case s.pieces <- p:
			return false
		case <-s.over:
			return true
		case <-s.reported:
		}
	}
	s.last = append(s.last, p)
	return false
}

// next waits for a piece and searches it.
func (s *search) next(ctx context.Context, ended <-chan struct{}) (*Match, error) {
	var p piece
	if ctx.Err() != nil && !happened(ended) {
		return nil, ctx.Err()
	}
	select {
	case p = <-s.pieces:
	case <-ended:
	case <-ctx.Done():
	}
	if p.data == nil {
		// Race: all output is queued before the job ends, so none comes after this look.
		switch drained := happened(ended) && len(s.pieces) == 0; {
		case drained && len(s.last) == 0:
			return nil, ErrEnded
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case drained:
			p, s.last = s.last[0], s.last[1:]
		default:
			p = <-s.pieces
		}
	}
	earlier := len(s.windows[p.fd])
	s.windows[p.fd] = append(s.windows[p.fd], p.data...)
	match, end, err := s.try(p.fd)
	if match != nil {
		match.Cursor = p.cursor + int64(max(0, end-earlier))
	}
	return match, err
}

// try returns the match in a stream's window and its end there, or else drops
// what can be no part of a later one.
func (s *search) try(fd int) (match *Match, end int, err error) {
	window := s.windows[fd]
	bounds, err := s.find(window)
	if bounds == nil {
		s.windows[fd] = window[:copy(window, window[s.keepFrom(window):])]
		return nil, 0, err
	}
	match = &Match{Text: string(window[bounds[0]:bounds[1]])}
	for group := range slices.Chunk(bounds[2:], 2) {
		var text *string
		if group[0] >= 0 {
			text = new(match.Text[group[0]-bounds[0] : group[1]-bounds[0]])
		}
		match.Groups = append(match.Groups, text)
	}
	return match, bounds[1], nil
}
