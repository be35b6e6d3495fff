package host

import (
	"cmp"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/windows"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/deadline"
	"github.com/pinfold-dev/pinfold/platform/internal/windows/winjob"
)

// News of an exit comes just before the process has finished, and may be lost.
// So the job is looked at again after each, at pauses that double.
const (
	shortestPause = 250 * time.Microsecond
	longestPause  = 250 * time.Millisecond
)

// Wait returns when the job has ended, and at the latest a second after the
// grace that follows the deadline or a Stop.
func (p *Process) Wait() contract.Report {
	cause, outlived := contract.Outcome(""), true
	if p.cleanup == contract.Kept {
		p.cleanup = p.awaitKept()
	} else {
		cause = p.awaitEnd()
		outlived = p.commandEnded()
		p.cleanup = p.cleanUp(cause)
	}
	if p.cleanup == contract.Verified {
		// The command may have failed for what a limit refused it, before we had heard.
		p.checkLimits()
	}
	p.endTerminal()
	r := contract.Report{Outcome: contract.Exited, Cleanup: p.cleanup, Leftovers: p.leftovers, Outlived: outlived, Usage: p.job.Usage()}
	var code uint32
	if p.commandEnded() && windows.GetExitCodeProcess(p.command.Handle, &code) == nil {
		// Windows has only exit codes. Two of them are the marks of what we sent.
		switch {
		case p.cmdEndedBy != 0 && code == winjob.KilledCode:
			r.Outcome, r.Signal = contract.Signaled, p.cmdEndedBy
		case p.killed && code == winjob.KilledCode:
			r.Outcome, r.Signal = contract.Signaled, syscall.SIGKILL
		case p.interrupted != 0 && code == uint32(windows.STATUS_CONTROL_C_EXIT):
			r.Outcome, r.Signal = contract.Signaled, p.interrupted
		default:
			r.Exited, r.ExitCode = true, int(code)
		}
	}
	r.Outcome = cmp.Or(cause, p.exceeded, r.Outcome)
	return r
}

// awaitKept lets the leftovers run until they end or someone stops them.
func (p *Process) awaitKept() contract.Cleanup {
	p.leftovers = nil // the first report has them
	if p.await(func(o orders) (bool, time.Time) { return o.stopping(), time.Time{} }) {
		return contract.Verified
	}
	return p.stop()
}

// endTerminal makes the terminal of an empty job deliver its last frame. The
// wait for that takes what the kill has left of the last second.
func (p *Process) endTerminal() {
	if p.stdio.terminal == nil || p.cleanup != contract.Verified {
		return
	}
	patience := contract.KillBudget
	if p.killed {
		patience /= 5
	}
	p.stdio.outputs[1].awaitLastFrame(patience)
	p.keeper.Close() // the console would wait for it
	p.stdio.terminal.end()
}

// checkLimits stops a job that has passed one. It says how soon to look again, or zero.
func (p *Process) checkLimits() (soonest time.Duration) {
	if p.exceeded == "" {
		if p.exceeded, soonest = p.job.Exceeded(); p.exceeded != "" {
			p.Stop(p.exceeded, syscall.SIGKILL, 0)
		}
	}
	return soonest
}

func (p *Process) commandEnded() bool {
	return p.command.Handle != 0 && winjob.Finished(p.command.Handle, 0)
}

// awaitEnd gives the cause that came before the command's own end, if any.
func (p *Process) awaitEnd() contract.Outcome {
	// The command is looked at before the clock and before any order, so one
	// that has exited is never relabelled.
	for !p.commandEnded() || p.untilEOF && !p.stdio.outputsClosed() && !p.job.Empty() {
		p.checkDeadline()
		orders := p.orders()
		if orders.stopping() {
			return orders.cause
		}
		p.sendSignals()
		p.sleep(orders.deadline, nil)
	}
	return ""
}

func (p *Process) checkDeadline() {
	if o := p.orders(); !o.stopping() && deadline.Passed(o.deadline) {
		p.Stop(contract.TimedOut, syscall.SIGTERM, p.grace-time.Since(o.deadline))
	}
}

func (p *Process) cleanUp(cause contract.Outcome) contract.Cleanup {
	if cause != "" {
		return p.stop()
	}
	p.mu.Lock()
	p.lingering = true
	p.mu.Unlock()
	lingerEnd := time.Now().Add(contract.Linger)
	if p.await(func(o orders) (bool, time.Time) { return o.stopping(), deadline.Earliest(lingerEnd, o.deadline) }) {
		return contract.Verified
	}
	if p.spare == "" || p.killed || p.orders().stopping() || p.spare == contract.Released && p.job.Release() != nil {
		return p.stop()
	}
	p.noteLeftovers(p.job.PIDs(), false)
	return p.spare
}

// stop ends whatever is left.
func (p *Process) stop() contract.Cleanup {
	if !p.orders().stopping() {
		p.Stop("", syscall.SIGTERM, p.grace)
	}
	empty := p.askPolitely()
	if !empty {
		p.noteLeftovers(p.job.PIDs(), false)
		giveUp := time.Now().Add(contract.KillBudget)
		empty = p.await(func(orders) (bool, time.Time) {
			p.kill() // each time, for a process that was being created at the last
			return false, giveUp
		})
	}
	if empty && !p.mayStillSpawn {
		return contract.Verified
	}
	survivors := p.job.PIDs()
	if len(survivors) == 0 {
		return contract.Unverified
	}
	p.noteLeftovers(survivors, true)
	return contract.Incomplete
}

// askPolitely says whether the job became empty within the grace. The grace
// also ends when all that is left is out of the request's reach.
func (p *Process) askPolitely() (empty bool) {
	present := p.job.PIDs()
	p.noteLeftovers(present, false)
	asked := p.orders()
	untilKill := func(o orders) (bool, time.Time) { return false, o.killAt }
	switch {
	case deadline.Passed(asked.killAt) || p.command.Handle == 0:
		return p.job.Empty()
	case p.keeper == nil:
		// On the host's console, SIGINT passes on a Ctrl-C that the job has got too.
		return asked.polite == syscall.SIGINT && p.await(untilKill)
	}

	if p.throughCmd && !p.commandEnded() {
		// Parents first. A program may end on Ctrl-C before cmd.exe has seen it, which
		// would go on to its next command. It has no handler to run, so it just goes.
		p.cmdEndedBy = asked.polite
		winjob.KillChild(p.command)
	}
	var listeners []uint32
	answered := p.interrupt(asked.polite, &listeners)
	return p.await(func(o orders) (bool, time.Time) {
		select {
		case <-answered:
			// What was born since may be a handler's cleanup.
			return !slices.ContainsFunc(p.job.PIDs(), func(pid uint32) bool {
				_, wasPresent := slices.BinarySearch(present, pid)
				return !wasPresent || slices.Contains(listeners, pid)
			}), o.killAt
		default:
			return untilKill(o)
		}
	})
}

// interrupt doesn't wait for the keeper. The channel is closed once listeners
// is set. A keeper that has died reaches nobody.
func (p *Process) interrupt(sig syscall.Signal, listeners *[]uint32) <-chan struct{} {
	p.interrupted = sig
	p.interrupts.Add(1)
	answered, keeper := make(chan struct{}), p.keeper
	go func() {
		var err error
		if *listeners, err = keeper.Interrupt(sig == sigBreak); err == nil && len(*listeners) == 0 {
			p.interrupts.Add(-1)
		}
		close(answered)
		p.nudge()
	}()
	return answered
}

func (p *Process) kill() {
	p.killed = true
	_ = p.job.Kill() // a failure shows as survivors
}

func (p *Process) sendSignals() {
	p.mu.Lock()
	signals := p.signals
	p.signals = nil
	p.mu.Unlock()
	for _, sig := range signals {
		if sig == syscall.SIGKILL {
			p.kill()
		} else {
			p.interrupt(sig, new([]uint32))
		}
	}
}

// noteLeftovers leaves out the command, and the conhost that Windows starts for
// each new console, unless they have survived.
func (p *Process) noteLeftovers(pids []uint32, survived bool) {
	for _, pid := range pids {
		if len(p.leftovers) == contract.MaxLeftovers {
			return
		}
		if slices.ContainsFunc(p.leftovers, func(l contract.Leftover) bool { return l.PID == int(pid) }) {
			continue
		}
		if l := p.job.Describe(pid); survived || pid != p.command.PID && !strings.EqualFold(l.Name, "conhost") {
			p.leftovers = append(p.leftovers, l)
		}
	}
}

// await serves the job until it is empty, which it then says, or check says
// done, or the time that check gives has passed.
func (p *Process) await(check func(orders) (done bool, until time.Time)) (empty bool) {
	for p.pause = 0; !p.job.Empty(); {
		p.sendSignals()
		done, until := check(p.orders())
		if done || deadline.Passed(until) {
			return false
		}
		p.sleep(until, nil)
	}
	return true
}

// sleep waits for any news, but not past until. It says whether event is closed.
func (p *Process) sleep(until time.Time, event <-chan struct{}) bool {
	p.pause = min(max(2*p.pause, shortestPause), longestPause)
	pause := min(p.pause, cmp.Or(p.checkLimits(), p.pause))
	timer := time.NewTimer(time.Until(deadline.Earliest(until, time.Now().Add(pause))))
	defer timer.Stop()
	select {
	case <-event:
		return true
	case <-p.job.Changed:
		p.pause = 0
	case <-p.wake:
		p.pause = 0
	case <-timer.C:
	}
	return false
}
