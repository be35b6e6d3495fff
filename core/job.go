package core

import (
	"cmp"
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/pinfold-dev/pinfold/internal/output/spill"
	"github.com/pinfold-dev/pinfold/platform"
)

// Job is a command and all that it starts. Its methods are safe for concurrent
// use. A Job that nobody waits for still frees all it holds when it ends.
type Job struct {
	spec      *Spec
	modes     []platform.Mode
	called    time.Time
	spillPath string
	// process is nil if the job was cancelled before its launch.
	process *platform.Process

	// streams and inputs are indexed by descriptor.
	streams []*stream
	inputs  []*input
	// Each of these is nil unless the job needs it.
	idle  *idleClock
	ring  *ring
	live  *liveQueue
	spill *spill.File

	// started guards pid and startErr, and done guards result. gone is closed
	// when what the job kept has ended too, and guards keptCleanup.
	started, done, gone chan struct{}
	pid                 int
	startErr            error
	result              atomic.Pointer[Result]
	keptCleanup         Cleanup

	// reported is closed when the job's processes have ended, and only its last output is to come.
	reported chan struct{}

	// ending keeps a new deadline from reaching what the job has kept.
	ending sync.Mutex
	ended  bool

	unwatchCaller, unwatchRunner func() bool
	onGone                       func()
}

// AwaitStart returns when the command runs, or with the reason why it can't.
// Only a Job from Launch needs it.
func (j *Job) AwaitStart() error {
	<-j.started
	return j.startErr
}

// PID is the command's process id, or zero if it was stopped before it ran. It
// is for display: once the command has ended, the number may be a stranger's.
func (j *Job) PID() int {
	<-j.started
	return j.pid
}

// Done is closed when Wait would no longer block.
func (j *Job) Done() <-chan struct{} { return j.done }

// Gone is closed when the job, and all that it kept, has ended.
func (j *Job) Gone() <-chan struct{} { return j.gone }

// Wait returns the result, which all callers share. Cancelling ctx ends only
// the wait. A job with live output that nobody reads may never end.
func (j *Job) Wait(ctx context.Context) (*Result, error) {
	if err := await(ctx, j.done); err != nil {
		return nil, err
	}
	return j.result.Load(), j.startErr
}

// TakeResult is Wait for the only one who wants the output. Later results have
// none, so that a process that the job keeps doesn't hold it in memory.
func (j *Job) TakeResult(ctx context.Context) (*Result, error) {
	result, err := j.Wait(ctx)
	if result != nil {
		bare := *result
		bare.Stdout.Data, bare.Stderr.Data, bare.Extra = nil, nil, nil
		j.result.Store(&bare)
	}
	return result, err
}

// Cancel begins to stop the job, and doesn't wait for that.
func (j *Job) Cancel() { j.stop(Canceled) }

// StopOptions override a job's own way of stopping.
type StopOptions struct {
	// Signal is the polite request, SIGTERM by default.
	Signal syscall.Signal
	// Grace replaces Spec.Grace. It can shorten a stop that is under way.
	Grace *time.Duration
}

// Stop ends the job with outcome Canceled, unless it has another already, and
// returns when it is gone. It also ends what the job has kept, and its result
// then has the cleanup of that. Cancelling ctx ends only the wait.
func (j *Job) Stop(ctx context.Context, options StopOptions) (*Result, error) {
	sig, grace := cmp.Or(options.Signal, syscall.SIGTERM), normalGrace(*cmp.Or(options.Grace, j.spec.Grace))
	if err := cmp.Or(checkSignal(sig), notNegative("grace", grace)); err != nil {
		return nil, err
	}
	j.stopWith(Canceled, sig, grace)
	if err := await(ctx, j.gone); err != nil {
		return nil, err
	}
	if j.keptCleanup == "" {
		return j.result.Load(), j.startErr
	}
	final := *j.result.Load()
	final.Cleanup = j.keptCleanup
	return &final, nil
}

// Signal sends sig to every process of the job, parents first, and doesn't wait
// for its delivery. It does nothing to a job that is gone.
func (j *Job) Signal(sig syscall.Signal) error {
	if err := cmp.Or(checkSignal(sig), j.AwaitStart()); err != nil || j.process == nil {
		return err
	}
	return j.process.Signal(sig)
}

// SetTimeout replaces the timeout with one that counts from now, or NoTimeout.
// It does nothing to a job that has ended or is being stopped.
func (j *Job) SetTimeout(timeout time.Duration) error {
	if err := checkTimeout("timeout", timeout); err != nil {
		return err
	}
	j.ending.Lock()
	defer j.ending.Unlock()
	if !j.ended {
		j.process.SetDeadline(deadline(time.Now(), normalTimeout(timeout)))
	}
	return nil
}

// Abandon closes the job's input pipes and discards its live output, so that a
// job that nobody attends to can come to its end.
func (j *Job) Abandon() {
	j.Discard()
	j.eachInput((*input).finish)
}

// ParseSignal takes a name such as "SIGINT" or "INT", or a number.
func ParseSignal(name string) (syscall.Signal, error) {
	sig := cmp.Or(platform.SignalNumber(name), platform.SignalNumber("SIG"+name))
	if number, err := strconv.Atoi(name); err == nil && checkSignal(syscall.Signal(number)) == nil {
		sig = syscall.Signal(number)
	}
	if sig == 0 {
		return 0, badOption("signal", "%q is not one of this system's", name)
	}
	return sig, nil
}

func checkSignal(sig syscall.Signal) error {
	if platform.SignalName(sig) == "" {
		return badOption("signal", "%d is not one of this system's", int(sig))
	}
	return nil
}

// await prefers an event that has happened to a context that has ended.
func await(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
	case <-ctx.Done():
		if !happened(event) {
			return ctx.Err()
		}
	}
	return nil
}

func happened(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}
