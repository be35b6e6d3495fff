package protocol

import (
	"context"
	"time"

	"github.com/pinfold-dev/pinfold/internal/engine"
	"github.com/pinfold-dev/pinfold/platform"
)

// Owner is what a runner's handle holds: a Runner, or a Shell around one.
type Owner interface {
	Runner() *engine.Runner
	Close() error
}

// OnRunner is the part of a request that names a Runner. Zero is the session's own.
type OnRunner struct {
	Envelope
	Runner uint64 `json:"runner"`
}

func (r *OnRunner) find(x *Exchange) (*engine.Runner, error) {
	if r.Runner == 0 {
		return x.Session.runner, nil
	}
	owner, err := Lookup[Owner](x.Session, "Runner", r.Runner)
	if err != nil {
		return nil, err
	}
	return owner.Runner(), nil
}

type heldRunner struct {
	runner *engine.Runner
	// release closes the files among its defaults.
	release func()
}

func (h heldRunner) Runner() *engine.Runner { return h.runner }

func (h heldRunner) Close() error {
	defer h.release()
	return h.runner.Close()
}

// RunnerOpen makes a Runner.
type RunnerOpen struct {
	Envelope
	Spec *Spec `json:"spec"`
}

// Serve is Request's.
func (r *RunnerOpen) Serve(x *Exchange) (Answer, error) {
	defaults, release, err := r.Spec.Open(x)
	if err != nil {
		return Answer{}, err
	}
	held := heldRunner{release: release}
	if held.runner, err = engine.NewRunner(defaults, x.Caller, nil); err != nil {
		release()
	} else if err = x.Hand(held); err != nil {
		held.Close()
	}
	return Answer{}, err
}

// RunnerClose ends a Runner's jobs.
type RunnerClose struct{ OnRunner }

// Serve is Request's.
func (r *RunnerClose) Serve(x *Exchange) (Answer, error) {
	owner, err := Lookup[Owner](x.Session, "Runner", r.Runner)
	if err != nil {
		return Answer{}, nil // it has no jobs, which is all that was asked
	}
	owner.Runner().BeginClose() // at once, so that a launch that follows is refused
	return later(func() (Answer, error) {
		// The handle goes last, so that another close waits too.
		defer x.Session.Drop(r.Runner)
		return Answer{}, owner.Close()
	})
}

// RunnerJobs lists a Runner's jobs.
type RunnerJobs struct{ OnRunner }

// Serve is Request's.
func (r *RunnerJobs) Serve(x *Exchange) (Answer, error) {
	type entry struct {
		ID      int       `json:"id"`
		PID     *int      `json:"pid"`
		Command rawText   `json:"command,omitzero"`
		Argv    []rawText `json:"argv,omitzero"`
	}
	runner, err := r.find(x)
	if err != nil {
		return Answer{}, err
	}
	jobs := runner.Jobs()
	return later(func() (Answer, error) {
		entries := []entry{}
		for _, job := range jobs {
			e := entry{ID: job.ID(), PID: pidOrNull(job.PID())}
			for _, arg := range job.Argv() {
				e.Argv = append(e.Argv, rawText(arg))
			}
			if e.Argv == nil {
				e.Command = rawText(job.Command())
			}
			if job.AwaitStart() == nil {
				entries = append(entries, e)
			}
		}
		return Answer{OK: map[string]any{"jobs": entries}}, nil
	})
}

// JobOpen makes a handle for one of a Runner's jobs.
type JobOpen struct {
	OnRunner
	Number int `json:"number"`
}

// Serve is Request's.
func (r *JobOpen) Serve(x *Exchange) (Answer, error) {
	runner, err := r.find(x)
	if err != nil {
		return Answer{}, err
	}
	job := runner.Job(r.Number)
	if job == nil {
		return Answer{}, Errorf(KindClosed, "job %d has ended, or is not this Runner's", r.Number)
	}
	return Answer{}, x.Hand(&heldJob{Job: job})
}

// Launch is what Run and Start share.
type Launch struct {
	OnRunner
	Spec     *Spec    `json:"spec"`
	Canceled bool     `json:"canceled"`
	Elapsed  Duration `json:"elapsed_ms"`

	// Admit may set these. Launched is told of the job, and Within is as in engine.Call.
	Launched func(*engine.Job) `json:"-"`
	Within   *platform.Sandbox `json:"-"`
}

func (r *Launch) launch(ctx context.Context, x *Exchange, call engine.Call) (*engine.Job, error) {
	runner, err := r.find(x)
	switch {
	case err != nil:
		return nil, err
	case r.Spec == nil:
		return nil, optionError(KindInvalid, "spec", "is missing")
	case r.Elapsed < 0 || r.Elapsed > Duration(365*24*time.Hour):
		return nil, optionError(KindInvalid, "elapsed", "must be from zero to a year")
	case r.Canceled:
		ctx = alreadyCanceled()
	}
	spec, release, err := r.Spec.Open(x)
	if err != nil {
		return nil, err
	}
	call.Host, call.Elapsed, call.Within, call.Release = x.Caller, time.Duration(r.Elapsed), r.Within, release
	job, err := runner.Launch(ctx, spec, call)
	if err == nil && r.Launched != nil {
		r.Launched(job)
	}
	return job, err
}

func alreadyCanceled() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

// Run runs a job to its end.
type Run struct {
	Launch
	Document bool `json:"document"`
}

// Serve is Request's.
func (r *Run) Serve(x *Exchange) (Answer, error) {
	if r.Spec != nil {
		if err := engine.CheckRun(&r.Spec.Spec); err != nil {
			return Answer{}, err
		} else if r.Document && len(r.Spec.ExtraPipes) > 0 {
			return Answer{}, optionError(KindInvalid, "document", "has no place for the output of extra_pipes")
		}
	}
	job, err := r.launch(x.Context, x, engine.Call{AsRun: true, Hold: x.Hold})
	if err != nil {
		return Answer{}, err
	}
	// A cancel stops the job, and the reply then waits for the cleanup.
	return once(job.Done(), func() (Answer, error) {
		result, sole, err := job.TakeResult()
		if r.Document {
			return documentAnswer(result, err)
		}
		answer, err := resultAnswer(result, err)
		answer.owned = sole
		return answer, err
	})
}

// Start starts a job, whose handle is its id.
type Start struct {
	Launch
	AsRun bool `json:"as_run"`
}

// Serve is Request's.
func (r *Start) Serve(x *Exchange) (Answer, error) {
	if r.ID == 0 {
		return Answer{}, nil // a job that nobody could ever name
	}
	// The job outlives its request, so it doesn't take the request's context.
	job, err := r.launch(context.Background(), x, engine.Call{AsRun: r.AsRun})
	if err != nil {
		return Answer{}, err
	}
	held := x.Hand(&heldJob{Job: job, launched: true})
	return later(func() (Answer, error) {
		unwatch := context.AfterFunc(x.Context, job.Cancel)
		err := job.AwaitStart()
		if interrupted := !unwatch(); err == nil && (interrupted || held != nil || r.Canceled || x.Context.Err() != nil) {
			err = Errorf(KindCanceled, "the start was canceled")
		}
		if err != nil {
			job.Cancel()
			<-job.Gone()
			x.Session.Drop(r.ID)
			return Answer{}, err
		}
		return Answer{OK: struct {
			PID *int `json:"pid"`
			ID  int  `json:"id"`
		}{pidOrNull(job.PID()), job.ID()}}, nil
	})
}
