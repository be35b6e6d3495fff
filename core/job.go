package core

import (
	"context"
	"errors"
	"io"
	"iter"
	"regexp"
	"syscall"
	"time"

	"github.com/pinfold-dev/pinfold/internal/engine"
)

// Job is a command and all that it starts. Its methods are safe for concurrent
// use. A Job that nobody waits for still frees all it holds when it ends.
type Job engine.Job

func (j *Job) inner() *engine.Job { return (*engine.Job)(j) }

// ID counts its Runner's jobs, from 1.
func (j *Job) ID() int { return j.inner().ID() }

// Command is the string that it runs, or its argv with spaces between.
func (j *Job) Command() string { return j.inner().Command() }

// PID is the command's process id, or zero if it was stopped before it ran. It
// is for display: once the command has ended, the number may be a stranger's.
func (j *Job) PID() int { return j.inner().PID() }

// Processes lists those of the job that live now.
func (j *Job) Processes() ([]Process, error) { return j.inner().Processes() }

// Done is closed when Wait would no longer block.
func (j *Job) Done() <-chan struct{} { return j.inner().Done() }

// Gone is closed when the job, and all that it kept, has ended.
func (j *Job) Gone() <-chan struct{} { return j.inner().Gone() }

// Wait returns the result, which all callers share. Cancelling ctx ends only
// the wait. A job with live output that nobody reads may never end.
func (j *Job) Wait(ctx context.Context) (*Result, error) { return j.inner().Wait(ctx) }

// Cancel begins to stop the job, and doesn't wait for that.
func (j *Job) Cancel() { j.inner().Cancel() }

// Stop ends the job with outcome Canceled, unless it has another already, and
// returns when it is gone. It also ends what the job has kept, and its result
// then has the cleanup of that. Cancelling ctx ends only the wait.
func (j *Job) Stop(ctx context.Context, options StopOptions) (*Result, error) {
	return j.inner().Stop(ctx, options)
}

// Signal sends sig to every process of the job, parents first, and doesn't wait
// for its delivery. It does nothing to a job that is gone.
func (j *Job) Signal(sig syscall.Signal) error { return j.inner().Signal(sig, false) }

// SetTimeout replaces the timeout with one that counts from now, or NoTimeout.
// It does nothing to a job that has ended or is being stopped.
func (j *Job) SetTimeout(timeout time.Duration) error { return j.inner().SetTimeout(timeout) }

// Write feeds stdin, which must be a Pipe, or types on the terminal. It blocks
// until all is taken, and fails with EPIPE once nothing reads it.
func (j *Job) Write(data []byte) (int, error) { return pipe{j.inner(), 0}.Write(data) }

// WriteText is Write for a text, which is converted to Spec.Encoding.
func (j *Job) WriteText(text string) error {
	return j.inner().Send(engine.Write{Data: []byte(text), IsText: true}).Wait()
}

// CloseStdin gives the command end of file, after all that was written. It doesn't wait for that.
func (j *Job) CloseStdin() error { return pipe{j.inner(), 0}.Close() }

// Input returns the pipe that the command reads on descriptor fd. The job's end closes it.
func (j *Job) Input(fd int) (io.WriteCloser, error) {
	if err := j.inner().CheckInput(fd); err != nil {
		return nil, err
	}
	return pipe{j.inner(), fd}, nil
}

type pipe struct {
	job *engine.Job
	fd  int
}

func (p pipe) Write(data []byte) (int, error) {
	write := p.job.Send(engine.Write{FD: p.fd, Data: data})
	err := write.Wait()
	return write.Written(len(data)), err
}

func (p pipe) Close() error {
	p.job.CloseInput(p.fd)
	return p.job.CheckInput(p.fd)
}

// Press types keys by name, such as "ctrl+c", "up" and "enter", as the program's
// present modes want them. If one name is bad, none is typed.
func (j *Job) Press(keys ...string) error { return j.inner().Press(keys).Wait() }

// Resize changes the terminal's size. It is harmless after the end.
func (j *Job) Resize(cols, rows int) error { return j.inner().Resize(cols, rows) }

// Screen is what a person would see on the terminal, also after the end.
func (j *Job) Screen() (Screen, error) { return j.inner().Screen() }

// Progress is how a model follows a job. It returns when the job ends, when it
// waits for input, or after the wait. If ctx ends first, it takes no output.
func (j *Job) Progress(ctx context.Context, options ProgressOptions) (*Progress, error) {
	return j.inner().Progress(ctx, options)
}

// Read returns the output since cursor, which is zero at first, and never
// waits. It reaches back 1 MiB.
func (j *Job) Read(cursor int64) (Reading, error) { return j.inner().Read(cursor) }

// WaitFor returns when stdout or stderr has text, at or after cursor. It sees
// what Read can still reach, and all that comes while it waits. If the job is
// gone first, its error wraps ErrEnded, and has the exit status and the last lines.
func (j *Job) WaitFor(ctx context.Context, text string, cursor int64) (Match, error) {
	return j.inner().WaitFor(ctx, text, cursor)
}

// WaitForPattern is WaitFor with a regular expression. A match can span 4 KiB
// of lines, or one line of 64 KiB, and is tried on an unfinished line too.
// It fails if one search of the output takes over 10 s.
func (j *Job) WaitForPattern(ctx context.Context, expression *regexp.Regexp, cursor int64) (Match, error) {
	return j.inner().WaitForPattern(ctx, expression, cursor)
}

// Next returns the oldest live output of the descriptors given, or of all that
// are live. It returns io.EOF when those have ended and all has been read.
// Output that has arrived is returned even if ctx has ended.
func (j *Job) Next(ctx context.Context, fds ...int) (Chunk, error) {
	return j.inner().Next(ctx, fds, 0)
}

// Chunks ranges over Next. Leaving the loop early discards nothing.
func (j *Job) Chunks(ctx context.Context, fds ...int) iter.Seq2[Chunk, error] {
	return func(yield func(Chunk, error) bool) {
		for {
			chunk, err := j.Next(ctx, fds...)
			if errors.Is(err, io.EOF) || !yield(chunk, err) || err != nil {
				return
			}
		}
	}
}

// Discard ends the live output of the descriptors given, or of all, so that it
// no longer holds the job back. It is still captured for the result.
func (j *Job) Discard(fds ...int) { j.inner().Discard(fds...) }
