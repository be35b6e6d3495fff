package main

import (
	"context"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pinfold-dev/pinfold/core"
)

// readerPatience is how long a reader must take nothing to count as stalled.
const readerPatience = 400 * time.Millisecond

// relay passes a job's live output on to this program's own.
type relay struct {
	// progress counts the writes that have ended.
	progress atomic.Int64
}

// copy returns at the output's end. If it can't write, it stops the job.
func (r *relay) copy(job *core.Job) error {
	defer holdSIGPIPE()()
	files := [...]*os.File{1: os.Stdout, 2: os.Stderr}
	pieces := [...]int{1: pieceFor(os.Stdout), 2: pieceFor(os.Stderr)}
	for chunk, err := range job.Chunks(context.Background()) {
		if err == nil {
			err = r.write(files[chunk.FD], chunk.Data, pieces[chunk.FD])
			chunk.Recycle()
		}
		if err != nil {
			job.Discard()
			job.Cancel()
			return err
		}
	}
	return nil
}

// pieceFor is a page, as a pipe makes room, so that a slow reader isn't taken
// for a stalled one. A regular file has no reader to wait for.
func pieceFor(to *os.File) int {
	if info, err := to.Stat(); err == nil && info.Mode().IsRegular() {
		return 32 << 10
	}
	return 4 << 10
}

func (r *relay) write(to *os.File, data []byte, size int) error {
	for piece := range slices.Chunk(data, size) {
		if _, err := to.Write(piece); err != nil {
			return err
		}
		r.progress.Add(1)
	}
	return nil
}

// await returns how some writing ended, unless it gives up on a stalled reader.
func (r *relay) await(writing <-chan error, mayGiveUp bool) (gaveUp bool, _ error) {
	if !mayGiveUp {
		return false, <-writing
	}
	for {
		before := r.progress.Load()
		select {
		case err := <-writing:
			return false, err
		case <-time.After(readerPatience):
			if r.progress.Load() == before {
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
