package core

import (
	"math/bits"
	"sync"
	"unsafe"
)

// Chunk is a piece of live output. The reader owns Data.
type Chunk struct {
	// FD is 1 for stdout, 2 for stderr, or an extra pipe's descriptor.
	FD   int
	Data []byte
	// Binary says that Data is bytes as they were written, and not text.
	Binary bool

	// memory is the start of Data, if that has 1<<class bytes of room from a pool.
	memory *byte
	class  int
}

// Chunks of these sizes, as powers of two, are pooled.
const smallestClass, largestClass = 12, 20

var chunkMemory [largestClass + 1]sync.Pool

// Recycle gives Data back for later output, which spares a fast stream most of
// its garbage. It is optional. Call it at most once, and use Data no more.
func (c Chunk) Recycle() {
	if c.memory != nil {
		chunkMemory[c.class].Put(c.memory)
	}
}

// add appends a copy of data.
func (c *Chunk) add(data []byte) {
	size := len(c.Data) + len(data)
	if size > cap(c.Data) {
		old := *c
		if c.class = bits.Len(uint(size - 1)); c.class < smallestClass || c.class > largestClass {
			c.memory, c.Data = nil, make([]byte, 0, max(size, 2*len(old.Data)))
		} else {
			if c.memory, _ = chunkMemory[c.class].Get().(*byte); c.memory == nil {
				c.memory = unsafe.SliceData(make([]byte, 1<<c.class))
			}
			c.Data = unsafe.Slice(c.memory, 1<<c.class)[:0]
		}
		c.Data = append(c.Data, old.Data...)
		old.Recycle()
	}
	c.Data = append(c.Data, data...)
}
