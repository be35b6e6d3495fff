package engine

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/option"
	"github.com/pinfold-dev/pinfold/internal/output/text"
	"github.com/pinfold-dev/pinfold/platform"
)

// Pending is a step that takes its turn at an input. Its error is there once Done is closed.
type Pending struct {
	Done <-chan struct{}
	Err  error
}

// writeError also says how much of a write was left.
type writeError struct {
	error
	left int
}

func (e writeError) Unwrap() error { return e.error }

// Written is how many of a write's size bytes were taken, once it is done.
func (p *Pending) Written(size int) int {
	if partial, ok := errors.AsType[writeError](p.Err); ok {
		return size - partial.left
	} else if p.Err != nil {
		return 0
	}
	return size
}

// Wait returns the step's error.
func (p *Pending) Wait() error {
	<-p.Done
	return p.Err
}

func settled(err error) *Pending {
	done := make(chan struct{})
	close(done)
	return &Pending{Done: done, Err: err}
}

// input is a pipe or terminal that the job reads. Its steps take turns, in the order given.
type input struct {
	job *Job
	// pipe is nil if the job was never launched.
	pipe      io.WriteCloser
	closePipe func()
	stuck     atomic.Bool

	mu      sync.Mutex
	encoder text.Encoder
	// last is closed when the latest step has had its turn, and steps counts those that haven't.
	last  <-chan struct{}
	steps int
	// sent counts all that was ever put in.
	sent   int
	closed bool
}

func (j *Job) openInputs(modes []platform.Mode, encoding text.Encoding, stdin text.Encoder, asRun bool) {
	j.inputs = make([]*input, len(modes))
	for fd, mode := range modes {
		if mode != platform.InputPipe {
			continue
		}
		in := &input{job: j, encoder: encoding.NewEncoder(), closePipe: func() {}, closed: j.process == nil}
		if j.inputs[fd] = in; fd == 0 {
			in.encoder = stdin
		}
		if j.process != nil {
			in.pipe = j.process.Input(fd)
			in.closePipe = sync.OnceFunc(func() { in.pipe.Close() })
		}
	}
	data := j.spec.Input
	if j.spec.Input = nil; j.process == nil {
		return
	}
	if in := j.inputs[0]; len(data) > 0 {
		in.mu.Lock()
		in.enqueue(func() error { return in.write(data) }) // a command need not read it all
		in.mu.Unlock()
	}
	if asRun {
		j.EndInputs() // a run's caller has no way to write
	} else if j.inputs[0] != nil && j.spec.Stdin != api.Pipe {
		j.endInput(0)
	}
}

func (j *Job) input(fd int) (*input, error) {
	switch {
	case fd >= 0 && fd < len(j.inputs) && j.inputs[fd] != nil:
		return j.inputs[fd], nil
	case fd == 0:
		return nil, option.Bad("stdin", "must be pipe for a job that is written to")
	}
	return nil, option.Bad("fd", "%d is not one of the job's input pipes", fd)
}

// CheckInput fails unless the command reads a pipe on fd.
func (j *Job) CheckInput(fd int) error {
	_, err := j.input(fd)
	return err
}

// Write is data for an input.
type Write struct {
	FD   int
	Data []byte
	// IsText converts it from UTF-8 to the job's encoding.
	IsText bool
	// Borrowed says that Data is the caller's again when Send returns.
	Borrowed bool
}

// Send puts a write in line, and never waits.
func (j *Job) Send(w Write) *Pending {
	in, err := j.input(w.FD)
	if err != nil {
		return settled(err)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed {
		return settled(fmt.Errorf("the job's input is %w", api.ErrClosed))
	}
	if w.IsText {
		if w.Data, err = in.encoder.Encode(w.Data); err != nil {
			return settled(option.Bad("data", "%v", err))
		}
	}
	in.sent++
	in.unstick()
	// Most writes fit in the pipe, and then need no copy and no goroutine.
	if pipe, ok := in.pipe.(interface{ Offer([]byte) int }); ok && in.steps == 0 && len(w.Data) > 0 {
		if w.Data = w.Data[pipe.Offer(w.Data):]; len(w.Data) == 0 {
			return settled(nil)
		}
	}
	if w.Borrowed {
		w.Data = bytes.Clone(w.Data)
	}
	if j.live == nil {
		return in.enqueue(func() error { return in.write(w.Data) })
	}
	// The deadline also ends the other writes in line, which are as stuck, or would follow half of one.
	release := j.live.Writing(w.FD, func() {
		in.stuck.Store(true)
		in.setDeadline(time.Unix(1, 0))
	})
	return in.enqueue(func() error {
		defer release()
		return in.write(w.Data)
	})
}

// unstick lets writes go on, once all that failed together have left the line. mu is held.
func (in *input) unstick() {
	if in.steps == 0 && in.stuck.Swap(false) {
		in.setDeadline(time.Time{})
	}
}

func (in *input) setDeadline(at time.Time) {
	_ = in.pipe.(interface{ SetWriteDeadline(time.Time) error }).SetWriteDeadline(at) // a closed pipe has no write to end
}

// CloseInput gives the command end of file, after the earlier writes. A terminal stays open.
func (j *Job) CloseInput(fd int) *Pending {
	in, err := j.input(fd)
	if err != nil {
		return settled(err)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if terminal, ok := in.pipe.(interface{ EndOfInput() error }); ok {
		return in.enqueue(func() error {
			_ = terminal.EndOfInput() // a job that has ended needs none
			return nil
		})
	}
	if in.closed = true; in.steps == 0 {
		in.closePipe()
		return settled(nil)
	}
	return in.enqueue(func() error {
		in.closePipe()
		return nil
	})
}

// enqueue takes mu held.
func (in *input) enqueue(step func() error) *Pending {
	before, done := in.last, make(chan struct{})
	pending := &Pending{Done: done}
	in.last = done
	in.unstick()
	in.steps++
	in.sent++
	go func() {
		if before != nil {
			<-before
		}
		pending.Err = step()
		in.mu.Lock()
		in.steps--
		in.mu.Unlock()
		close(done)
	}()
	return pending
}

func (in *input) write(data []byte) error {
	n, err := in.pipe.Write(data)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = fmt.Errorf("%w, so it takes no more, and %d bytes were not written: read while you write", api.ErrOverflow, len(data)-n)
	case errors.Is(err, os.ErrClosed):
		err = syscall.EPIPE // the job has ended
	}
	return writeError{fmt.Errorf("cannot write to the job: %w", err), len(data) - max(n, 0)}
}

// idleSince says whether it is open and all that was sent has been written, and gives
// a count that changes with anything more. It accepts nil.
func (in *input) idleSince() (sent int, idle bool) {
	if in == nil {
		return 0, false
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.sent, !in.closed && in.steps == 0
}

// EndInputs says that nobody will write to the job any more.
func (j *Job) EndInputs() {
	for fd, in := range j.inputs {
		if in != nil {
			j.endInput(fd)
		}
	}
}

func (j *Job) endInput(fd int) {
	if t := j.terminal; fd == 0 && t != nil {
		t.unattended.Do(func() { go t.endInputWhenAsked() })
	} else {
		j.CloseInput(fd)
	}
}

// dropInputs closes the pipes under their writers, and waits until Spec.Input is the caller's again.
func (j *Job) dropInputs() {
	for _, in := range j.inputs {
		if in == nil {
			continue
		}
		in.closePipe()
		in.mu.Lock()
		last := in.last
		in.mu.Unlock()
		if last != nil {
			<-last
		}
	}
}
