package host

import (
	"time"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/linux/inspect"
)

// handOver is how long a job that reads its input again may still run, before
// it counts as waiting. One thread or process often reads, and another answers.
const handOver = 8 * time.Millisecond

// below gives what look finds under the job's keeper, or nothing once the job is gone.
func below[T any](p *Process, look func(keeper int) T) (found T) {
	if keeper := p.keeperPID(); keeper != 0 {
		// Race: the keeper may go on to another job meanwhile, but not before this one lets go of it.
		if seen := look(keeper); p.keeperPID() == keeper {
			return seen
		}
	}
	return found
}

// Members lists the job's live processes. It lists none once the job is gone.
func (p *Process) Members() ([]contract.Member, error) { return below(p, inspect.Members), nil }

// Ports lists the TCP ports that the job listens on, in order, as far as the system tells.
func (p *Process) Ports() []int { return below(p, inspect.Ports) }

// Waiting says whether all input has been taken, and a process of the job is
// blocked until more comes on its terminal or stdin pipe. All that it wrote
// before it blocked has then been copied.
func (p *Process) Waiting() contract.Waiting {
	for start := time.Now(); ; time.Sleep(handOver / 10) { // no event says that a thread has gone to sleep
		state, busy := p.lookForReader()
		if state != contract.WaitingForInput {
			return state
		}
		if !busy || time.Since(start) >= handOver {
			break
		}
	}
	for _, out := range p.outputs {
		if out != nil && !out.Drained() {
			return contract.NotWaiting
		}
	}
	return contract.WaitingForInput
}

// lookForReader looks at the input first. Once that is empty, whoever took the
// last of it runs, or has blocked anew.
func (p *Process) lookForReader() (state contract.Waiting, busy bool) {
	in, ok := p.stdin()
	keeper := p.keeperPID()
	if !ok || in.Unread || keeper == 0 {
		return contract.NotWaiting, false
	}
	// Race: none. Should the keeper go on to another job, that one has another input.
	return inspect.Waiting(keeper, inspect.Input{Dev: in.Dev, Ino: in.Ino, Terminal: in.Rdev})
}
