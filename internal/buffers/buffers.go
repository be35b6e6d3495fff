// Package buffers passes large byte slices from one job to the next. Fresh
// memory costs several times more in page faults than filling it does.
package buffers

import (
	"math/bits"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

// Other sizes are left to the collector.
const smallest, largest = 4 << 10, 64 << 20

// Smaller slices share their pages with other values.
const smallestPrefaulted = 64 << 10

// A quiet host may not collect for minutes, so all that is spare goes trimAfter
// the last use of a huge slice.
const (
	huge      = 8 << 20
	trimAfter = time.Second
)

// OwnRuntime says that the Go runtime is pinfold's alone, so a trim may force a collection.
var OwnRuntime atomic.Bool

// spare holds slices by capacity, until the second collection after their Put.
// A sync.Pool would hide one of each size from all processors but one.
var spare struct {
	sync.Mutex
	recent, old map[int][][]byte
	aging       bool
	trim        *time.Timer
}

// Get returns an empty slice with room for size bytes, and at most a quarter
// more. The room may hold an earlier user's bytes.
func Get(size int) []byte {
	room := size
	if size >= smallest && size <= largest {
		room = roundUp(size)
		if b := take(room); b != nil {
			return b
		}
	}
	b := make([]byte, 0, room)
	if size >= smallestPrefaulted {
		prefault(b[:size])
	}
	return b
}

// ForReply is Get for a reply's body. A large one has room for the JSON too,
// so that the C ABI can lend it as it is.
func ForReply(size int) []byte {
	if size >= smallest {
		size += 1 << 10
	}
	return Get(size)
}

// Append is append, with the room taken from Get. If it outgrows b, it puts b back.
func Append(b, data []byte) []byte {
	if size := len(b) + len(data); size > cap(b) {
		defer Put(b)
		b = append(Get(max(size, len(b)+len(b)/2)), b...)
	}
	return append(b, data...)
}

// Put gives away all of b's capacity, which nothing may use afterwards.
func Put(b []byte) {
	size := cap(b)
	NoteUnused(size)
	if size < smallest || size > largest || size != roundUp(size) {
		return
	}
	spare.Lock()
	defer spare.Unlock()
	if spare.recent == nil {
		spare.recent = map[int][][]byte{}
	}
	spare.recent[size] = append(spare.recent[size], b[:0])
	if !spare.aging {
		spare.aging = true
		ageAtNextCollection()
	}
}

// NoteUnused says that this many bytes have become spare or garbage.
func NoteUnused(size int) {
	if size < huge {
		return
	}
	spare.Lock()
	defer spare.Unlock()
	if spare.trim != nil {
		spare.trim.Stop()
	}
	spare.trim = time.AfterFunc(trimAfter, func() {
		spare.Lock()
		spare.recent, spare.old = nil, nil
		spare.Unlock()
		if OwnRuntime.Load() {
			debug.FreeOSMemory()
		}
	})
}

func roundUp(size int) int {
	step := 1 << (bits.Len(uint(size-1)) - 3)
	return (size + step - 1) &^ (step - 1)
}

func take(size int) (b []byte) {
	spare.Lock()
	defer spare.Unlock()
	for _, shelf := range [...]map[int][][]byte{spare.recent, spare.old} {
		if stack := shelf[size]; len(stack) > 0 {
			last := len(stack) - 1
			b, stack[last], shelf[size] = stack[last], nil, stack[:last]
			break
		}
	}
	return b
}

func ageAtNextCollection() {
	// It holds a pointer, so that the runtime doesn't batch it with a value that lives on.
	runtime.AddCleanup(new(*byte), func(struct{}) {
		spare.Lock()
		defer spare.Unlock()
		spare.old, spare.recent = spare.recent, nil
		if spare.aging = spare.old != nil; spare.aging {
			ageAtNextCollection()
		}
	}, struct{}{})
}
