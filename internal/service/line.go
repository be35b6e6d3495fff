package service

import (
	"slices"
	"sync"
)

// line keeps requests in the order sent, though each has a thread of its own.
type line struct {
	mu sync.Mutex
	// places is oldest first, and the first one is closed.
	places []chan struct{}
}

// join returns a channel that is closed when all earlier places have been left.
// The caller leaves once, whether its turn has come or not.
func (l *line) join() (turn <-chan struct{}, leave func()) {
	place := make(chan struct{})
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.places = append(l.places, place); len(l.places) == 1 {
		close(place)
	}
	return place, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		at := slices.Index(l.places, place)
		if l.places = slices.Delete(l.places, at, at+1); at == 0 && len(l.places) > 0 {
			close(l.places[0])
		}
	}
}
