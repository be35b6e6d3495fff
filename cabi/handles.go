package main

import (
	"sync"
	"sync/atomic"

	"github.com/pinfold-dev/pinfold/internal/protocol"
)

var (
	sessions handleTable[protocol.Session]
	inboxes  handleTable[inbox]
	// lastHandle is shared, so that a handle of one kind is stale as any other.
	lastHandle atomic.Uint64
)

// handleTable gives C numbers for Go values. A number is never used twice.
type handleTable[T any] struct {
	mu     sync.RWMutex
	values map[uint64]*T
}

func (t *handleTable[T]) add(value *T) uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.values == nil {
		t.values = map[uint64]*T{}
	}
	handle := lastHandle.Add(1)
	t.values[handle] = value
	return handle
}

func (t *handleTable[T]) get(handle uint64) *T {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.values[handle]
}

func (t *handleTable[T]) empty() bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.values) == 0
}

func (t *handleTable[T]) remove(handle uint64) *T {
	t.mu.Lock()
	defer t.mu.Unlock()
	value := t.values[handle]
	delete(t.values, handle)
	return value
}

func (t *handleTable[T]) removeAll(match func(*T) bool) (removed []*T) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for handle, value := range t.values {
		if match(value) {
			removed = append(removed, value)
			delete(t.values, handle)
		}
	}
	return removed
}
