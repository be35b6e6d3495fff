package capture

import "runtime"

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

// join returns the bytes of the queues followed by last, which it may alias.
func join(last []byte, queues ...blocks) []byte {
	var size int64
	for _, q := range queues {
		size += q.size
	}
	if size == 0 {
		return last
	}
	all := make([]byte, 0, size+int64(len(last)))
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
