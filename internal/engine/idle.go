package engine

import (
	"sync"
	"time"
)

// overslept is a delay of the timer that only a suspended host explains.
const overslept = 250 * time.Millisecond

// idleClock fires after a time without output. Its methods but hold accept nil, the
// clock of a job without an idle timeout.
type idleClock struct {
	limit time.Duration

	mu    sync.Mutex
	last  time.Time
	held  int // the streams that wait for a reader
	timer *time.Timer
}

func (c *idleClock) start(fire func()) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last = time.Now()
	// Output only notes the time, and the timer finds out, so busy jobs pay little.
	c.timer = time.AfterFunc(c.limit, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		switch left := c.limit - time.Since(c.last); {
		case c.timer == nil || c.held > 0:
		case left > 0:
			c.timer.Reset(left)
		case left < -overslept:
			// The host was suspended, and may have output to read yet.
			c.last = time.Now().Add(overslept - c.limit)
			c.timer.Reset(overslept)
		default:
			fire()
		}
	})
}

// hold stops the clock while the job can't be blamed for its silence, and starts it afresh after.
func (c *idleClock) hold(held bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if held {
		c.held++
		return
	}
	c.last = time.Now()
	if c.held--; c.timer != nil {
		c.timer.Reset(c.limit)
	}
}

func (c *idleClock) touch() {
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.last = time.Now()
	}
}

// stop returns when the clock can no longer fire.
func (c *idleClock) stop() {
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.timer.Stop()
		c.timer = nil
	}
}
