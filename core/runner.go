package core

import (
	"context"

	"github.com/pinfold-dev/pinfold/internal/engine"
	"github.com/pinfold-dev/pinfold/platform"
)

// Run is Runner.Run without defaults of the caller's.
func Run(ctx context.Context, spec Spec) (*Result, error) { return engine.Default().Run(ctx, spec) }

// Start is Runner.Start without defaults of the caller's.
func Start(ctx context.Context, spec Spec) (*Job, error) {
	return (*Runner)(engine.Default()).Start(ctx, spec)
}

// Probe is Runner.Probe with the default keeper.
func Probe(ctx context.Context) (Capabilities, error) { return (*Runner)(engine.Default()).Probe(ctx) }

// CloseIdleKeepers ends the helper processes that wait for a next job. They end
// by themselves after 30 s or with this program, so it is only for a program
// that wants to have no child left at a given moment.
func CloseIdleKeepers() { platform.CloseIdleKeepers() }

// Runner holds defaults and owns jobs. It is safe for concurrent use.
type Runner engine.Runner

// NewRunner returns a Runner whose jobs take from defaults each option that
// their own Spec leaves open. Env is merged name by name. The Runner keeps the
// pointers, maps and files of defaults, so leave what they hold unchanged.
func NewRunner(defaults Spec) (*Runner, error) {
	r, err := engine.NewRunner(defaults, engine.Host{}, nil)
	return (*Runner)(r), err
}

func (r *Runner) inner() *engine.Runner { return (*engine.Runner)(r) }

// Run runs a job to its end. Cancelling ctx stops the job, and gives a Result
// with outcome Canceled once the cleanup is done.
func (r *Runner) Run(ctx context.Context, spec Spec) (*Result, error) {
	return r.inner().Run(ctx, spec)
}

// Start returns once the command runs. Cancelling ctx stops the job, until the
// job has its result.
func (r *Runner) Start(ctx context.Context, spec Spec) (*Job, error) {
	job, err := r.inner().Start(ctx, spec)
	return (*Job)(job), err
}

// Jobs lists those that run or keep processes, oldest first, those of Run too.
func (r *Runner) Jobs() (jobs []*Job) {
	for _, job := range r.inner().Jobs() {
		jobs = append(jobs, (*Job)(job))
	}
	return jobs
}

// Probe finds out how jobs are held, by running one with the Runner's keeper. A
// system without a mechanism is an answer, and a bad keeper an error.
func (r *Runner) Probe(ctx context.Context) (Capabilities, error) {
	return r.inner().Probe(ctx, engine.Host{})
}

// Close stops the Runner's jobs and what they kept, each with its own grace,
// and returns when they have ended. It never fails, and may be called again.
func (r *Runner) Close() error { return r.inner().Close() }
