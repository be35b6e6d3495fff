package host

import (
	"cmp"
	"slices"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/darwin/lineage"
	"github.com/pinfold-dev/pinfold/platform/internal/darwin/xnu"
)

// observe finds the job's processes, or none once the job is gone.
func (p *Process) observe() []lineage.Process {
	if keeper := p.keeperPID(); keeper != 0 {
		// Race: the keeper may go on to another job meanwhile, but not before this one lets go of it.
		if found := lineage.Observe(xnu.Kernel{}, keeper); p.keeperPID() == keeper {
			return found
		}
	}
	return nil
}

// Members lists the job's live processes. It lists none once the job is gone.
func (p *Process) Members() (members []contract.Member, _ error) {
	for _, m := range p.observe() {
		usage, _ := xnu.UsageOf(m.PID) // another user's stays zero
		if command := cmp.Or(contract.CommandLine(xnu.Arguments(m.PID)), m.Name); m.Still(xnu.Kernel{}) {
			members = append(members, contract.Member{PID: m.PID, Command: command, CPU: usage.CPU, MemoryBytes: usage.Footprint})
		}
	}
	return members, nil
}

// Ports lists the TCP ports that the job listens on, in order, as far as the system tells.
func (p *Process) Ports() (ports []int) {
	for _, m := range p.observe() {
		if own := xnu.ListeningPorts(m.PID); m.Still(xnu.Kernel{}) {
			ports = append(ports, own...)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// Waiting can't tell: macOS doesn't show what a thread waits for.
func (*Process) Waiting() contract.Waiting { return contract.WaitUnknown }
