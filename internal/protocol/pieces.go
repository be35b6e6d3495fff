package protocol

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/internal/buffers"
)

// pieces numbers the live output of some streams, and keeps the latest piece until
// the next is asked for. So a client may drop a reply, or ask from two threads.
type pieces struct {
	mu sync.Mutex
	// latest is the highest number asked for, and chunk is that piece if kept says so.
	latest uint64
	chunk  core.Chunk
	kept   bool
	// fetching is closed when the request that waits on the job is done, and nil without one.
	fetching chan struct{}
}

// piecesOf goes by the lowest descriptor, so that a job keeps few chunks whatever sets are named.
func (j *heldJob) piecesOf(fds []int) *pieces {
	lowest := 0
	if len(fds) > 0 {
		lowest = min(max(slices.Min(fds), 0), maxDescriptors)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.pieces == nil {
		j.pieces = map[int]*pieces{}
	}
	if j.pieces[lowest] == nil {
		j.pieces[lowest] = &pieces{kept: true}
	}
	return j.pieces[lowest]
}

// get returns a copy of a piece, which it takes from next if nobody has yet.
func (p *pieces) get(ctx context.Context, number uint64, next func(context.Context) (core.Chunk, error)) (core.Chunk, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.kept && number == p.latest+1 {
		p.chunk.Recycle()
		p.latest, p.chunk, p.kept = number, core.Chunk{}, false
	}
	for number == p.latest && !p.kept {
		if err := p.fetch(ctx, next); err != nil {
			return core.Chunk{}, err
		}
	}
	if number != p.latest {
		return core.Chunk{}, optionError(KindInvalid, "piece", fmt.Sprintf("is %d, but the output is at piece %d", number, p.latest))
	}
	data := append(buffers.ForReply(len(p.chunk.Data)), p.chunk.Data...)
	return core.Chunk{FD: p.chunk.FD, Binary: p.chunk.Binary, Data: data}, nil
}

// fetch gets the latest piece, or waits for the request that is getting it. mu is held, but for the wait.
// Race: latest can't move during a fetch, since that takes a kept piece.
func (p *pieces) fetch(ctx context.Context, next func(context.Context) (core.Chunk, error)) error {
	if other := p.fetching; other != nil {
		p.mu.Unlock()
		defer p.mu.Lock()
		select {
		case <-other:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	var chunk core.Chunk
	p.fetching = make(chan struct{})
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		close(p.fetching)
		p.chunk, p.kept, p.fetching = chunk, len(chunk.Data) > 0, nil
	}()
	chunk, err := next(ctx)
	return err
}
