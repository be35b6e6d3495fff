package core

import (
	"io"
	"sync"

	"github.com/pinfold-dev/pinfold/internal/buffers"
)

// loanPiece is how much of a loan is copied at a time.
const loanPiece = 256 << 10

// loan is input that its owner wants back before the command has read it all.
// The writer takes pieces from its start while repay copies pieces from its
// end, so memory is needed only for what the command is too slow to take.
type loan struct {
	// mu is held during each copy from rest, so that none outlasts repay.
	mu   sync.Mutex
	rest []byte
	// saved is what follows rest, last piece first.
	saved [][]byte
}

// writeTo stops at the first error.
func (l *loan) writeTo(pipe io.Writer) {
	for piece := l.next(); piece != nil; piece = l.next() {
		_, err := pipe.Write(piece)
		if buffers.Put(piece); err != nil {
			break
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.rest, l.saved = nil, nil
}

// next returns a copy, since a write may block for longer than the loan lasts.
func (l *loan) next() (piece []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if size := min(len(l.rest), loanPiece); size > 0 {
		piece, l.rest = append(buffers.Get(size), l.rest[:size]...), l.rest[size:]
	} else if last := len(l.saved) - 1; last >= 0 {
		piece, l.saved[last], l.saved = l.saved[last], nil, l.saved[:last]
	}
	return piece
}

// repay returns when the owner's memory will be read no more.
func (l *loan) repay() {
	for l.saveLast() {
	}
}

func (l *loan) saveLast() (saved bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.rest) == 0 {
		l.rest = nil
		return false
	}
	from := max(0, len(l.rest)-loanPiece)
	l.saved, l.rest = append(l.saved, append(buffers.Get(len(l.rest)-from), l.rest[from:]...)), l.rest[:from]
	return true
}
