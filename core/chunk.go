package core

import "github.com/pinfold-dev/pinfold/internal/buffers"

// fullChunk is as much as is joined for a reader that is behind.
const fullChunk = liveBacklog

// Chunk is a piece of live output. The reader owns Data.
type Chunk struct {
	// FD is 1 for stdout, 2 for stderr, or an extra pipe's descriptor.
	FD   int
	Data []byte
	// Binary says that Data is bytes as they were written, and not text.
	Binary bool

	// memory is Data as it was made, whatever the reader does to that field.
	memory []byte
}

// Recycle gives Data back for later output, which spares a fast stream most of
// its garbage. It is optional. Call it at most once, and use Data no more.
func (c Chunk) Recycle() { buffers.Put(c.memory) }

// add appends a copy of both parts.
func (c *Chunk) add(first, second []byte) {
	if size := len(c.Data) + len(first) + len(second); size > cap(c.Data) {
		// In large steps, since each copies all again.
		grown := append(buffers.ForReply(max(size, min(5*len(c.Data), fullChunk))), c.Data...)
		c.Recycle()
		c.Data, c.memory = grown, grown
	}
	c.Data = append(append(c.Data, first...), second...)
}
