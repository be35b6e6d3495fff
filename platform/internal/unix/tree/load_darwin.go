package tree

import (
	"iter"
	"slices"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/darwin/lineage"
	"github.com/pinfold-dev/pinfold/platform/internal/darwin/xnu"
)

// Sample lists what the members use, parents first.
//
// Race: a parent is read before its child, so a child that is reaped meanwhile
// is missed for once, and never counted twice.
func (t *Tree) Sample() (loads []Load) {
	if t.empty {
		return nil
	}
	members, _ := t.family.Scan()
	// The command stays our zombie, and has the time of all that it waited for.
	if t.leader != 0 && !slices.ContainsFunc(members, func(m lineage.Process) bool { return m.PID == t.leader }) {
		usage, _ := xnu.UsageOf(t.leader)
		loads = append(loads, Load{PID: t.leader, Ended: true, CPU: usage.CPU, ChildCPU: usage.ChildCPU})
	}
	for _, m := range members {
		// Another user's can't be read, and counts only as a process.
		if usage, _ := xnu.UsageOf(m.PID); m.Still(kernel) {
			loads = append(loads, Load{PID: m.PID, CPU: usage.CPU, ChildCPU: usage.ChildCPU, Memory: usage.Footprint})
		}
	}
	return loads
}

// Alive says whether a member that was sampled has yet to end.
func Alive(pid int) bool {
	details, ok := kernel.Details(pid)
	return ok && !details.Zombie
}

// SharedOnce fails, since a footprint is all that macOS tells of another process.
func SharedOnce(int) (int64, bool) { return 0, false }

func (t *Tree) commandLines() iter.Seq2[int, string] {
	members, _ := t.family.Scan()
	return func(yield func(int, string) bool) {
		for _, m := range members {
			if line := contract.CommandLine(xnu.Arguments(m.PID)); m.Still(kernel) && !yield(m.PID, line) {
				return
			}
		}
	}
}
