package protocol

import (
	"context"
	"errors"
	"sync"
	"syscall"
	"time"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/buffers"
	"github.com/pinfold-dev/pinfold/internal/engine"
	"github.com/pinfold-dev/pinfold/internal/option"
)

// heldJob is a job behind a handle.
type heldJob struct {
	*engine.Job
	// launched says that the handle came from the job's start, and so answers for its input and live output.
	launched bool

	mu sync.Mutex
	// turns has, for each set of requests that keep their order, what is closed when the latest is done.
	turns map[uint64]chan struct{}
}

// signalTurns is the set of job.signal. Those of job.next have a bit for each descriptor, and 0 is no output.
const signalTurns = 1

// takeTurn returns what to wait for, which is nil for nothing, and what ends the turn.
func (j *heldJob) takeTurn(set uint64) (before <-chan struct{}, end func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.turns == nil {
		j.turns = map[uint64]chan struct{}{}
	}
	done := make(chan struct{})
	before, j.turns[set] = j.turns[set], done
	return before, func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		if close(done); j.turns[set] == done {
			delete(j.turns, set)
		}
	}
}

// OnJob is the part of a request that names a job.
type OnJob struct {
	Envelope
	Job uint64 `json:"job"`
}

func (*OnJob) isOnJob() {}

func (r *OnJob) with(x *Exchange, serve func(*heldJob) (Answer, error)) (Answer, error) {
	job, err := Lookup[*heldJob](x.Session, "job", r.Job)
	if err != nil {
		return Answer{}, err
	}
	return serve(job)
}

// Wait is the part of a request that waits for a job.
type Wait struct {
	OnJob
	Timeout Timeout     `json:"timeout_ms"`
	Unread  Descriptors `json:"unread"`
}

// within runs a wait under the request's timeout. Zero only looks.
func (r *Wait) within(x *Exchange, job *heldJob, what string, wait func(context.Context) (Answer, error)) (Answer, error) {
	limit := r.Timeout.Or(api.NoTimeout)
	if err := option.CheckNumber("timeout", limit, true); err != nil {
		return Answer{}, err
	}
	release := job.Waiting(r.Unread, limit == api.NoTimeout)
	return later(func() (Answer, error) {
		defer release()
		ctx := x.Context
		if limit != api.NoTimeout {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, limit)
			defer cancel()
		}
		answer, err := wait(ctx)
		if errors.Is(err, context.DeadlineExceeded) {
			err = Errorf(KindTimeout, "timed out after %v waiting for %s", limit, what)
		}
		return answer, err
	})
}

// JobWait asks for the result.
type JobWait struct{ Wait }

// Serve is Request's.
func (r *JobWait) Serve(x *Exchange) (Answer, error) {
	return r.with(x, func(job *heldJob) (Answer, error) {
		wait := func(ctx context.Context) (Answer, error) { return resultAnswer(job.Wait(ctx)) }
		if engine.Happened(job.Done()) && r.Timeout.Or(0) >= 0 {
			return wait(x.Context)
		}
		return r.within(x, job, "the job to end", wait)
	})
}

// JobStop ends a job.
type JobStop struct {
	OnJob
	Signal Signal    `json:"signal"`
	Grace  *Duration `json:"grace_ms"`
}

// Serve is Request's.
func (r *JobStop) Serve(x *Exchange) (Answer, error) {
	return r.with(x, func(job *heldJob) (Answer, error) {
		options := api.StopOptions{Signal: syscall.Signal(r.Signal), Grace: (*time.Duration)(r.Grace)}
		// At once, so that stops keep their order.
		if err := job.BeginStop(options); err != nil {
			return Answer{}, err
		}
		return once(job.Gone(), func() (Answer, error) { return resultAnswer(job.Stop(x.Context, options)) })
	})
}

// JobSignal signals a job.
type JobSignal struct {
	OnJob
	Signal      Signal `json:"signal"`
	CommandOnly bool   `json:"command_only"`
}

// Serve is Request's.
func (r *JobSignal) Serve(x *Exchange) (Answer, error) {
	return r.with(x, func(job *heldJob) (Answer, error) {
		if r.Signal == 0 {
			return Answer{}, optionError(KindInvalid, "signal", "is missing")
		}
		before, end := job.takeTurn(signalTurns)
		return later(func() (Answer, error) {
			defer end()
			if before != nil {
				<-before // it waits only for the start
			}
			return Answer{}, job.Signal(syscall.Signal(r.Signal), r.CommandOnly)
		})
	})
}

// JobSetTimeout moves the deadline.
type JobSetTimeout struct {
	OnJob
	Timeout Timeout `json:"timeout_ms"`
}

// Serve is Request's.
func (r *JobSetTimeout) Serve(x *Exchange) (Answer, error) {
	return r.with(x, func(job *heldJob) (Answer, error) {
		if r.Timeout.Value == nil {
			return Answer{}, optionError(KindInvalid, "timeout", "is missing")
		}
		return Answer{}, job.SetTimeout(*r.Timeout.Value)
	})
}

// JobProcesses lists a job's live processes.
type JobProcesses struct{ OnJob }

// Serve is Request's.
func (r *JobProcesses) Serve(x *Exchange) (Answer, error) {
	type entry struct {
		PID     int     `json:"pid"`
		Command string  `json:"command"`
		CPU     float64 `json:"cpu_ms"`
		Memory  int64   `json:"memory_bytes"`
	}
	return r.with(x, func(job *heldJob) (Answer, error) {
		return later(func() (Answer, error) {
			members, err := job.Processes()
			entries := make([]entry, len(members))
			for i, m := range members {
				entries[i] = entry{m.PID, m.Command, milliseconds(m.CPU), m.MemoryBytes}
			}
			return Answer{OK: map[string]any{"processes": entries}}, err
		})
	})
}

// JobDrop frees a handle.
type JobDrop struct{ OnJob }

// Serve is Request's.
func (r *JobDrop) Serve(x *Exchange) (Answer, error) {
	return r.with(x, func(job *heldJob) (Answer, error) {
		if x.Session.Drop(r.Job); !job.launched {
			return Answer{}, nil
		}
		job.Abandon()
		go func() {
			<-job.Gone()
			answer, _ := resultAnswer(job.Wait(context.Background())) // a job that never started has no output
			buffers.NoteUnused(Reply{Body: answer.Body}.BodySize())
		}()
		return Answer{}, nil
	})
}
