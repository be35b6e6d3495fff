package protocol

import (
	"context"
	"errors"
	"io"
	"maps"
	"sync"
	"syscall"
	"time"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/internal/buffers"
	"github.com/pinfold-dev/pinfold/internal/pattern"
)

// maxGroupBytes bounds a reply, in which nested groups each repeat the match.
const maxGroupBytes = 4 << 20

// heldJob is a job behind a handle.
type heldJob struct {
	*core.Job
	mu sync.Mutex
	// lastTurn is closed when the latest request in a line is done.
	lastTurn map[line]chan struct{}
	pieces   map[int]*pieces
}

// line is a set of requests that take their turns in order.
type line struct {
	kind string
	// fds has a bit for each descriptor that the requests name.
	fds uint64
}

// joinLine returns what to wait for, which is nil for nothing, and what to close
// at the end of the turn.
func (j *heldJob) joinLine(kind string, fds ...int) (before <-chan struct{}, done chan struct{}) {
	l := line{kind: kind}
	for _, fd := range fds {
		l.fds |= 1 << uint(fd)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.lastTurn == nil {
		j.lastTurn = map[line]chan struct{}{}
	}
	// Finished lines go, or a client could grow this with ever new descriptors.
	maps.DeleteFunc(j.lastTurn, func(_ line, turn chan struct{}) bool {
		select {
		case <-turn:
			return true
		default:
			return false
		}
	})
	before, done = j.lastTurn[l], make(chan struct{})
	j.lastTurn[l] = done
	return before, done
}

type jobHandler func(ctx context.Context, job *heldJob, r *Request) (Answer, error)

func jobOp(op string) Handler {
	var handle jobHandler
	switch op {
	case "job.wait":
		handle = waitJob
	case "job.stop":
		handle = stopJob
	case "job.signal":
		handle = signalJob
	case "job.set_timeout":
		handle = setTimeout
	case "job.write", "job.close_input":
		handle = useInput
	case "job.next":
		handle = nextChunk
	case "job.discard":
		handle = discardLive
	case "job.read":
		handle = readRing
	case "job.wait_for":
		handle = waitFor
	case "job.drop":
		handle = abandonJob
	default:
		return nil
	}
	return func(ctx context.Context, s *Session, r *Request) (Answer, error) {
		job, err := Lookup[*heldJob](s, "job", r.Job)
		if err != nil {
			return Answer{}, err
		}
		if op == "job.drop" {
			s.Drop(r.Job)
		}
		return handle(ctx, job, r)
	}
}

// inTurn runs step after the earlier steps of its line. A cancel ends only the
// wait for it, since half a write would corrupt the ones that follow.
func inTurn(ctx context.Context, before <-chan struct{}, done chan struct{}, step func() error) (Answer, error) {
	var err error
	go func() {
		if before != nil {
			<-before
		}
		err = step()
		close(done)
	}()
	return later(func() (Answer, error) {
		select {
		case <-done:
			return Answer{}, err
		case <-ctx.Done():
			return Answer{}, ctx.Err()
		}
	})
}

// within runs a wait under the request's timeout. Zero only looks.
func within(ctx context.Context, r *Request, what string, wait func(context.Context) (Answer, error)) (Answer, error) {
	limit := core.NoTimeout
	if r.Timeout.value != nil {
		limit = *r.Timeout.value
	}
	if limit < 0 {
		return Answer{}, optionError(KindInvalid, "timeout", "can't be negative")
	}
	return later(func() (Answer, error) {
		if limit != core.NoTimeout {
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

func waitJob(ctx context.Context, job *heldJob, r *Request) (Answer, error) {
	wait := func(ctx context.Context) (Answer, error) { return resultAnswer(job.Wait(ctx)) }
	if r.Timeout.value == nil {
		return onceDone(job.Job, func() (Answer, error) { return wait(ctx) })
	}
	return within(ctx, r, "the job to end", wait)
}

func stopJob(ctx context.Context, job *heldJob, r *Request) (Answer, error) {
	options := core.StopOptions{Grace: (*time.Duration)(r.Grace)}
	if r.Signal != nil {
		options.Signal = syscall.Signal(*r.Signal)
	}
	// The first call only sets the stop going, so that stops keep their order.
	if result, err := job.Stop(alreadyCanceled(), options); !errors.Is(err, context.Canceled) {
		return resultAnswer(result, err)
	}
	return later(func() (Answer, error) { return resultAnswer(job.Stop(ctx, options)) })
}

func signalJob(ctx context.Context, job *heldJob, r *Request) (Answer, error) {
	if r.Signal == nil {
		return Answer{}, optionError(KindInvalid, "signal", "is missing")
	}
	before, done := job.joinLine("signal")
	return inTurn(ctx, before, done, func() error { return job.Signal(syscall.Signal(*r.Signal)) })
}

func setTimeout(_ context.Context, job *heldJob, r *Request) (Answer, error) {
	if r.Timeout.value == nil {
		return Answer{}, optionError(KindInvalid, "timeout", "is missing")
	}
	return Answer{}, job.SetTimeout(*r.Timeout.value)
}

func useInput(ctx context.Context, job *heldJob, r *Request) (Answer, error) {
	pipe, err := job.Input(r.FD)
	if err != nil {
		return Answer{}, err
	}
	before, done := job.joinLine("input", r.FD)
	if r.Op == "job.close_input" {
		return inTurn(ctx, before, done, pipe.Close)
	}
	rest := r.Body
	r.Body = nil // the request outlasts a loan
	if before == nil && len(rest) > 0 {
		// Most writes fit in the pipe, and then need no copy and no goroutine.
		if rest = rest[job.Offer(r.FD, rest):]; len(rest) == 0 {
			close(done)
			return Answer{}, nil
		}
	}
	if r.borrowed {
		rest = append(buffers.Get(len(rest)), rest...)
	}
	return inTurn(ctx, before, done, func() error {
		_, err := pipe.Write(rest)
		if r.borrowed {
			buffers.Put(rest)
		}
		return err
	})
}

func nextChunk(ctx context.Context, job *heldJob, r *Request) (Answer, error) {
	next := func(ctx context.Context) (core.Chunk, error) { return job.Next(ctx, r.FDs...) }
	var before <-chan struct{}
	if r.Piece != 0 {
		numbered, fromJob := job.piecesOf(r.FDs), next
		next = func(ctx context.Context) (core.Chunk, error) { return numbered.get(ctx, r.Piece, fromJob) }
	} else {
		// A turn lasts until its reply is out, so that no reply overtakes another.
		var done chan struct{}
		before, done = job.joinLine("next", r.FDs...)
		r.afterReply = func() { close(done) }
	}
	if before == nil {
		if answer, err := chunkAnswer(next(alreadyCanceled())); !errors.Is(err, context.Canceled) {
			return answer, err
		}
	}
	return later(func() (Answer, error) {
		if before != nil {
			<-before // it ends with a chunk, a cancel or the job
		}
		return chunkAnswer(next(ctx))
	})
}

func chunkAnswer(chunk core.Chunk, err error) (Answer, error) {
	fields := struct {
		FD     int  `json:"fd,omitzero"`
		Binary bool `json:"binary"`
		Done   bool `json:"done"`
	}{FD: chunk.FD, Binary: chunk.Binary}
	if errors.Is(err, io.EOF) {
		fields.Done, err = true, nil
	}
	return Answer{OK: &fields, Body: [][]byte{chunk.Data}, owned: true}, err
}

func discardLive(_ context.Context, job *heldJob, r *Request) (Answer, error) {
	job.Discard(r.FDs...)
	return Answer{}, nil
}

func readRing(_ context.Context, job *heldJob, r *Request) (Answer, error) {
	found, err := job.Read(r.Cursor)
	return Answer{OK: struct {
		Cursor int64 `json:"cursor"`
		Gap    int64 `json:"gap"`
		Done   bool  `json:"done"`
		Binary bool  `json:"binary"`
	}{found.Cursor, found.Gap, found.Done, found.Binary}, Body: [][]byte{found.Data}}, err
}

func waitFor(ctx context.Context, job *heldJob, r *Request) (Answer, error) {
	var wanted string
	var find func(context.Context) (core.Match, error)
	switch {
	case (r.Text == nil) == (r.Pattern == nil):
		return Answer{}, optionError(KindInvalid, "text", "or pattern must be given, and not both")
	case r.Text != nil:
		wanted = string(*r.Text)
		find = func(ctx context.Context) (core.Match, error) { return job.WaitFor(ctx, wanted, r.Cursor) }
	default:
		wanted = *r.Pattern
		expression, err := pattern.Compile(wanted)
		if err != nil {
			return Answer{}, optionError(KindInvalid, "pattern", err.Error())
		}
		find = func(ctx context.Context) (core.Match, error) { return job.WaitForPattern(ctx, expression, r.Cursor) }
	}
	return within(ctx, r, `"`+wanted+`"`, func(ctx context.Context) (Answer, error) {
		match, err := find(ctx)
		size := 0
		for _, group := range match.Groups {
			if group != nil {
				size += len(*group)
			}
		}
		if size > maxGroupBytes {
			return Answer{}, optionError(KindInvalid, "pattern", "has groups that matched over the limit of 4 MiB in all")
		}
		return Answer{OK: struct {
			Match  string    `json:"match"`
			Groups []*string `json:"groups"`
			Cursor int64     `json:"cursor"`
		}{match.Text, match.Groups, match.Cursor}}, err
	})
}

// abandonJob lets the writes that were sent before it go first.
func abandonJob(_ context.Context, job *heldJob, _ *Request) (Answer, error) {
	job.Discard()
	job.mu.Lock()
	defer job.mu.Unlock()
	pending := maps.Clone(job.lastTurn)
	go func() {
		for _, turn := range pending {
			<-turn // the job's end fails any write that still waits
		}
		job.Abandon()
		<-job.Gone()
		answer, _ := resultAnswer(job.Wait(context.Background())) // a job that never started has no output
		buffers.NoteUnused(Reply{Body: answer.Body}.BodySize())
	}()
	return Answer{}, nil
}
