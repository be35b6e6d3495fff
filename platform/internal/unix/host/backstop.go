//go:build linux || darwin

package host

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/deadline"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/link"
)

// The backstop returns a call in time when its keeper doesn't.

const (
	// reportPatience is how long past the kill the host waits for a report. It is
	// under the second that a caller is promised.
	reportPatience = contract.KillBudget + 150*time.Millisecond
	// nudgeAfter is when the host suspects that the guard has been stopped.
	nudgeAfter = 100 * time.Millisecond
)

// receive waits for the keeper's next message, but not past the backstop.
func (p *Process) receive() (link.Message, error) {
	for {
		p.mu.Lock()
		p.parked = true
		p.armBackstop()
		p.mu.Unlock()
		m, err := p.keeper.receive()
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return m, err
		}
		p.mu.Lock()
		again := p.nudgedAt.IsZero() && p.sent
		if again {
			p.nudgedAt = time.Now()
		}
		p.mu.Unlock()
		if !again {
			return nil, err
		}
		p.keeper.guard.signal(unix.SIGCONT) // a stopped guard can't end the job
		if p.pid == 0 {
			// A keeper that is stuck in the start, as on a slow disk, holds no
			// deadline, and would run the command after we had returned.
			p.keeper.guard.signal(link.TakeOver)
			p.takenOver = true
		}
	}
}

// armBackstop bounds the owner's wait, for a keeper and a guard that are both
// stopped or stuck. mu is held.
func (p *Process) armBackstop() {
	if p.keeper == nil || !p.parked {
		return
	}
	limit := p.killAt
	if !p.deadline.IsZero() && !p.stoppedFirst {
		limit = deadline.Earliest(limit, p.deadline.Add(p.grace))
	}
	if !p.sent {
		limit = deadline.Earliest(limit, p.keeper.born.Add(contract.HelloPatience))
	}
	switch {
	case limit.IsZero():
	case !p.sent:
		limit = limit.Add(reportPatience)
	case !p.nudgedAt.IsZero():
		// After a freeze of the whole machine, the keeper still needs its time.
		limit = limit.Add(reportPatience)
		if least := p.nudgedAt.Add(contract.KillBudget); limit.Before(least) {
			limit = least
		}
	default:
		limit = limit.Add(nudgeAfter)
	}
	_ = p.keeper.watched().SetReadDeadline(limit) // the socket stays open while we hold the keeper
}

// blameTakeOver gives the job the outcome that led to the guard's report.
func (p *Process) blameTakeOver() {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A report of the keeper's own may have crossed with our signal.
	if p.report.Reusable = false; p.report.Outcome == contract.Lost {
		p.report.Outcome = cmp.Or(p.cause, contract.TimedOut)
		// The guard can't tell the command from what it started.
		p.report.Leftovers = slices.DeleteFunc(p.report.Leftovers, func(l contract.Leftover) bool {
			return l.PID == p.pid && p.report.Cleanup != contract.Incomplete
		})
	}
}
