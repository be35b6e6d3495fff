package procfs

import (
	"iter"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// ChildList gives the candidates for the children of a process with that many
// threads, where zero is an unknown number.
type ChildList func(pid, threads int) []int

var hasChildrenFile = sync.OnceValue(func() bool {
	_, ok := Children(os.Getpid(), []int{os.Getpid()})
	return ok
})

// Look returns the way to find children, which is good for one walk.
func Look() ChildList {
	if hasChildrenFile() {
		return listedChildren
	}
	return ScanChildren()
}

// ThreadsOf is Threads, for a process that was just seen to have that many.
func ThreadsOf(pid, count int) []int {
	if count == 1 {
		return []int{pid}
	}
	return Threads(pid)
}

func listedChildren(pid, threads int) []int {
	children, _ := Children(pid, ThreadsOf(pid, threads))
	return children
}

// ScanChildren reads the whole process table once, for kernels without the
// children file.
func ScanChildren() ChildList {
	children := map[int][]int{}
	for _, pid := range Numbers("/proc") {
		if stat, ok := ReadStat(pid); ok {
			children[stat.Parent] = append(children[stat.Parent], pid)
		}
	}
	return func(pid, _ int) []int { return children[pid] }
}

// Process is a process and its number.
type Process struct {
	PID int
	Stat
}

// IsThread says whether a listed child is only a thread of another. gVisor lists
// those too, and it counts no faults, which spares Linux the read.
func IsThread(pid int, stat Stat) bool {
	if stat.Threads <= 1 || stat.Faults > 0 {
		return false
	}
	status, _ := AppendFile(nil, unix.AT_FDCWD, Dir(pid)+"/status")
	return string(Field(status, "Tgid")) != strconv.Itoa(pid)
}

// Descendants yields the live processes below a keeper, parents first. It is for
// looking only: it proves nothing, and may miss a process that changes parents.
// A keeper's first thread starts the command, and the kernel gives it the orphans.
func Descendants(keeper int) iter.Seq[Process] {
	return func(yield func(Process) bool) {
		children, found := Look(), map[int]bool{keeper: true}
		for queue := children(keeper, 1); len(queue) > 0; queue = queue[1:] {
			pid := queue[0]
			stat, ok := ReadStat(pid)
			if !ok || stat.Zombie || found[pid] || !found[stat.Parent] || IsThread(pid, stat) {
				continue
			}
			if found[pid] = true; !yield(Process{pid, stat}) {
				return
			}
			queue = append(queue, children(pid, stat.Threads)...)
		}
	}
}
