package protocol

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/output"
	"github.com/pinfold-dev/pinfold/internal/pattern"
)

// maxGroupBytes bounds a reply, in which nested groups each repeat the match.
const maxGroupBytes = 4 << 20

// OnStreams is the part of a request that names live streams.
type OnStreams struct {
	OnJob
	FDs Descriptors `json:"fds"`
}

// JobNext asks for live output.
type JobNext struct {
	OnStreams
	Piece  uint64      `json:"piece"`
	Unread Descriptors `json:"unread"`
}

// Serve is Request's.
func (r *JobNext) Serve(x *Exchange) (Answer, error) {
	return r.with(x, func(job *heldJob) (Answer, error) {
		var before <-chan struct{}
		if r.Piece == 0 {
			var set uint64
			for _, fd := range r.FDs {
				set |= 1 << uint(fd)
			}
			// A turn lasts until its reply is out, so that no reply overtakes another.
			before, x.afterReply = job.takeTurn(set)
		}
		if before == nil {
			if answer, err := chunkAnswer(job.Next(alreadyCanceled(), r.FDs, r.Piece)); !errors.Is(err, context.Canceled) {
				return answer, err
			}
		}
		release := job.Waiting(r.Unread, true)
		return later(func() (Answer, error) {
			defer release()
			if before != nil {
				<-before // it ends with a chunk, a cancel or the job
			}
			return chunkAnswer(job.Next(x.Context, r.FDs, r.Piece))
		})
	})
}

func chunkAnswer(chunk output.Chunk, err error) (Answer, error) {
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

// JobLeave says that live streams have lost their reader.
type JobLeave struct{ OnStreams }

// Serve is Request's.
func (r *JobLeave) Serve(x *Exchange) (Answer, error) {
	return r.with(x, func(job *heldJob) (Answer, error) {
		job.Leave(r.FDs)
		return Answer{}, nil
	})
}

// JobDiscard ends live streams.
type JobDiscard struct{ OnStreams }

// Serve is Request's.
func (r *JobDiscard) Serve(x *Exchange) (Answer, error) {
	return r.with(x, func(job *heldJob) (Answer, error) {
		job.Discard(r.FDs...)
		return Answer{}, nil
	})
}

// JobRead asks for the log from a cursor.
type JobRead struct {
	OnJob
	Cursor int64 `json:"cursor"`
}

// Serve is Request's.
func (r *JobRead) Serve(x *Exchange) (Answer, error) {
	return r.with(x, func(job *heldJob) (Answer, error) {
		found, err := job.Read(r.Cursor)
		return Answer{OK: struct {
			Cursor int64 `json:"cursor"`
			Gap    int64 `json:"gap"`
			Done   bool  `json:"done"`
			Binary bool  `json:"binary"`
		}{found.Cursor, found.Gap, found.Done, found.Binary}, Body: [][]byte{found.Data}, owned: true}, err
	})
}

// JobWaitFor searches the log.
type JobWaitFor struct {
	Wait
	Text    *rawText `json:"text"`
	Pattern *string  `json:"pattern"`
	Cursor  int64    `json:"cursor"`
}

// Serve is Request's.
func (r *JobWaitFor) Serve(x *Exchange) (Answer, error) {
	return r.with(x, func(job *heldJob) (Answer, error) {
		if (r.Text == nil) == (r.Pattern == nil) {
			return Answer{}, optionError(KindInvalid, "text", "or pattern must be given, and not both")
		} else if r.Text != nil {
			return r.within(x, job, fmt.Sprintf(`"%s"`, *r.Text), func(ctx context.Context) (Answer, error) {
				return matchAnswer(job.WaitFor(ctx, string(*r.Text), r.Cursor))
			})
		}
		expression, err := pattern.Compile(*r.Pattern)
		if err != nil {
			return Answer{}, optionError(KindInvalid, "pattern", err.Error())
		}
		return r.within(x, job, `"`+*r.Pattern+`"`, func(ctx context.Context) (Answer, error) {
			return matchAnswer(job.WaitForPattern(ctx, expression, r.Cursor))
		})
	})
}

func matchAnswer(match output.Match, err error) (Answer, error) {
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
}

// JobScreen asks what a terminal shows.
type JobScreen struct{ OnJob }

// Serve is Request's.
func (r *JobScreen) Serve(x *Exchange) (Answer, error) {
	return r.with(x, func(job *heldJob) (Answer, error) {
		return later(func() (Answer, error) {
			s, err := job.Screen()
			cursor := map[string]int{"row": s.Cursor.Row, "col": s.Cursor.Col}
			return Answer{OK: map[string]any{"text": s.Text, "cursor": cursor, "alternate": s.Alternate}}, err
		})
	})
}

// JobProgress follows a job for a model.
type JobProgress struct {
	OnJob
	Wait     Timeout     `json:"wait_ms"`
	MaxBytes Limit       `json:"max_bytes"`
	Cursor   *int64      `json:"cursor"`
	Unread   Descriptors `json:"unread"`
}

// Serve is Request's.
func (r *JobProgress) Serve(x *Exchange) (Answer, error) {
	return r.with(x, func(job *heldJob) (Answer, error) {
		release := job.Waiting(r.Unread, r.Wait.Or(0) == api.NoTimeout)
		return later(func() (Answer, error) {
			defer release()
			p, err := job.Progress(x.Context, api.ProgressOptions{Wait: r.Wait.Value, MaxBytes: r.MaxBytes.Value, Cursor: r.Cursor})
			if err != nil {
				return Answer{}, err
			}
			var result Answer
			if p.Result != nil {
				result, _ = resultAnswer(p.Result, nil)
			}
			return Answer{OK: struct {
				Text     string    `json:"text"`
				State    api.State `json:"state"`
				Ports    []int     `json:"ports"`
				Result   any       `json:"result"`
				Rendered string    `json:"rendered"`
				Cursor   int64     `json:"cursor"`
			}{p.Text, p.State, p.Ports, result.OK, p.Render(), p.Cursor}, Body: result.Body}, nil
		})
	})
}
