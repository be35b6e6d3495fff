//go:build linux || darwin

package host

import (
	"slices"
	"sync"
	"time"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/sandbox"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/hostcheck"
)

// maxIdle bounds the memory that a past burst holds.
const maxIdle = 128

// keeperPool holds the keepers that have proved their last job empty.
type keeperPool struct {
	mu sync.Mutex
	// idle is oldest first. The newest is taken, so the ones beyond need expire.
	idle []*keeperLink
	// expiry is pending whenever idle isn't empty.
	expiry *time.Timer
}

var pool keeperPool

// take returns an idle keeper that was started from a state like this one, or nil.
func (p *keeperPool) take(path string, glance hostcheck.Glance) *keeperLink {
	for {
		k := p.takeMatch(path, glance)
		if k == nil || k.fit() {
			return k
		}
		k.retire()
	}
}

func (p *keeperPool) takeMatch(path string, glance hostcheck.Glance) *keeperLink {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, k := range slices.Backward(p.idle) {
		if k.path == path && glance.Resembles(k.state) {
			p.idle = slices.Delete(p.idle, i, i+1)
			return k
		}
	}
	return nil
}

// retireUnlike follows each reading, since a host that has given up rights must not keep a line to them.
func (p *keeperPool) retireUnlike(state hostcheck.State) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = slices.DeleteFunc(p.idle, func(k *keeperLink) bool {
		unlike := !k.state.SameRights(state)
		if unlike {
			k.retire()
		}
		return unlike
	})
}

func (p *keeperPool) put(k *keeperLink) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !k.state.Comparable() || len(p.idle) == maxIdle {
		k.retire()
		return
	}
	k.idleSince = time.Now()
	p.idle = append(p.idle, k)
	if p.expiry == nil {
		p.expiry = time.AfterFunc(contract.IdleLife, p.expire)
	}
}

// expire retires the old keepers. It can't race with a request, because a
// keeper in use is not in idle.
func (p *keeperPool) expire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A burst's keepers go together, on one wake-up.
	for len(p.idle) > 0 && time.Since(p.idle[0].idleSince) > contract.IdleLife-time.Second {
		p.idle[0].retire()
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	if p.expiry = nil; len(p.idle) > 0 {
		p.expiry = time.AfterFunc(contract.IdleLife-time.Since(p.idle[0].idleSince), p.expire)
	}
}

// departures tracks the guards that are about to exit.
type departures struct {
	mu     sync.Mutex
	reaped []<-chan struct{}
}

var leaving departures

func (d *departures) add(reaped <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.reaped = append(slices.DeleteFunc(d.reaped, func(earlier <-chan struct{}) bool {
		select {
		case <-earlier:
			return true
		default:
			return false
		}
	}), reaped)
}

// CloseIdleKeepers ends the helper processes that wait for a next job, and
// waits briefly for them. They end by themselves when the host does, but would
// then be left for init to reap.
func CloseIdleKeepers() {
	defer sandbox.CloseIdle()
	pool.mu.Lock()
	for _, k := range pool.idle {
		k.retire()
	}
	pool.idle = nil
	pool.mu.Unlock()

	leaving.mu.Lock()
	pending := slices.Clone(leaving.reaped)
	leaving.mu.Unlock()
	giveUp := time.After(contract.KillBudget)
	for _, reaped := range pending {
		select {
		case <-reaped:
		case <-giveUp:
			return
		}
	}
}
