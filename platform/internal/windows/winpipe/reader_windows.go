package winpipe

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"
)

var buffers = sync.Pool{New: func() any { return new([Capacity]byte) }}

// Copy hands all that arrives to sink, until the last writer has gone. After
// Interrupt, it delivers what the pipe holds and returns.
func (p *Pipe) Copy(sink func(chunk []byte)) {
	buffer := buffers.Get().(*[Capacity]byte)
	defer buffers.Put(buffer)
	for {
		n, err := p.Read(buffer[:])
		if n > 0 {
			sink(buffer[:n])
		}
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			p.copyUnread(buffer[:], sink)
			return
		case errors.Is(err, io.EOF):
			// A write of no bytes, which .NET makes, reads as an end of file too.
			if unread, connected := p.State(); unread == 0 && !connected {
				return
			}
		case err != nil:
			return
		}
	}
}

// copyUnread counts first, so that a writer that goes on can't prolong it.
// Nobody else reads, so the counted bytes can't go away and block a read.
func (p *Pipe) copyUnread(buffer []byte, sink func(chunk []byte)) {
	_ = p.SetReadDeadline(time.Time{})
	for unread, _ := p.State(); unread > 0; {
		n, err := p.Read(buffer[:min(unread, len(buffer))])
		if n > 0 {
			sink(buffer[:n])
		} else if left, _ := p.State(); left == 0 || !errors.Is(err, io.EOF) {
			return
		}
		unread -= n
	}
}

// CopyRest hands on what comes until the last writer has gone, or has been
// silent for that long. It is for a writer that has been told to end.
func (p *Pipe) CopyRest(sink func(chunk []byte), patience time.Duration) {
	buffer := buffers.Get().(*[Capacity]byte)
	defer buffers.Put(buffer)
	for {
		_ = p.SetReadDeadline(time.Now().Add(patience))
		n, err := p.Read(buffer[:])
		if n > 0 {
			sink(buffer[:n])
		}
		if _, connected := p.State(); err != nil && (!connected || !errors.Is(err, io.EOF)) {
			return
		}
	}
}

// Interrupt cancels the read of the Copy that runs, or else of the next one.
func (p *Pipe) Interrupt() { _ = p.SetReadDeadline(time.Unix(1, 0)) }

// Resume undoes an Interrupt that no Copy has seen.
func (p *Pipe) Resume() { _ = p.SetReadDeadline(time.Time{}) }
