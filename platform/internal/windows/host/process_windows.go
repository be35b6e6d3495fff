// Package host is the host's side of a job on Windows.
package host

import (
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/windows"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/deadline"
	"github.com/pinfold-dev/pinfold/platform/internal/windows/winjob"
	"github.com/pinfold-dev/pinfold/platform/internal/windows/winkeeper"
	"github.com/pinfold-dev/pinfold/platform/internal/windows/winpipe"
)

// The mechanism's name, and the most that it can promise.
const (
	Mechanism   = "job_object"
	Containment = contract.ContainsTree
)

// Process is one job. Its owner calls AwaitStart and, if that succeeds, Wait
// and then Close, all from one goroutine. The other methods may be called
// from any goroutine at any time, and never wait for the job.
type Process struct {
	grace    time.Duration
	untilEOF bool
	spare    contract.Cleanup
	stdio    stdio

	// These are the owner's alone, so no handle is used after its close.
	launch  *launch
	job     *winjob.Job
	command winjob.Child
	// throughCmd says that the command is a cmd.exe of ours, and cmdEndedBy what a stop ended it for.
	throughCmd bool
	cmdEndedBy syscall.Signal
	// keeper is nil for a job on the host's console.
	keeper *winkeeper.Keeper
	// keeperSpent bars it from another job.
	keeperSpent bool
	// interrupts counts those that may have gone out, which bar it too.
	interrupts atomic.Int32
	// mayStillSpawn says that a keeper which had the command is not known to be dead.
	mayStillSpawn bool
	// interrupted and killed are the signals that the job has been sent.
	interrupted syscall.Signal
	killed      bool
	// exceeded is the limit that the job was killed for.
	exceeded  contract.Outcome
	leftovers []contract.Leftover
	cleanup   contract.Cleanup
	pause     time.Duration

	// Other goroutines leave their orders here, and wake the owner.
	wake     chan struct{}
	mu       sync.Mutex
	deadline time.Time
	killAt   time.Time
	cause    contract.Outcome
	polite   syscall.Signal
	signals  []syscall.Signal
	// lingering says that the command has come to its own end.
	lingering bool
}

// orders is a copy of what has been asked of a job. A zero time means never.
type orders struct {
	deadline, killAt time.Time
	cause            contract.Outcome
	polite           syscall.Signal
}

func (o orders) stopping() bool { return !o.killAt.IsZero() }

func (p *Process) orders() orders {
	p.mu.Lock()
	defer p.mu.Unlock()
	return orders{p.deadline, p.killAt, p.cause, p.polite}
}

// EndsWithin is only a hint, and goroutines cost nothing beside CreateProcess.
func (*Process) EndsWithin(time.Duration, func(fd int, chunk []byte)) bool { return false }

// Stop sends sig to the whole job, and kills it after grace. The cause is the
// outcome unless another came first. A later Stop can only shorten the grace.
func (p *Process) Stop(cause contract.Outcome, sig syscall.Signal, grace time.Duration) {
	defer p.nudge()
	p.mu.Lock()
	defer p.mu.Unlock()
	// Like the deadline, idleness doesn't concern what the command has left.
	if p.lingering && cause == contract.IdleTimedOut {
		return
	}
	if p.killAt.IsZero() {
		p.cause, p.polite = cause, sig
	}
	p.killAt = deadline.Earliest(p.killAt, time.Now().Add(grace))
}

// Signal sends a signal to every process of the job.
func (p *Process) Signal(sig syscall.Signal) error {
	if sig != syscall.SIGKILL && p.stdio.sharesConsole {
		return fmt.Errorf("%w: %s can't be sent to a job that has inherited the host's console", contract.ErrUnsupported, SignalName(sig))
	}
	defer p.nudge()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.signals = append(p.signals, sig)
	return nil
}

// SignalCommand is Signal, since a console event can't be aimed at one process.
func (p *Process) SignalCommand(sig syscall.Signal) error { return p.Signal(sig) }

// SetDeadline replaces the deadline, unless the job is already being stopped.
func (p *Process) SetDeadline(deadline time.Time) {
	defer p.nudge()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.deadline = deadline
}

func (p *Process) nudge() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// Close frees the job, once every Output.Copy has returned. From here on the
// output of released processes is discarded.
func (p *Process) Close() {
	p.stdio.relays.finish()
	pipes := p.stdio.takeOutputs()
	if p.cleanup == contract.Released && p.keeper != nil {
		var handles []windows.Handle
		for _, pipe := range pipes {
			handles = append(handles, pipe.Handle)
		}
		p.keeper.Drain(handles)
	}
	closePipes(pipes)
	p.free(p.cleanup == contract.Verified)
}

// Keep follows a report that says Kept, once every Output.Copy has returned. It
// lets Copy be called again, and Wait, which returns when the kept processes have ended.
func (p *Process) Keep() {
	p.stdio.relays.finish()
	p.stdio.relays = relays{}
	for _, o := range p.stdio.outputs {
		if o != nil {
			o.resume(true)
		}
	}
}

func (p *Process) free(empty bool) {
	if p.command.Handle != 0 {
		windows.Close(p.command.Handle)
	}
	if p.job != nil {
		p.job.Close()
	}
	switch {
	case p.keeper == nil:
	case empty && !p.keeperSpent && p.interrupts.Load() == 0:
		p.keeper.Put()
	default:
		p.keeper.Close()
	}
	if p.stdio.terminal != nil {
		p.stdio.terminal.end()
	}
}

func closePipes(pipes []*winpipe.Pipe) {
	for _, pipe := range pipes {
		pipe.Close()
	}
}
