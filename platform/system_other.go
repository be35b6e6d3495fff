//go:build !linux && !darwin && !windows

package platform

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"
	"time"
)

// The mechanism's name, and the most that it can promise.
const (
	Mechanism   = "none"
	Containment = ContainsNothing
)

// Process is one job. Its owner calls AwaitStart and, if that succeeds, Wait
// and then Close, all from one goroutine. The other methods may be called
// from any goroutine at any time, and never wait for the job.
type Process struct{}

// Launch does the part of a start that depends on the calling thread and on
// the host's present state. It never waits for another process.
func Launch(*Command, *RemoteHost) (*Process, error) {
	return nil, fmt.Errorf("%w: %s has no mechanism that holds a process tree", ErrUnsupported, runtime.GOOS)
}

// AwaitStart returns the command's pid, or zero if the job was stopped or lost
// before that was known. After an error nothing has run, and all is freed.
func (*Process) AwaitStart() (int, error) { return 0, ErrUnsupported }

// EndsWithin holds the calling thread for up to d, hands the output that comes
// to sink, and says whether Wait would now return at once. It may go before
// or after AwaitStart, and only spares a short job its goroutines: false is always a
// right answer.
func (*Process) EndsWithin(_ time.Duration, _ func(fd int, chunk []byte)) bool { return false }

// Wait returns when the job has ended, and at the latest a second after the
// grace that follows the deadline or a Stop.
func (*Process) Wait() Report { return Report{} }

// Keep follows a report that says Kept, once every Output.Copy has returned. It
// lets Copy be called again, for what the kept processes write. Wait then returns
// a second time, when they have ended, which Stop brings about.
func (*Process) Keep() {}

// Close frees the job, once every Output.Copy has returned and every Input is
// closed. From here on the output of released processes is discarded.
func (*Process) Close() {}

// Stop sends sig to the whole job, and kills it after grace. The cause is the
// outcome unless another came first. A later Stop can only shorten the grace.
func (*Process) Stop(_ Outcome, _ syscall.Signal, _ time.Duration) {}

// Signal sends a signal to every process of the job.
func (*Process) Signal(syscall.Signal) error { return ErrUnsupported }

// SignalCommand sends one to the command's own process, unless that has ended.
func (*Process) SignalCommand(syscall.Signal) error { return ErrUnsupported }

// SetDeadline replaces the deadline, unless the job is already being stopped.
func (*Process) SetDeadline(time.Time) {}

// Input is the host's end of an InputPipe. The caller closes it, which
// interrupts a blocked Write. A Write that has no reader fails, and so does one
// past its SetWriteDeadline(time.Time) error. Write types on a
// terminal, whose input also has EndOfInput() error, which types the end of input and leaves it open.
func (*Process) Input(int) io.WriteCloser { return nil }

// Output is the host's end of an OutputPipe.
func (*Process) Output(int) *Output { return nil }

// Resize changes the size of the job's terminal. It does nothing after the end.
func (*Process) Resize(_ Size) {}

// Members lists the job's live processes. It lists none once the job is gone.
func (*Process) Members() ([]Member, error) { return nil, ErrUnsupported }

// Ports lists the TCP ports that the job listens on, in order, as far as the system tells.
func (*Process) Ports() []int { return nil }

// Waiting says whether all input has been taken, and a process of the job is
// blocked until more comes on its terminal or stdin pipe. By then all that it
// wrote has been through Output.Copy.
func (*Process) Waiting() Waiting { return WaitUnknown }

// Output is the host's end of a pipe that the job writes.
type Output struct{}

// Copy hands all that arrives to sink, until end of file or Finish. A chunk is
// valid only during the call.
func (*Output) Copy(func(chunk []byte)) {}

// Finish makes Copy, whether it runs yet or not, deliver what the pipe holds
// and return, whoever still has the other end.
func (*Output) Finish() {}

// RemoteHost is the process that started this one to run commands for it.
type RemoteHost struct{}

// WatchHost takes the parent process, whose id is pid, as the host. Its
// descriptors 0, 1 and 2 are stdio here; a nil one can't be inherited.
func WatchHost(_ int, _ [3]*os.File) (*RemoteHost, error) { return nil, ErrUnsupported }

// Gone is closed when the host has died.
func (*RemoteHost) Gone() <-chan struct{} { return nil }

// CloseIdleKeepers ends the helper processes that wait for a next job.
func CloseIdleKeepers() {}

// ProbeCommand is an argv that exits with 0 at once on a working system.
func ProbeCommand() []string { return []string{"true"} }

// SignalName gives a name such as "SIGTERM", or "" for no signal of this system.
func SignalName(syscall.Signal) string { return "" }

// SignalNumber is the inverse of SignalName, with zero for an unknown name.
func SignalNumber(string) syscall.Signal { return 0 }

// ErrnoName gives the POSIX name, such as "ENOENT", of the system error that
// err wraps, or "".
func ErrnoName(error) string { return "" }

// EnvKey gives the form in which two names of variables are compared.
func EnvKey(name string) string { return name }
