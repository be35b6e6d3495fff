package conformance

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// A pool keeps one driver's hosts alive between cases. A case has its host to
// itself.
type pool struct {
	driver *driver
	site   *site
	// broken spares the other cases, once one has failed for want of a host.
	broken atomic.Bool
	mu     sync.Mutex
	idle   []*liveHost
}

type liveHost struct {
	host
	*launch
}

func (p *pool) take(state string) (*liveHost, error) {
	p.mu.Lock()
	if last := len(p.idle) - 1; state == "" && last >= 0 {
		defer p.mu.Unlock()
		h := p.idle[last]
		p.idle = p.idle[:last]
		return h, nil
	}
	p.mu.Unlock()

	l, err := newLaunch(p.site, state, p.driver.env)
	if err != nil {
		return nil, err
	}
	h, err := p.driver.open(l)
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, l.printed("stderr"))
	}
	_, hello := h.send(message{head: object{"op": "hello"}})
	select {
	case reply := <-hello:
		if reply.head["ok"] != nil {
			return &liveHost{h, l}, nil
		}
	case <-time.After(patience):
	}
	h.kill()
	return nil, fmt.Errorf("the host didn't say hello\n%s", l.printed("stderr"))
}

func (p *pool) putBack(h *liveHost) (kept bool) {
	const mostIdle = 4
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == mostIdle {
		return false
	}
	p.idle = append(p.idle, h)
	return true
}

func (h *liveHost) end() error { return errors.Join(h.host.close(), h.launch.close()) }
