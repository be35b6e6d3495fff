package engine

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/option"
	"github.com/pinfold-dev/pinfold/internal/output"
	"github.com/pinfold-dev/pinfold/internal/output/spill"
	"github.com/pinfold-dev/pinfold/platform"
)

// Job is a command and all that it starts. core.Job documents the methods that
// both have. All are safe for concurrent use.
type Job struct {
	runner *Runner
	id     int
	// script and argv are the command as the caller gave it.
	script string
	argv   []string
	spec   *api.Spec
	called time.Time

	// process is nil if the job was cancelled before its launch.
	process *platform.Process
	log     *output.Log
	// streams and inputs are indexed by descriptor.
	streams []*stream
	inputs  []*input
	// Each of these is nil unless the job needs it.
	live                *output.Reader
	terminal            *terminal
	idle                *idleClock
	spill               *spill.File
	spillPath           string
	sandbox, ownSandbox *platform.Sandbox
	finish              func(*api.Result)
	rename              func(command string) string

	// started guards pid and startErr. done is closed when the command has its
	// result, and gone when what it kept has ended too.
	started, done, gone chan struct{}
	pid                 int
	startErr            error
	// reported says that the command's report has come, so the pipes are about to be told to finish.
	reported  atomic.Bool
	stopAsked atomic.Bool
	// resultTold says that a Progress has given the result.
	resultTold atomic.Bool

	// mu also keeps a new deadline from reaching what the job has kept.
	mu     sync.Mutex
	ended  bool
	result *api.Result
	// keptCleanup is that of the kept processes, once they are gone.
	keptCleanup api.Cleanup
	keptFate    string
	// shared says that someone besides its launcher has the job.
	shared bool

	unwatchCaller, unwatchRunner func() bool
}

// ID counts the Runner's jobs, from 1.
func (j *Job) ID() int { return j.id }

// Command is the string, or the argv with spaces between.
func (j *Job) Command() string { return j.script + strings.Join(j.argv, " ") }

// Argv is nil if the command is a string.
func (j *Job) Argv() []string { return j.argv }

// AwaitStart returns when the command runs, or with the reason why it can't.
func (j *Job) AwaitStart() error {
	<-j.started
	return j.startErr
}

// PID waits for the start.
func (j *Job) PID() int {
	<-j.started
	return j.pid
}

// Done is closed when Wait would no longer block.
func (j *Job) Done() <-chan struct{} { return j.done }

// Gone is closed when the job, and all that it kept, has ended. If it kept nothing, that comes before Done.
func (j *Job) Gone() <-chan struct{} { return j.gone }

// Wait returns the result, which all callers share.
func (j *Job) Wait(ctx context.Context) (*api.Result, error) {
	if err := await(ctx, j.done); err != nil {
		return nil, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.result, j.startErr
}

// TakeResult is Wait for the launcher of a run, who has no more use for the job.
// sole says that nobody else can have the output's memory.
func (j *Job) TakeResult() (_ *api.Result, sole bool, _ error) {
	<-j.done
	j.mu.Lock()
	defer j.mu.Unlock()
	result := j.result
	// A process that the job keeps must not hold a large output in memory.
	if result != nil && result.Cleanup == api.Kept && len(result.Stdout.Data)+len(result.Stderr.Data) > 2*output.Window {
		bare := *result
		for _, out := range []*api.Output{&bare.Stdout, &bare.Stderr} {
			out.Data, out.Truncated = nil, out.Bytes > 0
		}
		j.result = &bare
	}
	return result, result != nil && result.Cleanup != api.Kept && !j.shared, j.startErr
}

func (j *Job) share() {
	j.log.Want()
	j.mu.Lock()
	defer j.mu.Unlock()
	j.shared = true
}

// latestResult has the cleanup of what the job kept, once that is gone.
func (j *Job) latestResult() (*api.Result, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.keptCleanup == "" {
		return j.result, j.startErr
	}
	final := *j.result
	// They didn't end with the command, as Render would otherwise say.
	final.Cleanup, final.Outlived = j.keptCleanup, false
	if final.Notes = slices.Clip(final.Notes); j.keptFate != "" && final.Cleanup != api.Incomplete {
		final.Notes = append(final.Notes, "the processes that it kept "+j.keptFate)
	}
	return &final, nil
}

// Cancel begins to stop the job, and doesn't wait for that.
func (j *Job) Cancel() { j.stop(api.Canceled) }

// BeginStop is Stop without the wait.
func (j *Job) BeginStop(options api.StopOptions) error {
	sig, grace := cmp.Or(options.Signal, syscall.SIGTERM), normalGrace(*cmp.Or(options.Grace, j.spec.Grace))
	if err := cmp.Or(checkSignal(sig), option.CheckNumber("grace", grace, true)); err != nil {
		return err
	}
	j.stopWith(api.Canceled, sig, grace)
	return nil
}

// Stop ends the job and what it kept.
func (j *Job) Stop(ctx context.Context, options api.StopOptions) (*api.Result, error) {
	if err := j.BeginStop(options); err != nil {
		return nil, err
	}
	if err := await(ctx, j.gone); err != nil {
		return nil, err
	}
	<-j.done // which is about to be closed
	return j.latestResult()
}

func (j *Job) stop(cause api.Outcome) { j.stopWith(cause, syscall.SIGTERM, *j.spec.Grace) }

func (j *Job) stopWith(cause api.Outcome, sig syscall.Signal, grace time.Duration) {
	if sig == syscall.SIGKILL {
		grace = 0 // also in a stop that is under way, whose first signal stands
	}
	if j.process == nil {
		return
	}
	if cause == api.Canceled && !Happened(j.gone) {
		j.stopAsked.Store(true)
	}
	j.process.Stop(cause, sig, grace)
	if j.live != nil {
		j.live.Stopping(grace)
	}
}

// Signal sends sig to every process of the job, or only to the command.
func (j *Job) Signal(sig syscall.Signal, commandOnly bool) error {
	if err := cmp.Or(checkSignal(sig), j.AwaitStart()); err != nil || j.process == nil {
		return err
	}
	if commandOnly {
		return j.process.SignalCommand(sig)
	}
	return j.process.Signal(sig)
}

// SetTimeout counts from now.
func (j *Job) SetTimeout(timeout time.Duration) error {
	if err := option.CheckNumber("timeout", timeout, false); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.ended {
		j.process.SetDeadline(deadline(time.Now(), normalTimeout(timeout)))
	}
	return nil
}

// Abandon ends the job's input, after the pending writes, and discards its live
// output, so that a job that nobody attends to can come to its end.
func (j *Job) Abandon() {
	j.Discard()
	j.EndInputs()
}

// ParseSignal takes a name such as "SIGINT" or "INT", or a number.
func ParseSignal(name string) (syscall.Signal, error) {
	sig := cmp.Or(platform.SignalNumber(name), platform.SignalNumber("SIG"+name))
	if number, err := strconv.Atoi(name); err == nil && checkSignal(syscall.Signal(number)) == nil {
		sig = syscall.Signal(number)
	}
	if sig == 0 {
		return 0, option.Bad("signal", "%q is not one of this system's", name)
	}
	return sig, nil
}

func checkSignal(sig syscall.Signal) error {
	if platform.SignalName(sig) == "" {
		return option.Bad("signal", "%d is not one of this system's", int(sig))
	}
	return nil
}

// await prefers an event that has happened to a context that has ended.
func await(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
	case <-ctx.Done():
		if !Happened(event) {
			return ctx.Err()
		}
	}
	return nil
}

// Happened says whether the channel is closed.
func Happened(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}
