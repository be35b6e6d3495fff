package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/engine"
)

// maxJobs bounds those that live, and as many that have ended wait to be read.
const maxJobs = 64

func (s *Set) start(ctx context.Context, host engine.Host, data []byte) (func() (string, error), error) {
	spec, onTerminal, a := api.Spec{}, false, readArguments(data)
	a.require("command")
	if a.get("command", "a string", &spec.Command) && strings.TrimSpace(spec.Command) == "" {
		a.reject("command", "a bash command")
	}
	if a.get("pty", "true or false", &onTerminal) {
		spec.Pty = &api.Terminal{Off: !onTerminal}
	}
	wait := a.wait()
	if ms, ok := a.number("timeout_ms", "a number of milliseconds above 0, or left out", func(n float64) bool { return n > 0 }); ok {
		spec.Timeout = new(milliseconds(ms, api.NoTimeout))
	}
	if err := a.err(); err != nil {
		return nil, err
	}
	job, err := s.launch(spec, host)
	if err != nil {
		return nil, err
	}
	return func() (string, error) {
		text, err := s.follow(ctx, job, wait)
		if err != nil { // nobody has learnt its number
			job.Cancel()
			<-job.Gone()
			s.forget(job)
		}
		return text, err
	}, nil
}

func (s *Set) launch(spec api.Spec, host engine.Host) (*engine.Job, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.Runner().Jobs()) >= maxJobs {
		return nil, fmt.Errorf("%d jobs are running, which is the limit, so nothing was started. List them with shell_jobs, and end one with shell_stop", maxJobs)
	}
	// The job outlives its call, so it doesn't take the call's context.
	job, err := s.Runner().Launch(context.Background(), spec, engine.Call{Host: host})
	if err != nil {
		return nil, err
	}
	if s.untold = append(s.untold, job); len(s.untold) > 2*maxJobs {
		oldest := max(0, slices.IndexFunc(s.untold, hasEnded))
		s.untold = slices.Delete(s.untold, oldest, oldest+1)
	}
	return job, nil
}

func hasEnded(job *engine.Job) bool { return engine.Happened(job.Gone()) }

func (s *Set) forget(job *engine.Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.untold = slices.DeleteFunc(s.untold, func(other *engine.Job) bool { return other == job })
}

// jobs lists those that run, whoever started them, and those whose end is untold.
func (s *Set) jobs() []*engine.Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	jobs := slices.Concat(s.untold, s.Runner().Jobs())
	slices.SortFunc(jobs, func(a, b *engine.Job) int { return a.ID() - b.ID() })
	return slices.Compact(jobs)
}

func (s *Set) find(number int, a *arguments) (*engine.Job, error) {
	if err := a.err(); err != nil {
		return nil, err
	}
	for _, job := range s.jobs() {
		if job.ID() == number {
			return job, nil
		}
	}
	return nil, fmt.Errorf("there is no job %d: it has ended, or never ran. shell_jobs lists the jobs", number)
}

func (s *Set) send(ctx context.Context, _ engine.Host, data []byte) (func() (string, error), error) {
	text, keys, a := "", []string(nil), readArguments(data)
	number := a.job()
	a.get("text", "a string", &text)
	a.get("keys", `a list of names, such as ["enter"]`, &keys)
	wait := a.wait()
	job, err := s.find(number, a)
	if err != nil {
		return nil, err
	}
	var untyped string
	if err := typeTo(job, text, keys); errors.Is(err, api.ErrClosed) {
		untyped, wait = "[nothing was typed, since the command has ended or takes no more input]\n", 0
	} else if err != nil {
		return nil, err
	}
	return func() (string, error) {
		// A server that listens for shortcut keys always waits for input, and must still be worth waiting on.
		if text == "" && len(keys) == 0 && a.has("wait_ms") {
			until := time.Now().Add(wait)
			waiting, cancel := context.WithDeadline(ctx, until)
			job.AwaitNews(waiting)
			cancel()
			wait = max(0, time.Until(until))
		}
		progress, err := s.follow(ctx, job, wait)
		return progress + untyped, err
	}, nil
}

// typeTo doesn't wait until the job has read it. The progress does.
func typeTo(job *engine.Job, text string, keys []string) error {
	switch {
	case text == "" && len(keys) == 0:
		return nil
	case engine.Happened(job.Done()):
		return api.ErrClosed
	case !job.HasTerminal() && (len(keys) > 0 || job.CheckInput(0) != nil):
		return fmt.Errorf("job %d has no terminal, so nothing was typed. End it with shell_stop, or run its command again with pty: true", job.ID())
	}
	refusal := func(pending *engine.Pending) error {
		if engine.Happened(pending.Done) {
			return pending.Err
		}
		return nil
	}
	if len(keys) == 0 {
		return refusal(job.Send(engine.Write{Data: []byte(text), IsText: true}))
	}
	err := job.CheckKeys(keys)
	if err == nil && text != "" {
		err = typeTo(job, text, nil)
	}
	if err == nil {
		err = refusal(job.Press(keys))
	}
	return err
}

func (s *Set) stop(ctx context.Context, _ engine.Host, data []byte) (func() (string, error), error) {
	a := readArguments(data)
	job, err := s.find(a.job(), a)
	if err != nil {
		return nil, err
	}
	job.Cancel()
	return func() (string, error) {
		select {
		case <-job.Gone():
		case <-ctx.Done():
		}
		return s.follow(ctx, job, 0)
	}, nil
}

func (s *Set) list(_ context.Context, _ engine.Host, data []byte) (func() (string, error), error) {
	return func() (string, error) { return describeJobs(s.jobs(), s.Cwd()), nil }, readArguments(data).err()
}
