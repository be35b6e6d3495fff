package engine

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/option"
	"github.com/pinfold-dev/pinfold/internal/output"
	"github.com/pinfold-dev/pinfold/internal/pattern"
)

// Next gives live output. The piece's number is zero, or as output.Reader.Next takes it.
func (j *Job) Next(ctx context.Context, fds []int, piece uint64) (output.Chunk, error) {
	if j.live == nil {
		return output.Chunk{}, option.Bad("live", "output must be asked for when the job is started")
	}
	for _, fd := range fds {
		if !j.live.Follows(fd) {
			return output.Chunk{}, option.Bad("live", "output of descriptor %d was not asked for when the job was started", fd)
		}
	}
	chunk, err := j.live.Next(ctx, fds, piece)
	return chunk, asOptionError(err)
}

// Discard ends the live output of the descriptors given, or of all.
func (j *Job) Discard(fds ...int) {
	if j.live != nil {
		j.live.Discard(fds...)
	}
}

// Leave says that these live streams, or all, have no reader, until one calls Next.
func (j *Job) Leave(fds []int) {
	if j.live != nil {
		j.live.Leave(fds)
	}
}

// Waiting says that the caller waits for the job until release, with these live
// streams unread. With nil it says nothing, as for a wait in the background.
func (j *Job) Waiting(unread []int, endless bool) (release func()) {
	if j.live == nil || unread == nil {
		return func() {}
	}
	if len(unread) > 0 {
		j.live.Leave(unread)
	}
	return j.live.Waiting(endless)
}

// Read returns the output since cursor.
func (j *Job) Read(cursor int64) (output.Reading, error) {
	reading, err := j.log.Read(cursor)
	return reading, asOptionError(err)
}

// WaitFor looks for a text.
func (j *Job) WaitFor(ctx context.Context, text string, cursor int64) (output.Match, error) {
	if text == "" {
		return output.Match{}, option.Bad("text", "is empty")
	}
	return j.search(ctx, output.Text(text), cursor)
}

// WaitForPattern looks for a regular expression.
func (j *Job) WaitForPattern(ctx context.Context, expression *regexp.Regexp, cursor int64) (output.Match, error) {
	return j.search(ctx, output.Pattern(ctx, expression), cursor)
}

func (j *Job) search(ctx context.Context, query output.Query, cursor int64) (output.Match, error) {
	match, err := j.log.Search(ctx, query, cursor)
	switch {
	case errors.Is(err, pattern.ErrSlow):
		return match, option.Bad("pattern", "%v", err)
	case errors.Is(err, api.ErrEnded):
		return match, j.explainEnd(err)
	}
	return match, asOptionError(err)
}

// explainEnd adds what tells why a server never got ready.
func (j *Job) explainEnd(ended error) error {
	const reach, lines = 2 << 10, 20
	result, err := j.latestResult()
	if err != nil {
		return err
	}
	last, _ := j.log.Read(max(0, j.log.Total()-reach)) // the cursor is within the log
	text, _ := output.NewExcerpt(last.Data, 0, api.NoLimit).Within(api.NoLimit)
	if text = strings.TrimRight(text, "\n"); text == "" {
		return fmt.Errorf("%w: the command %s, and printed nothing", ended, result.Summary())
	}
	all := strings.Split(text, "\n")
	return fmt.Errorf("%w: the command %s. Its last lines:\n%s", ended, result.Summary(), strings.Join(all[max(0, len(all)-lines):], "\n"))
}

func asOptionError(err error) error {
	if bad, ok := errors.AsType[*output.ArgumentError](err); ok {
		return option.Bad(bad.Name, "%s", bad.Problem)
	}
	return err
}
