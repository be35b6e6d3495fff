package service

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
	"time"

	"github.com/pinfold-dev/pinfold/internal/protocol"
)

const (
	headerSize = 8
	// bufferSize lets a request, or a batch of small replies, take one system call.
	bufferSize = 64 << 10
)

// ReadRequests submits the messages of a stream until it ends.
func ReadRequests(stream io.Reader, session *protocol.Session, deliver func(protocol.Reply)) error {
	in := bufio.NewReaderSize(stream, bufferSize)
	for {
		var header [headerSize]byte
		if _, err := io.ReadFull(in, header[:]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("cannot read a request's lengths: %w", err)
		}
		jsonSize, bodySize := int64(binary.LittleEndian.Uint32(header[:])), int64(binary.LittleEndian.Uint32(header[4:]))
		if tooLarge := protocol.CheckSize(jsonSize, bodySize); tooLarge != nil {
			// The refusal comes first, in case the lengths are garbage and no more follows.
			start, _ := in.Peek(int(min(jsonSize, int64(max(in.Buffered(), 1)))))
			deliver(protocol.Refusal(start, tooLarge))
			if _, err := io.CopyN(io.Discard, in, jsonSize+bodySize); err != nil {
				return tooLarge
			}
			continue
		}
		request := make([]byte, jsonSize+bodySize)
		if _, err := io.ReadFull(in, request); err != nil {
			return fmt.Errorf("cannot read a request: %w", err)
		}
		session.Submit(context.Background(), request[:jsonSize], request[jsonSize:], 0, deliver)
	}
}

// ReplyWriter frames replies onto a stream. A client that is slow to read them
// never holds up the requests, so it can't deadlock by writing first.
type ReplyWriter struct {
	out *bufio.Writer

	mu    sync.Mutex
	queue []protocol.Reply
	// idle is nil unless a goroutine is writing, which closes it when it is done.
	idle chan struct{}
}

// NewReplyWriter returns a writer that drops replies once the stream has failed.
func NewReplyWriter(stream io.Writer) *ReplyWriter {
	return &ReplyWriter{out: bufio.NewWriterSize(stream, bufferSize)}
}

// Write queues a reply. It is safe for concurrent use.
func (w *ReplyWriter) Write(reply protocol.Reply) {
	if size := int64(reply.BodySize()); size > math.MaxUint32 {
		reply = protocol.Refusal(reply.JSON, protocol.Errorf(protocol.KindUnsupported,
			"the output has %d bytes, and the size limit over stdio is 4 GiB", size))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.queue = append(w.queue, reply); w.idle == nil {
		w.idle = make(chan struct{})
		go w.drain()
	}
}

func (w *ReplyWriter) drain() {
	for batch := w.nextBatch(); batch != nil; batch = w.nextBatch() {
		// A bufio.Writer keeps its first error, and a client that has gone shows on stdin.
		for _, reply := range batch {
			header := binary.LittleEndian.AppendUint32(w.out.AvailableBuffer(), uint32(len(reply.JSON)))
			_, _ = w.out.Write(binary.LittleEndian.AppendUint32(header, uint32(reply.BodySize())))
			_, _ = w.out.Write(reply.JSON)
			for _, part := range reply.Body {
				_, _ = w.out.Write(part)
			}
			reply.Recycle()
		}
		_ = w.out.Flush()
	}
}

func (w *ReplyWriter) nextBatch() (batch []protocol.Reply) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if batch, w.queue = w.queue, nil; batch == nil {
		close(w.idle)
		w.idle = nil
	}
	return batch
}

// Flush waits until the queued replies are written, but no longer than patience.
func (w *ReplyWriter) Flush(patience time.Duration) {
	w.mu.Lock()
	idle := w.idle
	w.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-time.After(patience):
		}
	}
}
