//go:build linux || darwin

package keeper

import (
	"cmp"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/deadline"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/link"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/tree"
)

// job is one command's life in a keeper. A zero time means never.
type job struct {
	*keeper
	request  *link.Start
	tree     *tree.Tree
	outputs  outputs
	deadline time.Time
	// unsent is Started, until it goes at sendAt or with the report.
	unsent []link.Message
	sendAt time.Time
	// cause is the outcome if something came before the command's own end.
	cause contract.Outcome
	// lingering says that the command has come to its own end.
	lingering bool
	// outlived says that it did so before any stop.
	outlived bool
	// limits is nil for a job that has none to watch.
	limits *limits
	// polite and killAt are set once the job must be stopped.
	polite unix.Signal
	killAt time.Time
}

// run sees a job through, and says whether the keeper may take another.
func (k *keeper) run(request *link.Start) bool {
	j := job{keeper: k, request: request, deadline: after(request.Timeout)}
	pid, readEnds, failure := k.spawn(request)
	if failure != nil {
		return send(failure)
	}
	j.tree, j.outputs = newTree(pid), newOutputs(readEnds)
	defer j.outputs.close()
	j.unsent, j.sendAt = []link.Message{&link.Started{PID: pid}}, after(request.Quiet)
	j.limits = newLimits(request.Limits)

	j.awaitEnd()
	if request.Spare != "" && !j.stopping() && !j.tree.Empty() {
		if request.Spare == contract.Released {
			j.release()
			return false
		}
		j.keep()
	}
	return j.stop()
}

// awaitEnd returns when the job is empty, must be stopped, or has lingered.
func (j *job) awaitEnd() {
	ended := func() bool {
		return j.tree.CommandEnded() && (!j.request.UntilEOF || j.outputs.closed())
	}
	// The children are looked at before the clock and before any message, so
	// a command that has exited is never relabelled.
	for j.tree.Reap(); !j.tree.Empty() && !ended(); j.tree.Reap() {
		if j.obey(); !j.stopping() && deadline.Passed(j.deadline) {
			// From the deadline, so that a keeper that is late doesn't add to the grace.
			j.requestStop(contract.TimedOut, unix.SIGTERM, max(0, time.Until(j.deadline)+j.request.Grace))
		}
		if j.stopping() {
			j.outlived = j.tree.CommandEnded()
			return
		}
		j.sleep(j.deadline)
	}
	j.lingering, j.outlived = true, true
	lingerEnd := after(contract.Linger)
	j.await(func() (bool, time.Time) { return j.stopping(), deadline.Earliest(lingerEnd, j.deadline) })
	if !j.limits.passed() {
		j.cause = ""
	}
}

// keep lets the leftovers run until they end or someone stops them.
func (j *job) keep() {
	j.describe()
	j.tree.List()
	j.conclude(contract.Kept)
	j.await(func() (bool, time.Time) { return j.stopping(), time.Time{} })
}

// release stays only to drain the pipes, whose writers would otherwise die of
// SIGPIPE. The host hangs up when it has read its last. From here on no
// message is obeyed, so nothing signals the job.
func (j *job) release() {
	j.limits = nil
	j.describe()
	j.tree.List()
	_, _ = unix.Write(releaseFD, []byte{contract.ReleaseMark}) // fails only if there is no guard to tell
	j.conclude(contract.Released)
	for j.tree.Reap(); !j.tree.Empty() && !j.terminated.Load(); j.tree.Reap() {
		j.sleep(time.Time{})
	}
}

// stop ends whatever is left, reports, and says whether the keeper may go on.
func (j *job) stop() (reusable bool) {
	if !j.stopping() {
		j.requestStop("", unix.SIGTERM, j.request.Grace)
	}
	if !j.tree.Empty() && !j.limits.passed() {
		j.describe()
	}
	if !j.tree.Empty() && !deadline.Passed(j.killAt) {
		j.tree.Ask(j.polite, j.killAt)
		j.await(func() (bool, time.Time) {
			j.tree.AskAdopted()
			return false, j.killAt
		})
	}
	j.limits.stopWatching()
	sweep(j.tree, func(d time.Duration) {
		j.obey()
		j.sleep(after(max(d, 0)))
	}, func(cleanup contract.Cleanup) { reusable = j.conclude(cleanup) })
	return reusable
}

// describe reads the command lines, which takes far less than a millisecond
// unless a process is stuck. It then takes a small part of the grace.
func (j *job) describe() {
	const least, most = 20 * time.Millisecond, 100 * time.Millisecond
	if !j.stopping() {
		j.tree.Describe(most)
	} else {
		j.tree.Describe(min(max(time.Until(j.killAt)/4, least), most))
	}
}

// conclude sends the report, and says whether it offered the keeper for reuse.
func (j *job) conclude(cleanup contract.Cleanup) bool {
	m := link.Report{Report: j.tree.Report(), Reusable: j.tree.Empty() && !j.ending()}
	m.Cleanup, m.Outlived = cleanup, j.outlived
	if j.cause != "" {
		m.Outcome = j.cause
	} else if j.request.Limits.FileBytes > 0 && endedByFileLimit(m.Report) {
		m.Outcome = contract.FileLimit
	}
	j.limits.complete(&m.Usage)
	return j.tell(&m) && m.Reusable
}

func (j *job) tell(messages ...link.Message) bool {
	messages, j.unsent = append(j.unsent, messages...), nil
	return send(messages...)
}

// await serves the job until it is empty, or check says done, or the time that
// check gives has passed.
func (j *job) await(check func() (done bool, until time.Time)) {
	for ; !j.tree.Empty(); j.tree.Reap() {
		j.obey()
		done, until := check()
		if done || deadline.Passed(until) {
			return
		}
		j.sleep(until)
	}
}

// sleep waits for any event, but not past until.
func (j *job) sleep(until time.Time) {
	if j.unsent != nil && deadline.Passed(j.sendAt) {
		j.tell()
	} else if j.unsent != nil {
		until = deadline.Earliest(until, j.sendAt)
	}
	until = deadline.Earliest(until, j.limits.nextSample())
	d := link.Never
	if !until.IsZero() {
		d = max(time.Until(until), 0)
	}
	// With no host to read them, full pipes would block a trap that prints.
	j.outputs.draining = j.outputs.draining || j.hostGone
	j.wait(j.tree.Patience(d), j.outputs.watch(j.request.UntilEOF && j.tree.CommandEnded()))
	j.outputs.update()
}

// obey carries out what the host has asked for, the limits included.
func (j *job) obey() {
	var signals []unix.Signal
	for m := j.next(); m != nil; m = j.next() {
		switch m := m.(type) {
		case *link.Stop:
			// Like the deadline, idleness doesn't concern what the command has left.
			if !j.lingering || m.Cause != contract.IdleTimedOut {
				j.requestStop(m.Cause, m.Signal, m.Grace)
			}
		case *link.Signal:
			if m.CommandOnly {
				j.tree.SignalCommand(m.Signal)
			} else {
				signals = append(signals, m.Signal)
			}
		case *link.SetTimeout:
			j.deadline = after(m.Timeout)
		}
	}
	// All on one snapshot, so that many of them can't hold off the deadline.
	// Repeats would merge in the kernel too.
	if signals != nil && !deadline.Passed(j.killAt) {
		j.tree.Signal(slices.Compact(signals))
	}
	if j.ending() {
		j.requestStop(contract.Canceled, unix.SIGTERM, j.request.Grace)
	}
	if limit := j.limits.check(j.tree); limit != "" {
		j.requestStop(limit, unix.SIGKILL, 0)
		j.cause = cmp.Or(j.cause, limit)
		// At every depth, since a hog would go on growing while its parent died.
		j.tree.KillBelow()
	}
}

func (j *job) stopping() bool { return !j.killAt.IsZero() }

// requestStop keeps the first cause and signal, and the earliest kill.
func (j *job) requestStop(cause contract.Outcome, polite unix.Signal, grace time.Duration) {
	if !j.stopping() {
		j.cause, j.polite = cause, polite
	}
	j.killAt = deadline.Earliest(j.killAt, after(grace))
}

func after(d time.Duration) time.Time {
	if d == link.Never {
		return time.Time{}
	}
	return time.Now().Add(d)
}
