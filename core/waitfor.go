package core

import (
	"bytes"
	"context"
	"regexp"
	"slices"
)

// How much earlier output a pattern is tried against again when more arrives.
const (
	patternContext = 4 << 10
	patternLine    = 64 << 10
)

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
		find: func(window []byte) []int {
			if at := bytes.Index(window, wanted); at >= 0 {
				return []int{at, at + len(wanted)}
			}
			return nil
		},
		keepFrom: func(window []byte) int { return max(0, len(window)-len(wanted)+1) },
	})
}

// WaitForPattern is WaitFor with a regular expression. A match can span 4 KiB
// of lines, or one line of 64 KiB, and is tried on an unfinished line too.
func (j *Job) WaitForPattern(ctx context.Context, pattern *regexp.Regexp, cursor int64) (Match, error) {
	return j.search(ctx, cursor, &search{
		find: pattern.FindSubmatchIndex,
		keepFrom: func(window []byte) int {
			// From the start of a line, so that ^ can't match in the middle of one.
			line := bytes.LastIndexByte(window[:max(0, len(window)-patternContext)], '\n') + 1
			return max(line, len(window)-patternLine)
		},
	})
}

func (j *Job) search(ctx context.Context, cursor int64, s *search) (Match, error) {
	r := j.ring
	if r == nil {
		return Match{}, errNoRing
	}
	s.found = make(chan struct{})
	// One hold of the lock, so that no output falls between the past and the future.
	r.mu.Lock()
	past, err := r.read(cursor)
	if err == nil && !s.catchUp(r, past) {
		r.searches = append(r.searches, s)
	}
	r.mu.Unlock()
	if err != nil {
		return Match{}, err
	}

	select {
	case <-s.found:
	case <-j.done:
		err = ErrEnded
	case <-ctx.Done():
		err = ctx.Err()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if happened(s.found) {
		return s.match, nil
	}
	r.searches = slices.DeleteFunc(r.searches, func(other *search) bool { return other == s })
	return Match{}, err
}

// search looks for a match in output that comes in pieces. It takes each stream
// on its own, since one may write in the middle of the other's line.
type search struct {
	// find returns the bounds of the match and its groups, or nil.
	find func(window []byte) []int
	// keepFrom says where a match that later output completes could begin.
	keepFrom func(window []byte) int

	windows [3][]byte // by descriptor
	match   Match
	found   chan struct{}
}

// catchUp searches the past, and says whether the search is over.
func (s *search) catchUp(r *ring, past Reading) bool {
	var first *Match
	for fd := 1; fd <= 2; fd++ {
		for _, part := range r.written(fd, past) {
			s.windows[fd] = append(s.windows[fd], part...)
		}
		match, end := s.try(fd)
		if match == nil {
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
	return s.settle(first)
}

// feed searches new output, which begins at cursor, and says whether the search is over.
func (s *search) feed(fd int, data []byte, cursor int64) bool {
	earlier := len(s.windows[fd])
	s.windows[fd] = append(s.windows[fd], data...)
	match, end := s.try(fd)
	if match != nil {
		match.Cursor = cursor + int64(max(0, end-earlier))
	}
	return s.settle(match)
}

// try returns the match in a stream's window and its end there, or else drops
// what can be no part of a later one.
func (s *search) try(fd int) (match *Match, end int) {
	window := s.windows[fd]
	bounds := s.find(window)
	if bounds == nil {
		s.windows[fd] = window[:copy(window, window[s.keepFrom(window):])]
		return nil, 0
	}
	match = &Match{Text: string(window[bounds[0]:bounds[1]])}
	for group := range slices.Chunk(bounds[2:], 2) {
		var text *string
		if group[0] >= 0 {
			text = new(string(window[group[0]:group[1]]))
		}
		match.Groups = append(match.Groups, text)
	}
	return match, bounds[1]
}

func (s *search) settle(match *Match) bool {
	if match != nil {
		s.match = *match
		close(s.found)
	}
	return match != nil
}
