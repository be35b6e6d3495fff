package core

import (
	"iter"
	"slices"
	"sync"
	"unicode/utf8"
)

const (
	// ringSize is how much of a job's latest output Read can reach.
	ringSize = 1 << 20
	ringPage = 64 << 10
)

// Reading is what Read found.
type Reading struct {
	// Data is stdout and stderr in the order of their arrival: text in whole
	// characters, unless Binary.
	Data   []byte
	Binary bool
	// Cursor is where the next Read goes on.
	Cursor int64
	// Gap counts the bytes before Data that the ring no longer had.
	Gap int64
	// Done says that the job has ended, and no more will come.
	Done bool
}

// Read returns the output since cursor, which is zero at first, and never
// waits. It reaches back 1 MiB.
func (j *Job) Read(cursor int64) (Reading, error) {
	if j.ring == nil {
		return Reading{}, errNoRing
	}
	j.ring.mu.Lock()
	defer j.ring.mu.Unlock()
	if err := j.ring.checkCursor(cursor); err != nil {
		return Reading{}, err
	}
	return j.ring.read(cursor), nil
}

var errNoRing = badOption("job", "was launched as a run, which keeps no output to read or wait for")

// ring holds the end of a job's output. A cursor counts all the bytes before it.
type ring struct {
	binary bool

	mu sync.Mutex
	// pages are made as they are needed. Joined, they have byte n at n % ringSize.
	pages [ringSize / ringPage][]byte
	total int64
	// turns says which stream wrote which bytes, oldest first.
	turns    []turn
	done     bool
	searches []*search
	// unfinished is by descriptor.
	unfinished [3]unfinishedLine
}

// turn is a run of bytes from one stream. It lasts until the next one starts.
type turn struct {
	start int64
	fd    int
}

func (r *ring) append(fd int, data []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.write(fd, data)
}

func (r *ring) write(fd int, data []byte) {
	if len(data) == 0 {
		return
	}
	r.searches = slices.DeleteFunc(r.searches, func(s *search) bool { return s.feed(fd, data, r.total) })
	if len(r.turns) == 0 || r.turns[len(r.turns)-1].fd != fd {
		r.turns = append(r.turns, turn{start: r.total, fd: fd})
	}
	for len(r.turns) > 1 && r.turns[1].start <= r.total-ringSize {
		r.turns = r.turns[1:]
	}
	for len(data) > 0 {
		page, offset := r.place(r.total)
		if *page == nil && r.total > 0 {
			*page = make([]byte, 0, ringPage) // only the first starts small
		}
		n := min(len(data), ringPage-offset)
		if offset == len(*page) {
			*page = append(*page, data[:n]...)
		} else {
			copy((*page)[offset:], data[:n])
		}
		r.total, data = r.total+int64(n), data[n:]
	}
}

func (r *ring) place(cursor int64) (page *[]byte, offset int) {
	return &r.pages[cursor%ringSize/ringPage], int(cursor % ringPage)
}

// written yields the parts of a reading that came from fd, each with its cursor.
func (r *ring) written(fd int, reading Reading) iter.Seq2[int64, []byte] {
	return func(yield func(int64, []byte) bool) {
		first := reading.Cursor - int64(len(reading.Data))
		for i, t := range r.turns {
			start, end := max(t.start, first), r.total
			if i+1 < len(r.turns) {
				end = r.turns[i+1].start
			}
			if t.fd == fd && start < end && !yield(start, reading.Data[start-first:end-first]) {
				return
			}
		}
	}
}

// end accepts nil, the ring of a job that has none.
func (r *ring) end() {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.done = true
	}
}

func (r *ring) checkCursor(cursor int64) error {
	if cursor < 0 || cursor > r.total {
		return badOption("cursor", "%d is outside the %d bytes of output so far", cursor, r.total)
	}
	return nil
}

func (r *ring) read(cursor int64) Reading {
	from := max(cursor, r.total-ringSize)
	data := make([]byte, r.total-from)
	for filled := 0; filled < len(data); {
		page, offset := r.place(from + int64(filled))
		filled += copy(data[filled:], (*page)[offset:])
	}
	for !r.binary && len(data) > 0 && !utf8.RuneStart(data[0]) {
		from, data = from+1, data[1:]
	}
	return Reading{Data: data, Binary: r.binary, Cursor: r.total, Gap: from - cursor, Done: r.done}
}
