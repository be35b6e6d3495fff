package main

import (
	"context"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pinfold-dev/pinfold/internal/engine"
)

const (
	// pieceSize bounds a write. Wine kills a process that is inspected during a longer one.
	pieceSize = 32 << 10
	// readerPatience is how long a reader may take over a piece, once a signal has asked us to go.
	readerPatience = time.Second
)

// relay passes a job's live output on to this program's own.
type relay struct {
	// pieces counts the writes that have ended.
	pieces atomic.Int64
}

// copy returns at the output's end. If it can't write, it stops the job.
func (r *relay) copy(job *engine.Job) error {
	defer holdSIGPIPE()()
	files := [...]*os.File{1: os.Stdout, 2: os.Stderr}
	for {
		chunk, err := job.Next(context.Background(), nil, 0)
		if err != nil {
			return nil // the end, since nothing here can drop output
		}
		for piece := range slices.Chunk(chunk.Data, pieceSize) {
			if _, err := files[chunk.FD].Write(piece); err != nil {
				job.Discard()
				job.Cancel()
				return err
			}
			r.pieces.Add(1)
		}
		chunk.Recycle()
	}
}

// await returns how some writing ended, unless it gives up on a stalled reader.
func (r *relay) await(writing <-chan error, mayGiveUp bool) (gaveUp bool, _ error) {
	if !mayGiveUp {
		return false, <-writing
	}
	for {
		before := r.pieces.Load()
		select {
		case err := <-writing:
			return false, err
		case <-time.After(readerPatience):
			if r.pieces.Load() == before {
				return true, nil
			}
		}
	}
}

func inBackground(write func() error) <-chan error {
	ended := make(chan error, 1)
	go func() { ended <- write() }()
	return ended
}
