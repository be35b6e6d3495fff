package tree

import (
	"errors"
	"iter"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/linux/procfs"
)

const (
	// sampleBudget bounds the search for new members. The next sample goes on with it.
	sampleBudget = 20 * time.Millisecond
	// rereadEvery is how often even the idle members are read. An orphan can come to
	// one of them, and a children file can miss a child.
	rereadEvery = time.Second
	// A fork counts as its parent's memory until it is this old, or has had this many faults.
	borrowTime, borrowFaults = time.Second, 256
)

// census is the members that sampling knows, parents first. A process that
// hasn't run can't have forked or grown, and its clock tells that twenty times
// faster than /proc does.
type census struct {
	members []*counted
	known   map[int]bool
	// unread has the children that were listed, but not yet looked at.
	unread []int
	reread time.Time
	loads  []Load
}

type counted struct {
	Load
	born int64
	seen time.Time
	// untouched says that it is a fork that has done next to nothing.
	untouched bool
}

// Sample lists what the members use, parents first. The list is good until the
// next call. It takes no lock on a process's memory, and signals nothing.
//
// Race: a parent is read before its child, so a child that is reaped meanwhile
// is missed for once, and never counted twice.
func (t *Tree) Sample() []Load {
	c, now := &t.census, time.Now()
	if c.known == nil {
		c.known = map[int]bool{}
	}
	all := now.Sub(c.reread) >= rereadEvery
	if all {
		c.reread = now
	}
	var children procfs.ChildList
	list := func(pid, threads int) {
		if children == nil {
			children = procfs.Look()
		}
		c.unread = append(c.unread, slices.DeleteFunc(children(pid, threads), func(pid int) bool { return c.known[pid] })...)
	}

	stirred := all
	c.members = slices.DeleteFunc(c.members, func(m *counted) bool {
		cpu := cpuClock(m.PID)
		if cpu == m.CPU && !all {
			return false
		}
		stat, ok := procfs.ReadStat(m.PID)
		if stirred = true; !ok || stat.Born != m.born {
			delete(c.known, m.PID)
			return true
		}
		m.update(stat, cpu)
		list(m.PID, stat.Threads)
		return false
	})
	self := os.Getpid()
	if stirred {
		list(self, 0) // orphans
	}
	for until := time.Now().Add(sampleBudget); len(c.unread) > 0 && time.Now().Before(until); c.unread = c.unread[1:] {
		pid := c.unread[0]
		cpu := cpuClock(pid)
		if stat, ok := procfs.ReadStat(pid); ok && !c.known[pid] && (stat.Parent == self || c.known[stat.Parent]) {
			m := &counted{Load: Load{PID: pid}, born: stat.Born, seen: now}
			m.update(stat, cpu)
			c.members, c.known[pid] = append(c.members, m), true
			list(pid, stat.Threads)
		}
	}

	c.loads = c.loads[:0]
	for _, m := range c.members {
		m.Borrowed = m.untouched && now.Sub(m.seen) < borrowTime
		c.loads = append(c.loads, m.Load)
	}
	return c.loads
}

// update takes a clock that was read before stat, so that a later change shows in it.
func (m *counted) update(stat procfs.Stat, cpu time.Duration) {
	m.Ended, m.CPU, m.ChildCPU = stat.Zombie, cpu, stat.ChildCPU
	if cpu < 0 {
		m.CPU = stat.CPU
	}
	m.untouched = stat.Forked && stat.Faults < borrowFaults
	m.Faulted = stat.Faults * int64(os.Getpagesize())
	m.Memory = stat.Resident // all that gVisor tells
	if status, _ := readMemoryFile(m.PID, "/status", "RssAnon"); status != nil {
		m.Memory = procfs.Bytes(status, "RssAnon", "RssShmem", "VmSwap", "HugetlbPages")
	}
}

// readMemoryFile returns a file of the process's that has the field, or nil. A
// first thread that has exited tells of no memory, so the others are tried too.
func readMemoryFile(pid int, name, field string) ([]byte, error) {
	content, err := procfs.AppendFile(make([]byte, 0, 2048), unix.AT_FDCWD, procfs.Dir(pid)+name)
	if len(procfs.Field(content, field)) > 0 {
		return content, nil
	}
	if threads := procfs.Threads(pid); len(threads) > 0 && threads[0] != pid {
		if content, _ = procfs.AppendFile(content[:0], unix.AT_FDCWD, procfs.Dir(threads[0])+name); len(procfs.Field(content, field)) > 0 {
			return content, nil
		}
	}
	return nil, err
}

// cpuClock is the time that a process has run, as of its last tick, or -1.
func cpuClock(pid int) time.Duration {
	const scheduled = 2 // CPUCLOCK_SCHED, as clock_getcpuclockid makes it
	var now unix.Timespec
	if unix.ClockGettime(int32(^pid<<3|scheduled), &now) != nil {
		return -1
	}
	return time.Duration(now.Nano())
}

// Alive says whether a member that was sampled has yet to end.
func Alive(pid int) bool {
	stat, ok := procfs.ReadStat(pid)
	return ok && !stat.Zombie
}

// SharedOnce is a member's Memory, with each shared page divided among those
// that share it. It fails if the system doesn't tell. Call it through Aside.
func SharedOnce(pid int) (int64, bool) {
	rollup, err := readMemoryFile(pid, "/smaps_rollup", "Pss")
	switch {
	case rollup == nil:
		return 0, errors.Is(err, unix.ESRCH) || !Alive(pid)
	case len(procfs.Field(rollup, "Pss_Anon")) == 0: // before Linux 5.3
		return procfs.Bytes(rollup, "Pss", "SwapPss", "Private_Hugetlb"), true
	}
	return procfs.Bytes(rollup, "Pss_Anon", "Pss_Shmem", "SwapPss", "Private_Hugetlb"), true
}

func (*Tree) commandLines() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for p := range procfs.Descendants(os.Getpid()) {
			if !yield(p.PID, procfs.CommandLine(p.PID)) {
				return
			}
		}
	}
}
