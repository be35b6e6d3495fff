package core

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
)

// Write feeds stdin, which must be a Pipe. It blocks until the pipe has taken
// everything, and fails with EPIPE once nothing reads it.
func (j *Job) Write(data []byte) (int, error) {
	stdin, err := j.Input(0)
	if err != nil {
		return 0, err
	}
	return stdin.Write(data)
}

// CloseStdin gives the command end of file, after Spec.Input.
func (j *Job) CloseStdin() error {
	stdin, err := j.Input(0)
	if err != nil {
		return err
	}
	return stdin.Close()
}

// Input returns the pipe that the command reads on descriptor fd. The job's end
// closes it.
func (j *Job) Input(fd int) (io.WriteCloser, error) {
	switch {
	case fd >= 0 && fd < len(j.inputs) && j.inputs[fd] != nil:
		return j.inputs[fd], nil
	case fd == 0:
		return nil, badOption("stdin", "must be pipe for a job that is written to")
	}
	return nil, badOption("fd", "%d is not one of the job's input pipes", fd)
}

// Offer is for event loops. It writes as much to input pipe fd as that takes at
// once, which is nothing on Windows, and leaves any error for a Write of the rest.
func (j *Job) Offer(fd int, data []byte) (written int) {
	if _, err := j.Input(fd); err != nil {
		return 0
	}
	in := j.inputs[fd]
	pipe, ok := in.pipe.(interface{ Offer([]byte) int })
	if !ok || in.fed != nil && !happened(in.fed) || !in.writing.TryLock() {
		return 0
	}
	defer in.writing.Unlock()
	if in.closed.Load() {
		return 0
	}
	return pipe.Offer(data)
}

// input puts a pipe's writers in line behind Spec.Input.
type input struct {
	pipe io.WriteCloser
	// fed is closed when Spec.Input has been written. It is nil without one.
	fed       chan struct{}
	writing   sync.Mutex
	closed    atomic.Bool
	closePipe func()
}

func newInput(pipe io.WriteCloser) *input {
	return &input{pipe: pipe, closePipe: sync.OnceFunc(func() { pipe.Close() })}
}

// feed has write give the pipe Spec.Input, in the background.
func (in *input) feed(write func(io.Writer), thenClose bool) {
	in.fed = make(chan struct{})
	in.closed.Store(thenClose)
	go func() {
		write(in.pipe)
		close(in.fed)
		// Either this sees a Close that came while feeding, or that Close sees fed.
		if in.closed.Load() {
			in.closePipe()
		}
	}()
}

func (in *input) Write(data []byte) (n int, err error) {
	if in.fed != nil {
		<-in.fed
	}
	in.writing.Lock()
	defer in.writing.Unlock()
	if err = os.ErrClosed; !in.closed.Load() {
		n, err = in.pipe.Write(data)
	}
	switch {
	case err == nil:
		return n, nil
	case in.closed.Load():
		return n, fmt.Errorf("the job's input is %w", ErrClosed)
	case errors.Is(err, os.ErrClosed):
		err = syscall.EPIPE // the job has ended
	}
	return n, fmt.Errorf("cannot write to the job: %w", err)
}

func (in *input) Close() error {
	in.finish()
	return nil
}

// finish closes the pipe, once Spec.Input is in it.
func (in *input) finish() {
	in.closed.Store(true)
	if in.fed == nil || happened(in.fed) {
		in.closePipe()
	}
}

// abandon closes the pipe under its writers, and waits until Spec.Input is the
// caller's again.
func (in *input) abandon() {
	in.closePipe()
	if in.fed != nil {
		<-in.fed
	}
}
