package winjob

import (
	"fmt"
	"math"
	"runtime"
	"time"

	"golang.org/x/sys/windows"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
)

// tick is the unit of Windows' times.
const tick = 100 * time.Nanosecond

// Windows refuses an allocation or a process that would pass a limit, and lets
// the job go on. It counts only user time, and seldom looks. So its limits bound
// the job even while the host is frozen, and Exceeded tells the host to end it.

// hold gives the job its limits, and kill-on-close.
func (j *Job) hold() error {
	var wanted extendedLimits
	basic := &wanted.BasicLimitInformation
	// Without BREAKAWAY_OK, a process that asks to leave the job fails to start.
	basic.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if bytes := j.limits.MemoryBytes; bytes > 0 {
		basic.LimitFlags |= windows.JOB_OBJECT_LIMIT_JOB_MEMORY
		wanted.JobMemoryLimit = uintptr(min(max(uint64(bytes), uint64(windows.Getpagesize())), math.MaxUint))
	}
	if j.limits.CPUTime > 0 {
		basic.LimitFlags |= windows.JOB_OBJECT_LIMIT_JOB_TIME
		basic.PerJobUserTimeLimit = int64(j.limits.CPUTime/tick) + 1
	}
	if j.limits.Processes > 0 {
		// One more, which can be counted even if the news of a refusal is lost.
		basic.LimitFlags |= windows.JOB_OBJECT_LIMIT_ACTIVE_PROCESS
		basic.ActiveProcessLimit = uint32(min(j.limits.Processes, math.MaxInt32) + 1)
	}
	if err := set(j.Handle, windows.JobObjectExtendedLimitInformation, wanted); err != nil || j.limits == (contract.Limits{}) {
		return err
	}
	// Wine takes limits and forgets them.
	held, err := query[extendedLimits](j.Handle, windows.JobObjectExtendedLimitInformation)
	if err == nil && held.BasicLimitInformation.LimitFlags&basic.LimitFlags != basic.LimitFlags {
		return fmt.Errorf("%w: this system's Job Objects keep no limit on memory, CPU time or processes", contract.ErrUnsupported)
	}
	return err
}

// Release lets the job's processes outlive Close and the host, with no limits.
func (j *Job) Release() error {
	return set(j.Handle, windows.JobObjectExtendedLimitInformation, extendedLimits{})
}

// hearOfLimits also gets the news of jobs that are nested in this one, which
// doesn't say whose limit it was. The caller holds the lock.
func (j *Job) hearOfLimits(message uint32) {
	switch message {
	case messageNewProcess:
		j.announced++
	case messageExitProcess, messageAbnormalExit:
		j.announced--
	case messageProcessLimit:
		if j.limits.Processes > 0 && j.announced >= j.limits.Processes {
			j.refused = contract.ProcessLimit
		}
	case messageMemoryLimit:
		if j.limits.MemoryBytes > 0 {
			j.refused = contract.MemoryLimit
		}
	}
}

// Exceeded names a limit that the job has passed. Otherwise it says how soon
// that could happen without news, or zero.
func (j *Job) Exceeded() (limit contract.Outcome, soonest time.Duration) {
	if j.limits == (contract.Limits{}) {
		return "", 0
	}
	j.mu.Lock()
	refused := j.refused
	j.mu.Unlock()
	usage := j.Usage()
	room := j.limits.CPUTime - usage.User - usage.System
	switch {
	case refused != "":
		return refused, 0
	case j.limits.MemoryBytes > 0 && usage.PeakMemory > j.limits.MemoryBytes:
		return contract.MemoryLimit, 0
	case j.limits.Processes > 0 && int64(len(j.PIDs())) > j.limits.Processes:
		return contract.ProcessLimit, 0
	case j.limits.CPUTime == 0:
		return "", 0
	case room < 0:
		return contract.CPULimit, 0
	}
	// Windows charges time at each tick of its clock.
	const clockTick = 15 * time.Millisecond
	return "", max(room/time.Duration(runtime.NumCPU()), clockTick)
}

// Usage covers the processes that have run in the job so far.
func (j *Job) Usage() contract.Usage {
	// What can't be read stays zero.
	counts, _ := query[accounting](j.Handle, windows.JobObjectBasicAccountingInformation)
	peaks, _ := query[extendedLimits](j.Handle, windows.JobObjectExtendedLimitInformation)
	usage := contract.Usage{
		User:       time.Duration(counts.TotalUserTime) * tick,
		System:     time.Duration(counts.TotalKernelTime) * tick,
		PeakMemory: int64(peaks.PeakProcessMemoryUsed),
	}
	if j.limits != (contract.Limits{}) {
		usage.PeakMemory = int64(peaks.PeakJobMemoryUsed)
	}
	return usage
}
