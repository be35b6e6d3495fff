// Package engine is a job's life cycle and input. Package core is its public face,
// and leaves out the hooks that only the transports and the Shell need.
package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/option"
	"github.com/pinfold-dev/pinfold/platform"
)

// ShortJob is how long a caller that waits anyway serves a job on its own thread.
const ShortJob = 10 * time.Millisecond

// Runner holds defaults and owns jobs. It is safe for concurrent use.
type Runner struct {
	defaults api.Spec
	layer    Layer
	sandbox  *platform.Sandbox
	// closing is cancelled by Close, and every job watches it.
	closing context.Context
	close   context.CancelFunc
	closed  sync.Once

	// mu orders a launch against Close, so that Close waits for every job.
	mu      sync.Mutex
	pending sync.WaitGroup
	lastID  int
	jobs    map[int]*Job
}

// Layer shapes each job of a Runner, on the launching thread. It gets a complete
// and checked spec, and may change that and call.Host.Env, which Spec.Env is then
// laid over. finish is called once: with the result before anyone else has it, or
// with nil after a failure to start.
type Layer func(spec *api.Spec, call *Call) (finish func(*api.Result), err error)

// Call is what a launch takes beside its options.
type Call struct {
	Host Host
	// AsRun takes Run's default timeout, and ends the input after Spec.Input.
	AsRun bool
	// Hold lets Launch serve the job on the calling thread for this long. A job
	// that ends within it is faster for that.
	Hold time.Duration
	// Elapsed is how long ago the caller called.
	Elapsed time.Duration
	// Relayed says that the job's terminal is shown on the caller's own, which answers its questions.
	Relayed bool
	// Within stands in for the Runner's sandbox. It must stay open until the job is gone.
	Within *platform.Sandbox

	// Release, if set, is called once, as soon as the spec's Files are needed no more.
	Release func()

	// Given tells a Layer what the caller's spec was before the Runner's defaults.
	Given *api.Spec
	// Confined tells a Layer that the job has a sandbox of its own, tighter than its Runner's.
	Confined bool
	// OriginalEnv tells a Layer what Host.Env was before the options corrected it.
	OriginalEnv []string
	// Launched is Release for a Layer to set.
	Launched func()
	// Rename, if a Layer sets it, gives the command line to show for a process of the job.
	Rename func(command string) string
}

func (c *Call) release() {
	for _, release := range []func(){c.Release, c.Launched} {
		if release != nil {
			release()
		}
	}
	c.Release, c.Launched = nil, nil
}

// Default is never closed. Its jobs end with this program.
var Default = sync.OnceValue(func() *Runner { return newRunner(api.Spec{}, nil) })

// NewRunner checks the defaults, and makes their sandbox. layer may be nil.
func NewRunner(defaults api.Spec, host Host, layer Layer) (r *Runner, err error) {
	switch {
	case defaults.Command != "" || defaults.Argv != nil || defaults.Program != "":
		return nil, option.Bad("command", "belongs to a job, not to a Runner")
	case defaults.Live != nil || defaults.LiveAll:
		return nil, option.Bad("live", "belongs to a job, not to a Runner")
	}
	if err := checkOptions(new(Complete(defaults, api.Spec{}, true))); err != nil {
		return nil, err
	}
	r = newRunner(defaults, layer)
	if r.sandbox, err = OpenSandbox(&defaults, host, nil); err != nil {
		return nil, err
	}
	r.defaults.Sandbox = nil
	return r, nil
}

func newRunner(defaults api.Spec, layer Layer) *Runner {
	r := &Runner{defaults: defaults, layer: layer, jobs: map[int]*Job{}}
	r.closing, r.close = context.WithCancel(context.Background())
	return r
}

// Sandbox is the Runner's own, or nil.
func (r *Runner) Sandbox() *platform.Sandbox { return r.sandbox }

// Run runs a job to its end.
func (r *Runner) Run(ctx context.Context, spec api.Spec) (*api.Result, error) {
	if err := CheckRun(&spec); err != nil {
		return nil, err
	}
	job, err := r.Launch(ctx, spec, Call{AsRun: true, Hold: ShortJob})
	if err != nil {
		return nil, err
	}
	result, _, err := job.TakeResult()
	return result, err
}

// CheckRun refuses what needs a caller that has the Job.
func CheckRun(spec *api.Spec) error {
	if spec.Live != nil || spec.LiveAll {
		return option.Bad("live", "needs a job to read from, so use start")
	}
	return nil
}

// Start returns once the command runs.
func (r *Runner) Start(ctx context.Context, spec api.Spec) (*Job, error) {
	job, err := r.Launch(ctx, spec, Call{})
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

// Launch takes the calling thread's privileges and the host's directory and
// environment, and returns without waiting for the command to start. A failure
// to start may come from it, or later from Job.AwaitStart and Job.Wait.
// Cancelling ctx stops the job, until it has its result.
func (r *Runner) Launch(ctx context.Context, given api.Spec, call Call) (*Job, error) {
	called := time.Now().Add(-call.Elapsed)
	defer call.release()
	spec := Complete(given, r.defaults, call.AsRun)
	call.Given = &given
	if err := cmp.Or(checkCommand(&spec), checkOptions(&spec)); err != nil {
		return nil, err
	}
	job, err := r.admit(&spec, called)
	if err != nil {
		return nil, err
	}
	if err := job.launch(ctx, &call); err != nil {
		job.neverStarted("", err)
		return nil, err
	}
	return job, nil
}

func (r *Runner) admit(spec *api.Spec, called time.Time) (*Job, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closing.Err() != nil {
		return nil, fmt.Errorf("the Runner is %w", api.ErrClosed)
	}
	r.pending.Add(1)
	r.lastID++
	return newJob(r, r.lastID, spec, called), nil
}

// list makes a job known to Jobs, or unknown again.
func (r *Runner) list(job *Job, listed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if delete(r.jobs, job.id); listed {
		r.jobs[job.id] = job
	}
}

// Jobs lists those that run or keep processes, oldest first.
func (r *Runner) Jobs() []*Job {
	r.mu.Lock()
	defer r.mu.Unlock()
	jobs := slices.SortedFunc(maps.Values(r.jobs), func(a, b *Job) int { return a.id - b.id })
	for _, job := range jobs {
		job.share()
	}
	return jobs
}

// Job returns the one of Jobs that has this ID, or nil.
func (r *Runner) Job(id int) *Job {
	r.mu.Lock()
	defer r.mu.Unlock()
	job := r.jobs[id]
	if job != nil {
		job.share()
	}
	return job
}

// BeginClose refuses new jobs and begins to stop the others, without waiting.
func (r *Runner) BeginClose() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.close()
}

// Close returns when the Runner's jobs, and what they kept, have ended. It never fails.
func (r *Runner) Close() error {
	r.BeginClose()
	r.pending.Wait()
	if r.sandbox != nil {
		r.closed.Do(r.sandbox.Close)
	}
	return nil
}
