//go:build linux || darwin

// Package host is the host's side of a job on Unix: its keeper, its pipes and its terminal.
package host

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/deadline"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/link"
)

// Process is one job. Its owner calls AwaitStart and, if that succeeds, Wait
// and then Close, all from one goroutine. The other methods may be called
// from any goroutine at any time, and never wait for the job.
type Process struct {
	request *link.Start
	remote  *RemoteHost
	dir     string
	grace   time.Duration
	// files travel with the request. Those in owned are closed once it has gone.
	files, owned []int
	inputs       []*input
	outputs      []*Output
	// terminal is nil, or stands in for inputs[0].
	terminal *terminal

	// These are the owner's alone.
	pid      int
	startErr error
	report   *link.Report
	// takenOver says that we have had the guard kill the keeper.
	takenOver bool

	// mu orders the messages to the keeper. Once keeper is nil it may serve
	// another job, and so none is sent.
	mu       sync.Mutex
	keeper   *keeperLink
	sent     bool
	deadline time.Time
	// killAt is the earliest kill that a Stop has asked for, and cause the first cause.
	killAt time.Time
	cause  contract.Outcome
	// stoppedFirst says that a Stop came before the deadline, whose grace then no longer counts.
	stoppedFirst bool
	nudgedAt     time.Time
	// parked says that the owner has waited through the poller, under the backstop.
	parked bool
	// kept says that only kept processes are left, which have no deadline.
	kept bool
}

// AwaitStart returns the command's pid, or zero if the job was stopped or lost
// before that was known. After an error nothing has run, and all is freed.
func (p *Process) AwaitStart() (int, error) {
	for p.pid == 0 && !p.over() {
		p.handle(p.receive())
	}
	if p.startErr != nil {
		p.freeUnstarted()
	}
	return p.pid, p.startErr
}

// Wait returns when the job has ended, and at the latest a second after the
// grace that follows the deadline or a Stop.
func (p *Process) Wait() contract.Report {
	for !p.over() {
		p.handle(p.receive())
	}
	return p.report.Report
}

// Keep follows a report that says Kept, once every Output.Copy has returned. It
// lets Copy be called again, and Wait, which returns when the kept processes have ended.
func (p *Process) Keep() {
	for _, out := range p.outputs {
		if out != nil {
			out.resume()
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.deadline, p.nudgedAt, p.report, p.kept = time.Time{}, time.Time{}, nil, true
	if p.cause == contract.IdleTimedOut {
		p.cause, p.killAt = "", time.Time{} // it came too late, and the keeper ignored it
	}
}

// Close frees the job, once every Output.Copy has returned and every Input is
// closed. From here on the output of released processes is discarded.
func (p *Process) Close() {
	p.closeHostEnds()
	p.letKeeperGo()
}

// Stop sends sig to the whole job, and kills it after grace. The cause is the
// outcome unless another came first. A later Stop can only shorten the grace.
func (p *Process) Stop(cause contract.Outcome, sig syscall.Signal, grace time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	killAt := time.Now().Add(grace)
	if p.cause == "" || p.cause == contract.IdleTimedOut {
		p.cause = cause // the keeper, which may have ignored idleness, knows the first
	} else if !killAt.Before(p.killAt) {
		return
	}
	p.killAt = killAt
	p.stoppedFirst = p.stoppedFirst || cause != contract.IdleTimedOut && time.Now().Before(p.deadline)
	p.armBackstop()
	_ = p.tell(&link.Stop{Cause: cause, Signal: sig, Grace: grace}) // the backstop covers a failure
}

// Signal sends a signal to every process of the job.
func (p *Process) Signal(sig syscall.Signal) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tell(&link.Signal{Signal: sig})
}

// SignalCommand sends a signal to the command's own process, unless that has ended.
func (p *Process) SignalCommand(sig syscall.Signal) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tell(&link.Signal{Signal: sig, CommandOnly: true})
}

// SetDeadline replaces the deadline, unless the job is already being stopped.
func (p *Process) SetDeadline(at time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// Past the deadline the keeper is stopping the job, and the backstop must stay.
	if !p.kept && !deadline.Passed(p.deadline) {
		p.deadline = at
		p.armBackstop()
		_ = p.tell(&link.SetTimeout{Timeout: p.remaining()}) // the backstop covers a failure
	}
}

// Input is the host's end of an InputPipe. The caller closes it, which
// interrupts a blocked Write. A Write that has no reader fails.
func (p *Process) Input(fd int) io.WriteCloser {
	if fd == 0 && p.terminal != nil {
		return p.terminal
	}
	return p.inputs[fd]
}

// Output is the host's end of an OutputPipe.
func (p *Process) Output(fd int) *Output { return p.outputs[fd] }

func (p *Process) over() bool { return p.report != nil || p.startErr != nil }

// handle acts on a message from the keeper, or on the lack of one.
func (p *Process) handle(m link.Message, err error) {
	if !p.keeper.greeted {
		p.greet(m, err)
		return
	}
	switch m := m.(type) {
	case *link.Started:
		p.pid = m.PID
	case *link.Failed:
		p.startErr = p.startError(m)
	case *link.Report:
		if p.report = m; p.takenOver {
			p.blameTakeOver()
		}
	default:
		// The command may have run, so it is never sent again.
		p.report = &link.Report{Report: contract.Report{Outcome: contract.Lost, Cleanup: contract.Unverified}}
	}
}

// greet takes a new keeper's first message, and sends it the request.
func (p *Process) greet(m link.Message, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	late := errors.Is(err, os.ErrDeadlineExceeded)
	if late && p.cause == "" && deadline.Passed(p.deadline) && isKnownKeeper(p.keeper.path) {
		p.cause = contract.TimedOut // the machine is slow, and the keeper not at fault
	}
	if p.cause != "" && (err == nil || late) {
		// Nothing was sent, so there is nothing to clean up.
		reusable := p.keeper.greet(m, err) == nil
		p.report = &link.Report{Report: contract.Report{Outcome: p.cause, Cleanup: emptyProof}, Reusable: reusable}
		return
	}
	if p.startErr = p.keeper.greet(m, err); p.startErr != nil {
		return
	}
	if err = p.sendRequest(); err == nil {
		err = p.confirm()
	}
	if err != nil {
		p.keeper.greeted = false
		p.startErr = fmt.Errorf("cannot send the command to its keeper: %w", err)
	}
}

func (p *Process) sendRequest() error {
	p.request.Timeout = p.remaining()
	return p.keeper.send(p.request, p.files)
}

// confirm lets the request run. So short a message goes whole or not at all.
func (p *Process) confirm() error {
	if err := p.keeper.send(&link.Confirm{}, nil); err != nil {
		return err
	}
	p.sent = true
	p.request.Argv, p.request.Env = nil, nil
	p.closeOwned()
	return nil
}

func (p *Process) remaining() time.Duration {
	if p.deadline.IsZero() {
		return link.Never
	}
	return max(time.Until(p.deadline), 0)
}

// tell sends a message about this job, if the keeper has it. mu is held.
func (p *Process) tell(m link.Message) error {
	if p.keeper == nil || !p.sent {
		return nil
	}
	return p.keeper.send(m, nil)
}

// letKeeperGo pools the keeper if it is known to be empty, and ends it otherwise.
// It is called once.
func (p *Process) letKeeperGo() {
	p.mu.Lock()
	k := p.keeper
	p.keeper = nil
	p.mu.Unlock()
	switch {
	case k == nil:
	case p.report != nil && p.report.Reusable, p.startErr != nil && k.greeted && !p.takenOver:
		if p.parked {
			_ = k.watched().SetReadDeadline(time.Time{}) // this job's backstop
		} else {
			k.unwatch() // the next job may well be as short
		}
		pool.put(k)
	case p.report != nil && p.report.Cleanup == emptyProof && k.greeted:
		k.retire()
	default:
		reaped := k.abandon()
		go func() {
			<-reaped // which is after what the job released has ended
			p.uncountWidePipes()
		}()
		return
	}
	p.uncountWidePipes()
}

// freeUnstarted frees a job that never ran.
func (p *Process) freeUnstarted() {
	p.closeHostEnds()
	for _, in := range p.inputs {
		if in != nil {
			in.Close()
		}
	}
	p.letKeeperGo()
}

func (p *Process) closeHostEnds() {
	p.closeOwned()
	for _, out := range p.outputs {
		if out != nil {
			out.close()
		}
	}
}
