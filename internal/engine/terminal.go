package engine

import (
	"bytes"
	"cmp"
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/option"
	"github.com/pinfold-dev/pinfold/internal/output"
	"github.com/pinfold-dev/pinfold/internal/output/screen"
	"github.com/pinfold-dev/pinfold/platform"
)

const (
	// screenPatience bounds a wait for the emulator, which a hostile program can slow down.
	screenPatience = 500 * time.Millisecond
	// mostAnswers bounds what a program that asks, and never reads, can pile up.
	mostAnswers = 1024
)

// terminal keeps a job's screen, as a reader of its log. follow and end accept nil.
type terminal struct {
	job        *Job
	reader     *output.Reader
	screen     *screen.Terminal
	unattended sync.Once
	teller     teller
	// passive says that the caller's own terminal answers the program's questions.
	passive  bool
	followed bool
}

func newTerminal(j *Job) *terminal {
	t := &terminal{job: j, reader: j.log.NewReader(j.streams[1].lane(decoded))}
	t.screen = screen.New(j.spec.Pty.Cols, j.spec.Pty.Rows, t.answer)
	return t
}

func (t *terminal) follow() {
	if t == nil {
		return
	}
	t.followed = true
	go func() {
		defer t.screen.Close()
		for {
			chunk, err := t.reader.Next(context.Background(), nil, 0)
			if err != nil {
				return
			}
			t.screen.Write(chunk.Data)
			chunk.Recycle()
		}
	}()
}

func (t *terminal) end() {
	if t != nil && !t.followed {
		t.screen.Close()
	}
}

func (t *terminal) answer(data []byte) {
	in := t.job.inputs[0]
	in.mu.Lock()
	defer in.mu.Unlock()
	if !t.passive && in.steps < mostAnswers {
		data = bytes.Clone(data)
		in.enqueue(func() error { return in.write(data) })
	}
}

// endInputWhenAsked stands in for the null device. An end of input that was typed
// ahead would reach a program that asks the terminal a question, in place of its answer.
func (t *terminal) endInputWhenAsked() {
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		select {
		case <-t.job.done:
			return
		case <-time.After(pause):
			// On Windows it is typed as keys, which a program that isn't reading lines would act on.
			state := t.job.waiting(context.Background())
			if guess := state == platform.WaitUnknown && pause > quietMoment && runtime.GOOS != "windows"; guess || state == platform.WaitingForInput {
				t.job.CloseInput(0)
			}
		}
	}
}

// catchUp lets the screen show what is in the log by now.
func (t *terminal) catchUp(ctx context.Context) (caughtUp bool) {
	ctx, cancel := context.WithTimeout(ctx, screenPatience)
	defer cancel()
	return t.reader.AwaitHandled(ctx) == nil
}

func (j *Job) needTerminal(what string) error {
	if j.terminal == nil {
		return option.Bad("pty", "must be set for %s, since this job has no terminal", what)
	}
	return nil
}

// Press puts keys in line with the writes. If one has a bad name, none is typed.
func (j *Job) Press(keys []string) *Pending {
	if err := j.CheckKeys(keys); err != nil {
		return settled(err)
	}
	in := j.inputs[0]
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed {
		return settled(api.ErrClosed)
	}
	return in.enqueue(func() error {
		// The modes are those that the program has set by now.
		if !j.reported.Load() {
			j.terminal.catchUp(context.Background())
		}
		data, _ := j.terminal.screen.Keys(keys) // the names have been checked
		return in.write(data)
	})
}

// Resize is harmless after the end.
func (j *Job) Resize(cols, rows int) error {
	if err := cmp.Or(j.needTerminal("resize"), CheckSize("size", cols, rows)); err != nil || Happened(j.gone) {
		return err
	}
	// Earlier output is for the old size. The wait is short, since an event loop may be calling.
	ctx, cancel := context.WithTimeout(context.Background(), screenPatience/25)
	defer cancel()
	j.terminal.catchUp(ctx)
	// The screen first, since the program redraws as soon as it is told.
	j.terminal.screen.Resize(cols, rows)
	j.process.Resize(platform.Size{Cols: cols, Rows: rows})
	return nil
}

// Screen is what a person would see.
func (j *Job) Screen() (api.Screen, error) {
	if err := j.needTerminal("screen"); err != nil {
		return api.Screen{}, err
	}
	j.terminal.catchUp(context.Background())
	s := j.terminal.screen.Screen()
	return api.Screen{Text: s.Text, Cursor: api.Position{Row: s.Row, Col: s.Col}, Alternate: s.Alternate}, nil
}
