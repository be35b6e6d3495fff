// Package inspect tells what a job's processes are doing, by reading /proc from
// its keeper down. It changes nothing, and a call can block while a process's
// memory is locked.
package inspect

import (
	"cmp"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/linux/procfs"
)

// Members lists the live processes below the keeper, parents first.
func Members(keeper int) (members []contract.Member) {
	for p := range procfs.Descendants(keeper) {
		members = append(members, contract.Member{
			PID: p.PID, Command: cmp.Or(procfs.CommandLine(p.PID), p.Name), CPU: p.CPU, MemoryBytes: p.Resident,
		})
	}
	return members
}
