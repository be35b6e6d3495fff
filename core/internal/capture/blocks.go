package capture

import (
	"runtime"
	"sync"
)

// Fresh memory costs more in page faults and collections than the copying does.
var (
	fullBlocks = sync.Pool{New: func() any { return new([maxBlock]byte) }}
	// scratch holds the raw bytes while they are cut.
	scratch = sync.Pool{New: func() any { return new([]byte) }}
)

// block is a piece of the raw stream. Blocks never grow, so a byte is copied
// once on its way in, and once more if it is returned.
type block struct {
	data     []byte
	newlines int64
}

// newBlock has room for size bytes, or for maxBlock if that is less.
func newBlock(size int64) block {
	if size < maxBlock {
		return block{data: make([]byte, 0, size)}
	}
	return block{data: fullBlocks.Get().(*[maxBlock]byte)[:0]}
}

func (b block) free() {
	if cap(b.data) == maxBlock {
		fullBlocks.Put((*[maxBlock]byte)(b.data[:maxBlock]))
	}
}

// blocks is a queue of consecutive pieces.
type blocks struct {
	list           []block
	size, newlines int64
}

func (q *blocks) push(b block) {
	q.list = append(q.list, b)
	q.size += int64(len(b.data))
	q.newlines += b.newlines
}

func (q *blocks) pop() {
	q.size -= int64(len(q.list[0].data))
	q.newlines -= q.list[0].newlines
	q.list[0] = block{}
	q.list = q.list[1:]
}

// join copies the bytes of the queues and then last, over buffer if they fit in it.
func join(buffer, last []byte, queues ...blocks) []byte {
	size := len(last)
	for _, q := range queues {
		size += int(q.size)
	}
	all := buffer[:0]
	if size > cap(all) {
		all = make([]byte, 0, size)
	}
	for _, q := range queues {
		for i, b := range q.list {
			all = append(all, b.data...)
			// A copy can't be preempted, so a collection would spin on a long run
			// of them, and hold up the other jobs.
			if i%64 == 63 {
				runtime.Gosched()
			}
		}
	}
	return append(all, last...)
}
