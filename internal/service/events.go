package service

import (
	"sync"

	"github.com/pinfold-dev/pinfold/wasmhost"
)

const (
	maxQueuedBytes = 16 << 20
	bytesPerEvent  = 128
)

// eventQueue keeps a plugin's audit events until the client asks for them.
type eventQueue struct {
	mu     sync.Mutex
	events []wasmhost.Event
	// Launches have room of their own, which requests that start nothing can't use up.
	launchBytes, otherBytes int
	dropped                 int
}

func (q *eventQueue) add(event wasmhost.Event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	used := &q.otherBytes
	if event.Launches() {
		used = &q.launchBytes
	}
	size := *used + bytesPerEvent + len(event.Request) + len(event.Body) + len(event.Reason)
	if size > maxQueuedBytes {
		q.dropped++
		return
	}
	q.events, *used = append(q.events, event), size
}

func (q *eventQueue) take() (events []wasmhost.Event, dropped int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	events, dropped = q.events, q.dropped
	q.events, q.launchBytes, q.otherBytes, q.dropped = nil, 0, 0, 0
	return events, dropped
}
