package output

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// The rule for a backlog. A job may get a little ahead of a reader, and then
// waits. It may get far ahead while that reader may itself be waiting for the job.
const (
	usualBacklog = 512 << 10
	wideBacklog  = 64 << 20
	// patience is how long a write, or an endless wait, lasts at a full backlog that nobody reads.
	patience = 3 * time.Second
)

// ErrOverflow is wrapped by the errors for a wide backlog that has filled up.
var ErrOverflow = errors.New("64 MiB of live output went unread")

var errDropped = fmt.Errorf("%w during a wait for the job, so the rest was dropped", ErrOverflow)

// backlog is what widens all of a reader's streams.
type backlog struct {
	usual int64
	// These count the caller's pending calls, and taken the chunks read.
	writes, waits, endlessWaits, taken int
	// failWrites ends the pending writes, by their descriptors.
	failWrites        map[int]func()
	stopping, stalled bool
}

// AwaitReaders returns when no reader is too far behind.
func (n *Lane) AwaitReaders() {
	l := n.log
	l.mu.Lock()
	for _, p := range n.places {
		p.heldSince = time.Now()
	}
	must := n.mustWait()
	if l.mu.Unlock(); !must {
		return
	}
	// Outside the lock, since the clock that it holds may be stopping the job, which takes that.
	if l.OnHold != nil {
		l.OnHold(true)
		defer l.OnHold(false)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for n.mustWait() {
		if slices.ContainsFunc(n.places, (*place).isAtStake) {
			look := time.AfterFunc(patience/10, func() { l.update(func() {}) })
			l.changed.Wait()
			look.Stop()
		} else {
			l.changed.Wait()
		}
	}
}

func (n *Lane) mustWait() (must bool) {
	for _, p := range slices.Backward(n.places) { // seal removes one
		switch {
		case n.log.unpaced || p.ready-p.at < p.room():
		case !p.isAtStake() || time.Since(p.heldSince) < patience:
			must = true
		// The caller and the job wait for each other.
		case p.reader.writes > 0:
			must, p.heldSince = true, time.Now()
			for _, fail := range p.reader.failWrites {
				fail()
			}
		default:
			p.dropped = true
			p.seal()
		}
	}
	return must
}

// isAtStake says that the backlog is full, under a call that nothing else will end.
func (p *place) isAtStake() bool {
	return p.ready-p.at >= wideBacklog && (p.reader.writes > 0 || p.left && p.reader.endlessWaits > 0)
}

// renewPatience gives a new call its own. A caller may time its waits by cancelling them.
func (r *Reader) renewPatience() {
	for _, p := range r.places {
		p.heldSince = time.Now()
	}
}

func (p *place) room() int64 {
	if r := p.reader; r.writes == 0 && !r.stalled && (!p.left || r.waits == 0) {
		return r.usual
	}
	return wideBacklog
}

// Leave says that these streams have no reader until the next call of Next.
func (r *Reader) Leave(fds []int) {
	r.log.update(func() {
		for _, p := range r.among(fds) {
			p.left = true
		}
	})
}

// Waiting says that the caller waits for the job, until release, and so won't get
// to the streams that have no reader. If the wait is endless, one of those that
// fills its wide backlog, and stays unread, is dropped.
func (r *Reader) Waiting(endless bool) (release func()) {
	count := func(step int) {
		r.log.update(func() {
			if r.waits += step; endless {
				r.endlessWaits += step
				r.renewPatience()
			}
		})
	}
	count(1)
	return func() { count(-1) }
}

// Writing says that a write to the job's descriptor fd is pending, until release. It
// calls fail, under the log's lock, if the writes can't go on for lack of a reader.
func (r *Reader) Writing(fd int, fail func()) (release func()) {
	r.log.update(func() {
		if r.writes++; r.failWrites == nil {
			r.failWrites = map[int]func(){}
			r.renewPatience()
		}
		r.failWrites[fd] = fail
	})
	return func() {
		r.log.update(func() {
			if r.writes--; r.writes == 0 {
				r.failWrites = nil
			}
		})
	}
}

// Stopping says that the job is being stopped. A reader that stalls may be waiting
// for that, and a command that prints as it shuts down would sit out its grace.
func (r *Reader) Stopping(grace time.Duration) {
	pause := min(max(grace/4, 50*time.Millisecond), 500*time.Millisecond)
	before := -1
	var look func()
	look = func() {
		if r.stalled = r.taken == before; !r.stalled && !r.log.ended {
			before = r.taken
			time.AfterFunc(pause, func() { r.log.update(look) })
		}
	}
	r.log.update(func() {
		if !r.stopping {
			r.stopping = true
			look()
		}
	})
}
