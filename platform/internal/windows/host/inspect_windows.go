package host

import "github.com/pinfold-dev/pinfold/platform/internal/contract"

// Members lists the job's live processes. It lists none once the job is gone.
func (p *Process) Members() ([]contract.Member, error) { return p.job.Members(), nil }

// Ports lists the TCP ports that the job listens on, in order, as far as the system tells.
func (p *Process) Ports() []int { return p.job.Ports() }

// Waiting can't tell: Windows doesn't show who waits for a console or a pipe.
func (*Process) Waiting() contract.Waiting { return contract.WaitUnknown }
