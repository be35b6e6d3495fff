package capture

import "bytes"

// block is a piece of the raw stream. Blocks never grow, so a byte is copied
// once on its way in, and once more if it is returned.
type block struct {
	data     []byte
	newlines int64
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

// join returns the bytes of the lists followed by last, which it may alias.
func join(last []byte, lists ...[]block) []byte {
	var pieces [][]byte
	for _, list := range lists {
		for _, b := range list {
			pieces = append(pieces, b.data)
		}
	}
	if pieces == nil {
		return last
	}
	return bytes.Join(append(pieces, last), nil)
}
