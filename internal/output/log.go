// Package output holds what a job writes: one log, and the readers of it.
package output

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/pinfold-dev/pinfold/internal/buffers"
)

const (
	// Window is how much of a job's latest output a cursor can reach.
	Window = 1 << 20
	// headSize is how much of a flood's start is kept for News.
	headSize = 64 << 10
)

// Log is a job's output. A cursor counts the bytes of stdout and stderr before
// it, in the order of their arrival. Bytes stay while they are in the Window, or
// a Reader has yet to take them. It is safe for concurrent use, and its lock is
// held only to copy.
type Log struct {
	// Binary says that the counted lanes hold bytes, and not text.
	Binary bool
	// OnHold is told when a lane begins and ceases to wait for a reader.
	OnHold func(held bool)

	mu      sync.Mutex
	changed sync.Cond
	// counted is the lanes of stdout and stderr, by descriptor.
	counted [3]*Lane
	// total is the cursor of the end, and floor the first one that was recorded.
	total, floor int64
	// order numbers the segments, and lastFD wrote the latest.
	order  int64
	lastFD int

	// told is where News goes on. head has what followed headFrom, once that has left the Window.
	told, headFrom int64
	head           []byte

	wanted, unpaced, ended bool
}

// NewLog returns an empty log. One that isn't wanted records only its start, until Want.
func NewLog(binary, wanted bool) *Log {
	l := &Log{Binary: binary, wanted: wanted, headFrom: -1}
	l.changed.L = &l.mu
	return l
}

// Want says that someone can read the log from now on.
func (l *Log) Want() { l.update(func() { l.wanted = true }) }

// Skip counts size bytes without recording them, if nobody can read them. That
// spares a flood from `run` a copy, and the decoding of what will be cut.
func (l *Log) Skip(size int) (skipped bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.wanted || l.total+int64(size) <= headSize {
		return false
	}
	l.keepHead()
	l.total += int64(size)
	l.floor, l.lastFD = l.total, 0
	return true
}

// Pace says whether readers may hold the job back, as they do at first.
func (l *Log) Pace(paced bool) { l.update(func() { l.unpaced = !paced }) }

// End says that no more will come.
func (l *Log) End() { l.update(func() { l.ended = true }) }

func (l *Log) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	l.changed.Broadcast()
}

// await returns once ready says so, even if ctx has ended. mu is held.
func (l *Log) await(ctx context.Context, ready func() bool) error {
	for watching := false; !ready(); l.changed.Wait() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if !watching {
			watching = true
			// Under the lock, so that the wake-up can't fall before the Wait.
			defer context.AfterFunc(ctx, func() { l.update(func() {}) })()
		}
	}
	return nil
}

// Reading is what Read found.
type Reading struct {
	// Data is stdout and stderr in the order of their arrival: text in whole
	// characters, unless Binary.
	Data   []byte
	Binary bool
	// Cursor is where the next Read goes on.
	Cursor int64
	// Gap counts the bytes before Data that the log no longer had.
	Gap int64
	// Done says that the job is gone, and no more will come.
	Done bool
}

// ArgumentError is a cursor or a piece's number that names no place in the log.
type ArgumentError struct{ Name, Problem string }

func (e *ArgumentError) Error() string { return e.Name + " " + e.Problem }

// Read returns the output since cursor, with an unfinished prompt, and never waits.
func (l *Log) Read(cursor int64) (Reading, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.read(cursor)
}

func (l *Log) read(cursor int64) (Reading, error) {
	if err := l.check(cursor); err != nil {
		return Reading{}, err
	}
	for _, lane := range l.counted {
		lane.showUnfinished()
	}
	from := max(cursor, l.oldest())
	data := l.copyOut(from, l.total)
	for !l.Binary && len(data) > 0 && !utf8.RuneStart(data[0]) {
		from, data = from+1, data[1:]
	}
	return Reading{Data: data, Binary: l.Binary, Cursor: l.total, Gap: from - cursor, Done: l.ended}, nil
}

// Total is the cursor of the end.
func (l *Log) Total() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.total
}

// Told is the cursor at which News goes on.
func (l *Log) Told() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.told
}

// News is output that hasn't been told yet. Of a flood it has the Head, and then lacks Gap bytes.
type News struct {
	Head, Tail  []byte
	Gap, Cursor int64
}

// Excerpt is for a text that will be cut to about maxBytes.
func (n News) Excerpt(maxBytes int64) Excerpt {
	if n.Gap > 0 {
		return excerptOfEnds(n.Head, n.Gap, n.Tail)
	}
	return NewExcerpt(n.Tail, 0, maxBytes)
}

// News gives what has come since the last News, or since the cursor given.
func (l *Log) News(since *int64) (News, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	from := *cmp.Or(since, &l.told)
	found, err := l.read(from)
	if err != nil {
		return News{}, err
	}
	held := 0
	if !found.Done {
		held = unfinishedEscape(found.Data)
	}
	news := News{Tail: found.Data[:len(found.Data)-held], Gap: found.Gap, Cursor: found.Cursor - int64(held)}
	if from == l.headFrom {
		news.Head = slices.Clip(l.head[:min(int64(len(l.head)), found.Gap)])
	}
	if news.Gap -= int64(len(news.Head)); news.Gap == 0 && len(news.Head) > 0 {
		news.Head, news.Tail = nil, append(news.Head, news.Tail...)
	}
	l.told = news.Cursor
	return news, nil
}

// AwaitNews returns when there is some, or ctx has ended.
func (l *Log) AwaitNews(ctx context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.await(ctx, func() bool { return l.total > l.told })
}

func (l *Log) oldest() int64 { return max(l.floor, l.total-Window) }

func (l *Log) check(cursor int64) error {
	if cursor < 0 || cursor > l.total {
		return &ArgumentError{"cursor", fmt.Sprintf("%d is outside the %d bytes of output so far", cursor, l.total)}
	}
	return nil
}

// keepHead comes before what follows told leaves the Window.
func (l *Log) keepHead() {
	if l.headFrom != l.told && l.told >= l.floor {
		l.headFrom, l.head = l.told, l.copyOut(l.told, min(l.total, l.told+headSize))
	}
}

// copyOut takes cursors whose bytes the lanes still have.
func (l *Log) copyOut(from, to int64) []byte {
	data := buffers.ForReply(int(to - from))[:to-from]
	for _, lane := range l.counted {
		for _, s := range lane.fromCursor(from) {
			if s.cursor < to {
				skipped := max(0, from-s.cursor)
				copy(data[s.cursor+skipped-from:], s.data[skipped:])
			}
		}
	}
	return data
}
