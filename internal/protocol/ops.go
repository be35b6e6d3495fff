package protocol

import (
	"context"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/internal/version"
	"github.com/pinfold-dev/pinfold/platform"
)

// builtIn returns an op's handler, or nil.
func builtIn(op string) Handler {
	switch op {
	case "hello":
		return hello
	case "capabilities":
		return capabilities
	case "cancel":
		return cancelRequest
	case "runner.open":
		return openRunner
	case "runner.close":
		return closeRunner
	case "run":
		return run
	case "start":
		return start
	case "render":
		return render
	}
	return jobOp(op)
}

func later(wait func() (Answer, error)) (Answer, error) { return Answer{Later: wait}, nil }

func hello(context.Context, *Session, *Request) (Answer, error) {
	lost, _ := resultAnswer(&core.Result{
		Outcome: core.Lost, ExitCode: -1, Cleanup: core.Unverified,
		Containment: platform.Containment, Mechanism: platform.Mechanism,
	}, nil)
	return Answer{OK: map[string]any{"version": version.Number, "protocol": Version, "lost_result": lost.OK}}, nil
}

// CapabilityFields is core.Capabilities as JSON has it.
type CapabilityFields struct {
	Mechanism   string `json:"mechanism"`
	Containment string `json:"containment"`
	Version     string `json:"version"`
	Reason      string `json:"reason,omitzero"`
}

// DescribeCapabilities adds the version.
func DescribeCapabilities(c core.Capabilities) CapabilityFields {
	return CapabilityFields{Mechanism: c.Mechanism, Containment: c.Containment, Version: version.Number, Reason: c.Reason}
}

func capabilities(ctx context.Context, s *Session, r *Request) (Answer, error) {
	runner, err := s.runnerOf(r)
	if err != nil {
		return Answer{}, err
	}
	return later(func() (Answer, error) {
		found, err := runner.Probe(ctx, r.Caller)
		return Answer{OK: DescribeCapabilities(found)}, err
	})
}

func cancelRequest(_ context.Context, s *Session, r *Request) (Answer, error) {
	s.mu.Lock()
	cancel := s.open[r.Target].cancel
	s.mu.Unlock()
	if cancel != nil {
		cancel()
	}
	// A start whose reply crossed with the cancel must leave no job either.
	if job, err := Lookup[*heldJob](s, "job", r.Target); err == nil {
		job.Abandon()
		job.Cancel()
		return later(func() (Answer, error) {
			<-job.Gone()
			s.Drop(r.Target) // last, so that another cancel waits too
			return Answer{}, nil
		})
	}
	return Answer{}, nil
}

func (s *Session) runnerOf(r *Request) (*core.Runner, error) {
	if r.Runner == 0 {
		return s.runner, nil
	}
	return Lookup[*core.Runner](s, "Runner", r.Runner)
}

func openRunner(_ context.Context, s *Session, r *Request) (Answer, error) {
	var defaults core.Spec
	if r.Spec != nil {
		defaults = *r.Spec
	}
	runner, err := core.NewRunner(defaults)
	if err != nil {
		return Answer{}, err
	}
	return Answer{}, s.Hold(r, runner)
}

func closeRunner(_ context.Context, s *Session, r *Request) (Answer, error) {
	runner, err := Lookup[*core.Runner](s, "Runner", r.Runner)
	if err != nil {
		return Answer{}, nil // it has no jobs, which is all that was asked
	}
	runner.BeginClose() // at once, so that a launch that follows is refused
	return later(func() (Answer, error) {
		// The handle goes last, so that another close waits too.
		defer s.Drop(r.Runner)
		return Answer{}, runner.Close()
	})
}

func (s *Session) launch(ctx context.Context, r *Request, mode core.LaunchMode) (*core.Job, error) {
	runner, err := s.runnerOf(r)
	if err != nil {
		return nil, err
	}
	if r.Spec == nil {
		return nil, optionError(KindInvalid, "spec", "is missing")
	}
	if r.Timeout.value != nil || r.Grace != nil {
		return nil, optionError(KindInvalid, "spec", "is where timeout_ms and grace_ms belong")
	}
	if r.Canceled {
		ctx = alreadyCanceled()
	}
	mode.CopyInput = r.borrowed && r.Spec.Input != nil // a Runner's is the session's own
	job, err := runner.Launch(ctx, *r.Spec, mode)
	r.Body, r.Spec.Input = nil, nil // the request outlasts a loan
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

func run(ctx context.Context, s *Session, r *Request) (Answer, error) {
	if r.Spec != nil && (r.Spec.Live != nil || r.Spec.LiveAll) {
		return Answer{}, optionError(KindInvalid, "live", "needs a job to read from, so use start")
	}
	if r.Document && r.Spec != nil && len(r.Spec.ExtraPipes) > 0 {
		return Answer{}, optionError(KindInvalid, "document", "has no place for the output of extra_pipes")
	}
	job, err := s.launch(ctx, r, core.LaunchMode{AsRun: true, HoldThread: r.Hold})
	if err != nil {
		return Answer{}, err
	}
	return onceDone(job, func() (Answer, error) {
		// A cancel stops the job, and the reply then waits for the cleanup.
		result, err := job.TakeResult(context.Background())
		if r.Document {
			return documentAnswer(result, err)
		}
		answer, err := resultAnswer(result, err)
		answer.owned = true // a run has no handle to ask again with
		return answer, err
	})
}

// onceDone answers at once if it can, which spares a goroutine and a wake-up.
func onceDone(job *core.Job, wait func() (Answer, error)) (Answer, error) {
	select {
	case <-job.Done():
		return wait()
	default:
		return later(wait)
	}
}

func start(ctx context.Context, s *Session, r *Request) (Answer, error) {
	if r.ID == 0 {
		return Answer{}, nil // a job that nobody could ever name
	}
	// The job outlives its request, so it doesn't take the request's context.
	job, err := s.launch(context.Background(), r, core.LaunchMode{AsRun: r.AsRun})
	if err != nil {
		return Answer{}, err
	}
	held := s.Hold(r, &heldJob{Job: job})
	return later(func() (Answer, error) {
		unwatch := context.AfterFunc(ctx, job.Cancel)
		err := job.AwaitStart()
		if interrupted := !unwatch(); err == nil && (interrupted || held != nil || r.Canceled || ctx.Err() != nil) {
			err = Errorf(KindCanceled, "the start was canceled")
		}
		if err != nil {
			_, _ = job.Stop(context.Background(), core.StopOptions{}) // only to wait for the cleanup
			s.Drop(r.ID)
			return Answer{}, err
		}
		return Answer{OK: struct {
			PID *int `json:"pid"`
		}{pidOrNull(job.PID())}}, nil
	})
}

func render(_ context.Context, _ *Session, r *Request) (Answer, error) {
	result, err := parseResult(r.Result, r.Body)
	if err != nil {
		return Answer{}, err
	}
	return Answer{Body: [][]byte{[]byte(result.Render())}}, nil
}
