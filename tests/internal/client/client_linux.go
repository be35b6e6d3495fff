// Package client speaks the protocol to a host process: `pinfold serve`, or one
// of the conformance drivers, which answer through a language's own API.
package client

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/pinfold-dev/pinfold/core"
)

// Fields is a JSON object of a request.
type Fields = map[string]any

// Result has the fields of a reply that the tests read.
type Result struct {
	Outcome    string          `json:"outcome"`
	Cleanup    string          `json:"cleanup"`
	OK         bool            `json:"ok"`
	PID        int             `json:"pid"`
	ExitCode   *int            `json:"exit_code"`
	Truncated  bool            `json:"truncated"`
	Leftovers  []core.Leftover `json:"leftovers"`
	StdoutSize int             `json:"stdout_size"`
	// Stdout is in the CLI's JSON, and is filled in from the body otherwise.
	Stdout string `json:"stdout"`
}

// Error is a request's failure.
type Error struct {
	Kind    string `json:"kind"`
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Reply is a host's answer. One that the host never gave has the kind "died".
type Reply struct {
	ID     int    `json:"id"`
	Result Result `json:"ok"`
	Error  *Error `json:"error"`
	Body   []byte `json:"-"`
}

// Host is a running host. It is safe for concurrent use.
type Host struct {
	Process *exec.Cmd
	// Exited is closed when the host has been reaped.
	Exited chan struct{}

	writing  sync.Mutex
	requests io.WriteCloser

	mu     sync.Mutex
	lastID int
	open   map[int]chan Reply
}

var died = Reply{Error: &Error{Kind: "died", Message: "the host ended without a reply"}}

// Send makes a request, and returns its id and where its reply will come.
func (h *Host) Send(op string, fields Fields, body []byte) (int, <-chan Reply) {
	h.writing.Lock()
	defer h.writing.Unlock()
	reply := make(chan Reply, 1)
	h.mu.Lock()
	h.lastID++
	id := h.lastID
	if h.open == nil {
		reply <- died
	} else {
		h.open[id] = reply
	}
	h.mu.Unlock()

	request := Fields{"id": id, "op": op}
	maps.Copy(request, fields)
	head, err := json.Marshal(request)
	if err != nil {
		panic(err)
	}
	frame := binary.LittleEndian.AppendUint32(nil, uint32(len(head)))
	frame = binary.LittleEndian.AppendUint32(frame, uint32(len(body)))
	_, _ = h.requests.Write(append(append(frame, head...), body...)) // receive reports a dead host
	return id, reply
}

// HangUp ends the requests, upon which the host exits.
func (h *Host) HangUp() { h.requests.Close() }

func (h *Host) receive(from io.Reader) {
	for replies := bufio.NewReader(from); ; {
		reply, err := readReply(replies)
		h.mu.Lock()
		if err != nil {
			for _, waiting := range h.open {
				waiting <- died
			}
			h.open = nil
			h.mu.Unlock()
			return
		}
		h.open[reply.ID] <- reply
		delete(h.open, reply.ID)
		h.mu.Unlock()
	}
}

func readReply(from io.Reader) (reply Reply, err error) {
	var lengths [2]uint32
	if err := binary.Read(from, binary.LittleEndian, &lengths); err != nil {
		return reply, err
	}
	data := make([]byte, lengths[0]+lengths[1])
	if _, err := io.ReadFull(from, data); err != nil {
		return reply, err
	}
	if err := json.Unmarshal(data[:lengths[0]], &reply); err != nil {
		panic(fmt.Sprintf("%v in %s", err, data[:lengths[0]]))
	}
	reply.Body = data[lengths[0]:]
	reply.Result.Stdout = string(reply.Body[:reply.Result.StdoutSize])
	return reply, nil
}
