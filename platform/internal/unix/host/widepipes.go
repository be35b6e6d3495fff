//go:build linux || darwin

package host

import "sync/atomic"

// A wide pipe lets a fast writer run ahead of its reader. All of a user's pipes
// share one allowance, so few are made wide.
const (
	usualPipeSize  = 64 << 10
	wideInputSize  = 1 << 20
	wideOutputSize = 256 << 10
	mostWide       = 16
)

// widePipes counts those of one kind.
type widePipes struct{ atomic.Int32 }

var wideInputs, wideOutputs widePipes

// widen says whether it counted the pipe.
func (w *widePipes) widen(fd, size int) bool {
	if w.Add(1) > mostWide {
		w.Add(-1)
		return false
	}
	widenPipe(fd, size)
	return true
}

// uncountWidePipes is for a job that is gone, since a pipe stays wide for as long as
// any process has it. Race: none, since the inputs are closed, and can't widen.
func (p *Process) uncountWidePipes() {
	for fd := range p.inputs {
		if in := p.inputs[fd]; in != nil && in.wide.Load() {
			wideInputs.Add(-1)
		} else if out := p.outputs[fd]; out != nil && out.wide {
			wideOutputs.Add(-1)
		}
	}
}
