package main

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/pinfold-dev/pinfold/internal/protocol"
)

var errEmpty = errors.New("no reply came in time")

// inbox is a queue of replies.
type inbox struct {
	session *protocol.Session
	// open is the context of the inbox's requests.
	open   context.Context
	cancel context.CancelFunc
	// arrived has a token whenever there may be a reply that no receiver has seen.
	arrived chan struct{}

	// mu is held during a notification, so none runs after watch or close returns.
	mu      sync.Mutex
	replies []protocol.Reply
	notify  func()
	// announced says that no reply has been taken since the last notification.
	// So a watcher that expects no more replies need not look for one.
	announced bool
}

func newInbox(session *protocol.Session) *inbox {
	in := &inbox{session: session, arrived: make(chan struct{}, 1)}
	in.open, in.cancel = context.WithCancel(context.Background())
	return in
}

func (in *inbox) put(reply protocol.Reply) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.open.Err() != nil {
		return
	}
	in.replies = append(in.replies, reply)
	in.wakeReceiver()
	if !in.announced && in.notify != nil {
		in.announced = true
		in.notify()
	}
}

func (in *inbox) wakeReceiver() {
	select {
	case in.arrived <- struct{}{}:
	default:
	}
}

func (in *inbox) take(wait time.Duration) (protocol.Reply, error) {
	var expired <-chan time.Time
	for {
		if reply, ok := in.pop(); ok {
			return reply, nil
		}
		if err := in.open.Err(); err != nil {
			return protocol.Reply{}, err
		}
		if wait <= 0 {
			return protocol.Reply{}, errEmpty
		}
		if expired == nil {
			timer := time.NewTimer(wait)
			defer timer.Stop()
			expired = timer.C
		}
		select {
		case <-in.arrived:
		case <-in.open.Done():
		case <-expired:
			wait = 0
		}
	}
}

func (in *inbox) pop() (reply protocol.Reply, ok bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.replies) == 0 {
		return reply, false
	}
	reply, in.replies[0], in.announced = in.replies[0], reply, false
	if in.replies = in.replies[1:]; len(in.replies) > 0 {
		in.wakeReceiver() // another thread may wait too
	}
	return reply, true
}

func (in *inbox) watch(notify func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.notify = notify; notify != nil && len(in.replies) > 0 {
		notify()
	}
}

// close leaves the replies for a receiver that is inside take. They go with the inbox.
func (in *inbox) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.cancel()
	in.notify = nil
}
