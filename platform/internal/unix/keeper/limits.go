//go:build linux || darwin

package keeper

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/deadline"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/tree"
)

const (
	// The pause between samples is at least busyPause, or idlePause while nothing runs.
	busyPause, idlePause = time.Millisecond, 12 * time.Millisecond
	// pausePerIdler keeps many idle processes as cheap to watch as few.
	pausePerIdler = 400 * time.Microsecond
	// firstPause spares most short commands a sample.
	firstPause = 3 * time.Millisecond
	// usualPause is for a job that is far from its limits, unless sampling it is costly.
	usualPause = 20 * time.Millisecond
	// thrift is the ratio of waiting to working, for work that no limit makes urgent.
	thrift = 20
	// How fast a job is taken to grow at most, in huge pages and in processes.
	bytesPerMillisecond, timePerProcess = 32 << 20, 100 * time.Microsecond
)

// limits watches what a job uses. A nil one watches nothing.
type limits struct {
	contract.Limits
	// next is when to sample, or zero once that is over.
	next   time.Time
	broken bool
	// cpu is the job's time so far, and spent the part of it that samples saw members use.
	cpu, spent time.Duration
	// ran is when a member was last seen to have run.
	ran time.Time
	// last has each member as it was in the last sample.
	last   map[int]tree.Load
	memory memory
}

// newLimits returns nil unless there is a limit that needs sampling. The kernel holds FileBytes.
func newLimits(set contract.Limits) *limits {
	if set.MemoryBytes == 0 && set.CPUTime == 0 && set.Processes == 0 {
		return nil
	}
	return &limits{Limits: set, next: after(firstPause), memory: memory{limit: set.MemoryBytes, measure: tree.SharedOnce}}
}

func (l *limits) passed() bool { return l != nil && l.broken }

func (l *limits) nextSample() time.Time {
	if l == nil {
		return time.Time{}
	}
	return l.next
}

func (l *limits) stopWatching() {
	if l != nil {
		l.next = time.Time{}
	}
}

// complete adds what only sampling has seen.
func (l *limits) complete(usage *contract.Usage) {
	if l == nil {
		return
	}
	usage.PeakMemory = max(usage.PeakMemory, l.memory.peak)
	if l.CPUTime > 0 && l.spent > l.CPUTime {
		usage.User = max(usage.User, l.spent-usage.System)
	}
}

// check takes a sample if one is due, and names the limit that the job has passed, once.
func (l *limits) check(t *tree.Tree) contract.Outcome {
	if !deadline.Passed(l.nextSample()) {
		return ""
	}
	start := time.Now()
	loads, reaped := t.Sample(), t.Report().Usage
	limit, pause := l.judge(loads, reaped.User+reaped.System, time.Since(start))
	if l.next, l.broken = after(pause), limit != ""; l.broken {
		l.stopWatching()
	}
	return limit
}

// judge takes a sample, the time of the members that we have reaped, and what
// sampling took. It gives the limit that was passed, or the pause until the next.
func (l *limits) judge(loads []tree.Load, reaped, took time.Duration) (contract.Outcome, time.Duration) {
	cpu, spent, alive := reaped, l.spent, int64(0)
	if l.last == nil {
		l.last = map[int]tree.Load{}
	}
	for _, load := range loads {
		before := l.last[load.PID]
		cpu += load.CPU + load.ChildCPU
		l.spent += max(load.CPU-before.CPU, 0)
		l.memory.grow(before, load)
		if !load.Ended {
			alive++
		}
	}
	clear(l.last)
	for _, load := range loads {
		l.last[load.PID] = load
	}
	// A parent that ignores SIGCHLD is never told its children's time, which only spent then has.
	l.cpu = max(l.cpu, cpu, l.spent)

	pause := max(usualPause, thrift*took)
	if room := l.memory.judge(loads); l.MemoryBytes > 0 {
		if l.memory.peak > l.MemoryBytes {
			return contract.MemoryLimit, 0
		}
		pause = min(pause, time.Duration(room/bytesPerMillisecond)*time.Millisecond)
	}
	if l.CPUTime > 0 {
		if l.cpu > l.CPUTime {
			return contract.CPULimit, 0
		}
		pause = min(pause, (l.CPUTime-l.cpu)/time.Duration(runtime.NumCPU()))
	}
	if l.Processes > 0 {
		if alive > l.Processes && stillAlive(loads) > l.Processes {
			return contract.ProcessLimit, 0
		}
		pause = min(pause, idlePause+time.Duration(min(l.Processes-alive, 1<<20))*timePerProcess)
	}
	if l.spent != spent {
		l.ran = time.Now()
	} else if time.Since(l.ran) > tree.LongestTick {
		return "", max(pause, idlePause+time.Duration(min(alive, 50))*pausePerIdler)
	}
	return "", max(pause, busyPause)
}

// stillAlive counts again. A sample takes time, and may have one process that
// ended and another that was born afterwards. These were all alive at its end.
func stillAlive(loads []tree.Load) (alive int64) {
	for _, load := range loads {
		if !load.Ended && tree.Alive(load.PID) {
			alive++
		}
	}
	return alive
}

// endedByFileLimit says whether SIGXFSZ ended the command, or the one that it was a shell for.
func endedByFileLimit(report contract.Report) bool {
	return report.Signal == unix.SIGXFSZ || report.Exited && report.ExitCode == 128+int(unix.SIGXFSZ)
}
