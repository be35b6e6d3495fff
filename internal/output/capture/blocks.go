package capture

import "github.com/pinfold-dev/pinfold/internal/buffers"

// block is a piece of the raw stream. Blocks never grow, so a byte is copied
// once on its way in, and once more if it is returned.
type block struct {
	data     []byte
	newlines int64
}

// newBlock has room for size bytes, or for maxBlock if that is less.
func newBlock(size int64) block {
	return block{data: buffers.Get(int(min(size, maxBlock)))}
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
