package core

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/pinfold-dev/pinfold/platform"
)

// shortJob is how long Run serves a job on the calling thread, before it hands
// the job to goroutines and frees the thread.
const shortJob = 10 * time.Millisecond

// Runner holds defaults and owns jobs. It is safe for concurrent use.
type Runner struct {
	defaults Spec
	// closing is cancelled by Close, and every job watches it.
	closing context.Context
	close   context.CancelFunc
	// mu orders a launch against Close, so that Close waits for every job.
	mu   sync.Mutex
	jobs sync.WaitGroup
}

// defaultRunner is never closed. Its jobs end with this program.
var defaultRunner = sync.OnceValue(func() *Runner { return newRunner(Spec{}) })

// Run is Runner.Run without defaults of the caller's.
func Run(ctx context.Context, spec Spec) (*Result, error) { return defaultRunner().Run(ctx, spec) }

// Start is Runner.Start without defaults of the caller's.
func Start(ctx context.Context, spec Spec) (*Job, error) { return defaultRunner().Start(ctx, spec) }

// CloseIdleKeepers ends the helper processes that wait for a next job. They end
// by themselves after 30 s or with this program, so it is only for a program
// that wants to have no child left at a given moment.
func CloseIdleKeepers() { platform.CloseIdleKeepers() }

// NewRunner returns a Runner whose jobs take from defaults each option that
// their own Spec leaves open. Env is merged name by name. The Runner keeps the
// pointers and maps of defaults, so leave what they hold unchanged.
func NewRunner(defaults Spec) (*Runner, error) {
	switch {
	case defaults.Command != "" || defaults.Argv != nil || defaults.Program != "":
		return nil, badOption("command", "belongs to a job, not to a Runner")
	case defaults.Live != nil || defaults.LiveAll:
		return nil, badOption("live", "belongs to a job, not to a Runner")
	}
	complete := defaults.WithDefaults(true)
	if err := complete.checkOptions(); err != nil {
		return nil, err
	}
	return newRunner(defaults), nil
}

func newRunner(defaults Spec) *Runner {
	r := &Runner{defaults: defaults}
	r.closing, r.close = context.WithCancel(context.Background())
	return r
}

// Run runs a job to its end. Cancelling ctx stops the job, and gives a Result
// with outcome Canceled once the cleanup is done.
func (r *Runner) Run(ctx context.Context, spec Spec) (*Result, error) {
	if spec.Live != nil || spec.LiveAll {
		return nil, badOption("live", "needs a job to read from, so use start")
	}
	job, err := r.Launch(ctx, spec, LaunchMode{AsRun: true, HoldThread: shortJob})
	if err != nil {
		return nil, err
	}
	return job.TakeResult(context.WithoutCancel(ctx))
}

// Start returns once the command runs. Cancelling ctx stops the job, until the
// job has ended.
func (r *Runner) Start(ctx context.Context, spec Spec) (*Job, error) {
	job, err := r.Launch(ctx, spec, LaunchMode{})
	if err == nil {
		err = job.AwaitStart()
	}
	if err == nil && job.PID() == 0 {
		err = ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	return job, nil
}

// LaunchMode says how Launch stands in for Run or Start.
type LaunchMode struct {
	// AsRun takes Run's default timeout, closes the input pipes after
	// Spec.Input, and keeps no ring for Read and WaitFor.
	AsRun bool
	// HoldThread lets Launch serve the job on the calling thread for this
	// long. A job that ends within it is faster for that.
	HoldThread time.Duration
	// CopyInput makes Spec.Input the caller's again when Launch returns, and not
	// only when the job has ended.
	CopyInput bool
}

// Launch is for event loops and bindings. It takes the calling thread's
// privileges and the host's directory and environment, and returns without
// waiting for the command to start. A failure to start may come from it, or
// later from Job.AwaitStart and Job.Wait.
func (r *Runner) Launch(ctx context.Context, spec Spec, mode LaunchMode) (*Job, error) {
	called := time.Now()
	spec = spec.over(r.defaults).WithDefaults(mode.AsRun)
	if err := cmp.Or(spec.checkCommand(), spec.checkOptions(), spec.checkRequirement()); err != nil {
		return nil, err
	}
	command := spec.command(called)
	if err := spec.checkLive(command.Descriptors); err != nil {
		return nil, err
	}
	if err := r.admit(); err != nil {
		return nil, err
	}
	job := newJob(&spec, command.Descriptors, called, mode)
	job.onGone = r.jobs.Done
	command.Brief = mode.AsRun && job.isSimple()
	if ctx.Err() != nil {
		job.neverStarted(nil)
		return job, nil
	}
	process, err := platform.Launch(command, spec.Host.Remote)
	if err != nil {
		job.neverStarted(err)
		return nil, err
	}
	job.attend(ctx, r.closing, process, mode)
	return job, nil
}

func (r *Runner) admit() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closing.Err() != nil {
		return fmt.Errorf("the Runner is %w", ErrClosed)
	}
	r.jobs.Add(1)
	return nil
}

// BeginClose refuses new jobs and begins to stop the others, without waiting.
func (r *Runner) BeginClose() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.close()
}

// Close stops the Runner's jobs and what they kept, each with its own grace,
// and returns when they have ended. It never fails, and may be called again.
func (r *Runner) Close() error {
	r.BeginClose()
	r.jobs.Wait()
	return nil
}
