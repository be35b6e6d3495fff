package host

import "github.com/pinfold-dev/pinfold/platform/internal/contract"

// Members lists the job's live processes. It lists none once the job is gone.
func (*Process) Members() ([]contract.Member, error) { return nil, contract.ErrUnsupported }

// Ports lists the TCP ports that the job listens on, in order, as far as the system tells.
func (*Process) Ports() []int { return nil }

// Waiting says whether all input has been taken, and a process of the job is
// blocked until more comes on its terminal or stdin pipe.
func (*Process) Waiting() contract.Waiting { return contract.WaitUnknown }
