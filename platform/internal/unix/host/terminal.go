//go:build linux || darwin

package host

import "github.com/pinfold-dev/pinfold/platform/internal/contract"

// Resize changes the size of the job's terminal. It does nothing after the end.
func (*Process) Resize(_ contract.Size) {}
