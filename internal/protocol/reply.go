package protocol

import (
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/pinfold-dev/pinfold/internal/buffers"
	"github.com/pinfold-dev/pinfold/internal/engine"
)

// Answer is a request's reply, or the way to get it.
type Answer struct {
	// OK is marshalled as JSON. Nil is an empty object.
	OK    any
	Body  [][]byte
	Later func() (Answer, error)

	// owned says that nothing else uses the memory of Body's parts, to their capacity.
	owned bool
}

func later(wait func() (Answer, error)) (Answer, error) { return Answer{Later: wait}, nil }

// once answers at once if the event that wait waits for has happened, which spares a goroutine and a wake-up.
func once(event <-chan struct{}, wait func() (Answer, error)) (Answer, error) {
	if engine.Happened(event) {
		return wait()
	}
	return later(wait)
}

// Reply is a message for the client. Its body is the parts of Body, joined.
type Reply struct {
	JSON []byte
	Body [][]byte

	owned bool
}

// Recycle is for a transport that has copied the body, and uses it no more.
func (r Reply) Recycle() {
	buffers.NoteUnused(r.BodySize())
	if r.owned {
		for _, part := range r.Body {
			buffers.Put(part)
		}
	}
}

// AppendBody appends the joined body, and recycles it.
func (r Reply) AppendBody(to []byte) []byte {
	defer r.Recycle()
	for _, part := range r.Body {
		to = append(to, part...)
	}
	return to
}

// TakeBody is AppendBody to memory of at least that capacity, which the caller
// then owns. It copies the first part only if it must.
func (r Reply) TakeBody(capacity int) []byte {
	if !r.owned || len(r.Body) == 0 || cap(r.Body[0]) < capacity {
		return r.AppendBody(buffers.Get(capacity))
	}
	return Reply{Body: r.Body[1:], owned: true}.AppendBody(r.Body[0])
}

// BodySize is the length of the joined body.
func (r Reply) BodySize() int {
	size := 0
	for _, part := range r.Body {
		size += len(part)
	}
	return size
}

func encodeReply(id uint64, answer Answer, err error) Reply {
	reply := struct {
		ID    uint64 `json:"id"`
		OK    any    `json:"ok,omitzero"`
		Error *Error `json:"error,omitzero"`
	}{ID: id, OK: answer.OK}
	if err != nil {
		reply.OK, reply.Error, answer.Body = nil, Describe(err), nil
	} else if reply.OK == nil {
		reply.OK = struct{}{}
	}
	message, err := json.Marshal(&reply, lenientText)
	if err != nil {
		return encodeReply(id, Answer{}, fmt.Errorf("cannot encode the reply: %w", err))
	}
	return Reply{JSON: message, Body: answer.Body, owned: answer.owned}
}
