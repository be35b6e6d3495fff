//go:build linux || darwin

// Package tree finds, signals and reaps the descendants of a keeper or a guard.
// On Unix it is the only code that can end a job's process.
//
// One goroutine makes every call on a Tree, and nothing else in the process
// waits for a child. So a child's number stays its own from one call to the next.
package tree

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
)

// ledger gathers what a job's report says about its processes.
type ledger struct {
	// leader is the command's pid until it has been reaped, and then zero.
	leader int
	result contract.Report
	listed map[int]bool
	// commands has the command lines that Describe found, and commandBytes counts those that were used.
	commands     map[int]string
	commandBytes int
}

// CommandEnded says whether the command itself has exited or been killed.
func (l *ledger) CommandEnded() bool { return l.result.Outcome != "" }

// SignalCommand signals the command's own process, unless that has ended.
func (l *ledger) SignalCommand(sig unix.Signal) {
	if l.leader != 0 {
		SignalChild(l.leader, sig)
	}
}

// Report tells what is known so far. Its Outcome is the command's own.
func (l *ledger) Report() contract.Report { return l.result }

func (l *ledger) noteReaped(pid int, status unix.WaitStatus, usage *unix.Rusage) {
	total := &l.result.Usage
	total.User += time.Duration(usage.Utime.Nano())
	total.System += time.Duration(usage.Stime.Nano())
	total.PeakMemory = max(total.PeakMemory, int64(usage.Maxrss)*maxrssUnit) //nolint:unconvert // 32 bits on some systems
	if pid != l.leader {
		return
	}
	l.leader = 0
	l.noteEnd(status)
}

// noteEnd records how the command ended.
func (l *ledger) noteEnd(status unix.WaitStatus) {
	if status.Signaled() {
		l.result.Outcome, l.result.Signal = contract.Signaled, status.Signal()
	} else {
		l.result.Outcome, l.result.Exited, l.result.ExitCode = contract.Exited, true, status.ExitStatus()
	}
}

func (l *ledger) wantsName(pid int) bool {
	return !l.listed[pid] && len(l.result.Leftovers) < contract.MaxLeftovers
}

func (l *ledger) noteLeftover(pid int, name string) {
	if !l.wantsName(pid) {
		return
	}
	if l.listed == nil {
		l.listed = map[int]bool{}
	}
	l.listed[pid] = true
	l.result.Leftovers = append(l.result.Leftovers, contract.Leftover{PID: pid, Name: name, Command: l.commandOf(pid)})
}
