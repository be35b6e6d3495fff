package output

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/pinfold-dev/pinfold/internal/pattern"
)

const (
	// How much earlier output a pattern is tried against again when more arrives.
	patternContext = 4 << 10
	patternLine    = 64 << 10
	// searchBacklog is how far a search can fall behind before the job waits for it.
	searchBacklog = 4 * Window
	// promptReach is how much is searched with an unfinished line, which changes often.
	promptReach = 1 << 10
)

// ErrEnded is the error of a search whose output ends without a match.
var ErrEnded = errors.New("the job's output ended without a match")

// Match is what a wait for output found.
type Match struct {
	Text string
	// Groups holds a pattern's groups, with nil for one that took no part.
	Groups []*string
	// Cursor is just after the match, for Read or a next wait.
	Cursor int64
}

// Query is what a search looks for.
type Query struct {
	// find returns the bounds of the match and its groups, or nil. It keeps no state.
	find func(window []byte) ([]int, error)
	// keepFrom says where a match that later output completes could begin.
	keepFrom func(window []byte) int
}

// Text looks for exactly that.
func Text(text string) Query {
	wanted := []byte(text)
	return Query{
		find: func(window []byte) ([]int, error) {
			if at := bytes.Index(window, wanted); at >= 0 {
				return []int{at, at + len(wanted)}, nil
			}
			return nil, nil
		},
		keepFrom: func(window []byte) int { return max(0, len(window)-len(wanted)+1) },
	}
}

// Pattern looks for an expression, and gives up soon after ctx ends.
func Pattern(ctx context.Context, expression *regexp.Regexp) Query {
	return Query{
		find: pattern.Finder(ctx, expression),
		keepFrom: func(window []byte) int {
			// From the start of a line, so that ^ can't match in the middle of one.
			line := bytes.LastIndexByte(window[:max(0, len(window)-patternContext)], '\n') + 1
			return max(line, len(window)-patternLine)
		},
	}
}

// trail is a search's way through one stream. Each is taken on its own, since
// one may write in the middle of the other's line.
type trail struct {
	*place
	// window is what a match could still start in, and then the spans that are new.
	window []byte
	spans  []span
	// unfinished is the lane's, as it was last seen.
	unfinished []byte
}

// span says that window[start:] begins at cursor.
type span struct {
	start  int
	cursor int64
}

// Search returns the first match at or after cursor. It sees the Window, even if
// ctx has ended, and all that comes while it waits. It matches outside the lock.
func (l *Log) Search(ctx context.Context, query Query, cursor int64) (Match, error) {
	r, trails, err := l.beginSearch(cursor)
	if err != nil {
		return Match{}, err
	}
	defer r.Discard()
	for {
		var first *Match
		again := false
		l.advance(trails)
		for _, t := range trails {
			match, err := t.try(query)
			if err != nil {
				return Match{}, err
			} else if match != nil && (first == nil || match.Cursor < first.Cursor) {
				first = match
			}
		}
		if first != nil {
			return *first, nil
		}
		for _, t := range trails {
			again = t.showIfSought(query) || again
		}
		if err := l.awaitMore(ctx, trails); err != nil && !again {
			return Match{}, err
		}
	}
}

func (l *Log) beginSearch(cursor int64) (*Reader, []*trail, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.check(cursor); err != nil {
		return nil, nil, err
	}
	cursor = max(cursor, l.oldest())
	r := &Reader{log: l, backlog: backlog{usual: searchBacklog}}
	var trails []*trail
	for _, lane := range l.counted {
		if lane == nil {
			continue
		}
		from := lane.end
		if later := lane.fromCursor(cursor); len(later) > 0 {
			from = later[0].offset + max(0, cursor-later[0].cursor)
		}
		r.follow(lane, from)
		trails = append(trails, &trail{place: r.places[len(trails)]})
	}
	return r, trails, nil
}

// advance takes the next Window of output.
func (l *Log) advance(trails []*trail) {
	l.update(func() {
		until := l.total
		for _, t := range trails {
			if t.at < t.ready {
				s := t.lane.fromOffset(t.at)[0]
				until = min(until, s.cursor+t.at-s.offset+Window)
			}
		}
		for _, t := range trails {
			t.spans, t.unfinished = t.spans[:0], t.lane.unshown()
			for _, s := range t.lane.fromOffset(t.at) {
				if s.cursor >= until {
					break
				}
				t.spans = append(t.spans, span{len(t.window), s.cursor + t.at - s.offset})
				t.window, t.at = append(t.window, s.data[t.at-s.offset:]...), s.end()
			}
		}
	})
}

// awaitMore fails if ctx has ended, even with more to search, since a flood always has.
func (l *Log) awaitMore(ctx context.Context, trails []*trail) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	hasMore := func(t *trail) bool { return t.at < t.ready || !bytes.Equal(t.unfinished, t.lane.unshown()) }
	_ = l.await(ctx, func() bool { return l.ended || slices.ContainsFunc(trails, hasMore) })
	if l.ended && !slices.ContainsFunc(trails, hasMore) {
		return ErrEnded
	}
	return ctx.Err()
}

// try returns the match in the window, or else drops what can be no part of a later one.
func (t *trail) try(query Query) (*Match, error) {
	if len(t.spans) == 0 {
		return nil, nil
	}
	bounds, err := query.find(t.window)
	if bounds == nil {
		t.window = t.window[:copy(t.window, t.window[query.keepFrom(t.window):])]
		return nil, err
	}
	match := &Match{Text: string(t.window[bounds[0]:bounds[1]]), Cursor: t.spans[0].cursor}
	for _, s := range t.spans {
		if s.start < bounds[1] {
			match.Cursor = s.cursor + int64(bounds[1]-s.start)
		}
	}
	for group := range slices.Chunk(bounds[2:], 2) {
		var text *string
		if group[0] >= 0 {
			text = new(match.Text[group[0]-bounds[0] : group[1]-bounds[0]])
		}
		match.Groups = append(match.Groups, text)
	}
	return match, nil
}

// showIfSought lets the unfinished line into the log if it completes a match, as a prompt does.
func (t *trail) showIfSought(query Query) (shown bool) {
	if len(t.unfinished) == 0 {
		return false
	}
	latest := slices.Concat(t.window[max(0, len(t.window)-promptReach):], t.unfinished)
	if bounds, _ := query.find(latest[max(0, len(latest)-promptReach):]); bounds == nil { // it fails only on long texts
		return false
	}
	t.lane.log.update(func() {
		if shown = bytes.Equal(t.unfinished, t.lane.unshown()); shown {
			t.lane.showUnfinished()
		}
	})
	return shown
}
