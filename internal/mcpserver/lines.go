package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	maxMessageBytes = 16 << 20
	// lastAnswers is how long open calls may still finish after the end of the input.
	lastAnswers = 250 * time.Millisecond
)

// lines is MCP's stdio transport. The SDK's own ends the session, and so every job,
// at a malformed or oversize message. This one answers with an error and goes on.
type lines struct {
	in *bufio.Reader
	// queue has the messages of the last line that the SDK hasn't taken.
	queue []jsonrpc.Message
	ended chan struct{}
	end   func()

	writing sync.Mutex
	out     io.Writer

	mu    sync.Mutex
	calls map[jsonrpc.ID]*call
	// unanswered counts the calls until their answers have been printed.
	unanswered sync.WaitGroup
}

type call struct {
	line      *answers
	cancelled bool
}

// answers collects what one line is owed. Only the 2025-03-26 revision has batches.
type answers struct {
	isBatch bool
	open    int
	ready   [][]byte
}

func newLines(in io.Reader, out io.Writer) *lines {
	l := &lines{in: bufio.NewReaderSize(in, 64<<10), out: out, ended: make(chan struct{}), calls: map[jsonrpc.ID]*call{}}
	l.end = sync.OnceFunc(func() { close(l.ended) })
	return l
}

func (l *lines) Connect(context.Context) (mcp.Connection, error) { return l, nil }

func (l *lines) SessionID() string { return "" }

// Close doesn't interrupt a Read, since the program is about to end.
func (l *lines) Close() error {
	l.end()
	return nil
}

func (l *lines) Read(context.Context) (jsonrpc.Message, error) {
	for len(l.queue) == 0 {
		line, rest, err := l.readLine()
		if rest != nil {
			l.print(refusal(rest.id(), jsonrpc.CodeInvalidRequest, fmt.Errorf("the message is larger than %d MiB", maxMessageBytes>>20)))
		} else if line = bytes.TrimSpace(line); len(line) > 0 {
			l.accept(line)
		} else if err != nil {
			// A client may send its requests and close the pipe at once.
			time.AfterFunc(lastAnswers, l.end)
			l.unanswered.Wait()
			l.end()
			return nil, io.EOF
		}
	}
	message := l.queue[0]
	l.queue = l.queue[1:]
	return message, nil
}

// readLine returns only the outline of a line that is too long.
func (l *lines) readLine() (line []byte, oversize *outline, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var piece []byte
		piece, err = l.in.ReadSlice('\n')
		if line = append(line, piece...); oversize == nil && len(line) > maxMessageBytes {
			oversize = new(outline)
		}
		if oversize != nil {
			oversize.add(line)
			line = line[:0]
		}
	}
	return line, oversize, err
}

// accept queues a line's messages, and refuses those that are malformed.
func (l *lines) accept(line []byte) {
	parts := []json.RawMessage{line}
	owed := &answers{open: 1} // the line itself counts, until all of it has been read
	if line[0] == '[' {
		var batch []json.RawMessage
		if owed.isBatch = json.Unmarshal(line, &batch) == nil && len(batch) > 0; owed.isBatch {
			parts = batch
		}
	}
	l.mu.Lock()
	for _, part := range parts {
		message, err := jsonrpc.DecodeMessage(part)
		request, _ := message.(*jsonrpc.Request)
		switch {
		case !json.Valid(part):
			owed.ready = append(owed.ready, refusal(nil, jsonrpc.CodeParseError, errors.New("the line is not one JSON value")))
		case err != nil:
			owed.ready = append(owed.ready, refusal(new(outline).add(part).id(), jsonrpc.CodeInvalidRequest, err))
		case request == nil || !request.IsCall():
			l.queue = append(l.queue, message)
		case l.calls[request.ID] != nil:
			owed.ready = append(owed.ready, refusal(nil, jsonrpc.CodeInvalidRequest, errors.New("the id is that of an open request")))
		default:
			owed.open++
			l.unanswered.Add(1)
			l.calls[request.ID], l.queue = &call{line: owed}, append(l.queue, message)
		}
	}
	due := owed.settle(nil)
	l.mu.Unlock()
	l.print(due)
}

// settle takes one answer, or nil for none, and returns the line to print once all are in.
func (a *answers) settle(answer []byte) []byte {
	if answer != nil {
		a.ready = append(a.ready, answer)
	}
	switch a.open--; {
	case a.open > 0 || len(a.ready) == 0:
		return nil
	case a.isBatch:
		return fmt.Appendf(nil, "[%s]", bytes.Join(a.ready, []byte(",")))
	}
	return a.ready[0]
}

func refusal(id json.RawMessage, code int64, cause error) []byte {
	fault := &jsonrpc.Error{Code: code, Message: fmt.Sprintf("%.300s", cause)}
	line, _ := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": id, "error": fault}) // id is valid, or nil
	return line
}

// DropResponse is how the SDK says that a call was cancelled, and gets no answer.
func (l *lines) DropResponse(id jsonrpc.ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if call := l.calls[id]; call != nil {
		call.cancelled = true
	}
}

func (l *lines) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	if response, ok := message.(*jsonrpc.Response); ok {
		l.mu.Lock()
		if call := l.calls[response.ID]; call != nil {
			defer l.unanswered.Done()
			if delete(l.calls, response.ID); call.cancelled {
				line = nil
			}
			line = call.line.settle(line)
		}
		l.mu.Unlock()
	}
	l.print(line)
	return nil
}

// print ends the session if the client has gone.
func (l *lines) print(line []byte) {
	if line == nil {
		return
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	if _, err := l.out.Write(append(line, '\n')); err != nil {
		l.end()
	}
}
