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
	// children is set when a sample first needs it.
	children procfs.ChildList
	reread   time.Time
	loads    []Load
}

type counted struct {
	Load
	born int64
	// seen is when it was found, and ran when its clock last moved.
	seen, ran time.Time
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
	c.children = nil
	if now.Sub(c.reread) >= rereadEvery {
		c.reread = now
		c.refresh(now, true)
		c.list(os.Getpid(), 0)
	} else if c.refresh(now, false) {
		c.list(os.Getpid(), 1) // orphans come to our first thread
	}
	c.admit(now)

	c.loads = c.loads[:0]
	for _, m := range c.members {
		m.Borrowed = m.untouched && now.Sub(m.seen) < borrowTime
		c.loads = append(c.loads, m.Load)
	}
	return c.loads
}

// refresh reads the members that may have run, or all, and says whether there were any.
func (c *census) refresh(now time.Time, all bool) (read bool) {
	c.members = slices.DeleteFunc(c.members, func(m *counted) (gone bool) {
		cpu := cpuClock(m.PID)
		if cpu != m.CPU {
			m.ran = now
		} else if !all && now.Sub(m.ran) > LongestTick {
			return false
		}
		read = true
		stat, ok := procfs.ReadStat(m.PID)
		if !ok || stat.Born != m.born {
			delete(c.known, m.PID)
			return true
		}
		m.update(stat, cpu)
		c.list(m.PID, stat.Threads)
		return false
	})
	return read
}

// list notes a process's new children.
func (c *census) list(pid, threads int) {
	if c.children == nil {
		c.children = procfs.Look()
	}
	for _, child := range c.children(pid, threads) {
		if !c.known[child] {
			c.unread = append(c.unread, child)
		}
	}
}

// admit reads the new children, and theirs.
func (c *census) admit(now time.Time) {
	for until := time.Now().Add(sampleBudget); len(c.unread) > 0 && time.Now().Before(until); c.unread = c.unread[1:] {
		pid := c.unread[0]
		if c.known[pid] {
			continue
		}
		cpu := cpuClock(pid)
		if stat, ok := procfs.ReadStat(pid); ok && (c.known[stat.Parent] || stat.Parent == os.Getpid()) && !procfs.IsThread(pid, stat) {
			m := &counted{Load: Load{PID: pid}, born: stat.Born, seen: now, ran: now}
			m.update(stat, cpu)
			c.members, c.known[pid] = append(c.members, m), true
			c.list(pid, stat.Threads)
		}
	}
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
