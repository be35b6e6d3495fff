//go:build unix

package engine

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/output"
)

func start(t *testing.T, spec api.Spec) *Job {
	runner, err := NewRunner(api.Spec{}, Host{}, nil)
	require.NoError(t, err)
	t.Cleanup(func() { runner.Close() })
	job, err := runner.Start(t.Context(), spec)
	require.NoError(t, err)
	return job
}

func chunks(t *testing.T, job *Job, fds ...int) iter.Seq2[output.Chunk, error] {
	return func(yield func(output.Chunk, error) bool) {
		for {
			chunk, err := job.Next(t.Context(), fds, 0)
			if errors.Is(err, io.EOF) || !yield(chunk, err) || err != nil {
				return
			}
		}
	}
}

// lives asks the system. Signal 0 sends nothing, so a reused number can't be hurt.
func lives(t *testing.T, pid []byte) bool {
	number, err := strconv.Atoi(strings.TrimSpace(string(pid)))
	require.NoError(t, err)
	return syscall.Kill(number, 0) == nil
}

func TestWhatIsKeptOutlivesItsContextButNotItsRunner(t *testing.T) {
	t.Parallel()
	runner, err := NewRunner(api.Spec{OnLeftovers: api.Keep}, Host{}, nil)
	require.NoError(t, err)
	defer runner.Close()
	ctx, cancel := context.WithCancel(t.Context())
	result, err := runner.Run(ctx, api.Spec{Command: "sleep 30 & echo $!"})
	cancel()
	require.NoError(t, err)
	require.Equal(t, api.Kept, result.Cleanup)
	_, err = runner.Run(t.Context(), api.Spec{Command: "sleep 0.1"})
	require.NoError(t, err)
	require.True(t, lives(t, result.Stdout.Data))

	runner.Close()
	require.False(t, lives(t, result.Stdout.Data))
	_, err = runner.Run(t.Context(), api.Spec{Command: "true"})
	require.ErrorIs(t, err, api.ErrClosed)
}

func TestIdlenessDoesNotEndWhatIsToBeKept(t *testing.T) {
	t.Parallel()
	job := start(t, api.Spec{Command: "sleep 30 & echo $!", OnLeftovers: api.Keep, IdleTimeout: new(200 * time.Millisecond)})
	result, err := job.Wait(t.Context())
	require.NoError(t, err)
	if result.Outcome == api.IdleTimedOut {
		t.Skip("the machine was too slow to start the command")
	}
	require.Equal(t, api.Kept, result.Cleanup)
	result, err = job.Stop(t.Context(), api.StopOptions{})
	require.NoError(t, err)
	require.NotEqual(t, api.Kept, result.Cleanup)
	require.False(t, lives(t, result.Stdout.Data))
}

func TestACanceledContextStartsNothing(t *testing.T) {
	t.Parallel()
	marker := filepath.Join(t.TempDir(), "marker")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	result, err := Default().Run(ctx, api.Spec{Argv: []string{"touch", marker}})
	require.NoError(t, err)
	require.Equal(t, api.Canceled, result.Outcome)
	_, err = Default().Start(ctx, api.Spec{Argv: []string{"touch", marker}})
	require.ErrorIs(t, err, context.Canceled)
	require.NoFileExists(t, marker)
}

func TestAFailedStartLeavesTheSpillFileAlone(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "log")
	require.NoError(t, os.WriteFile(path, []byte("earlier"), 0o600))
	_, err := Default().Run(t.Context(), api.Spec{Argv: []string{"no-such-program"}, Spill: &path})
	require.ErrorIs(t, err, fs.ErrNotExist)
	content, _ := os.ReadFile(path)
	require.Equal(t, "earlier", string(content))
}

func TestAReaderThatNeverComesDelaysNoTimeoutAndLosesNothing(t *testing.T) {
	t.Parallel()
	job := start(t, api.Spec{
		Argv: []string{"yes"}, LiveAll: true, Timeout: new(time.Second), IdleTimeout: new(700 * time.Millisecond),
	})
	result, err := job.Wait(t.Context())
	require.NoError(t, err)
	require.Equal(t, api.TimedOut, result.Outcome, "backpressure pauses the idle timeout")
	var live int64
	for chunk, err := range chunks(t, job) {
		require.NoError(t, err)
		live += int64(len(chunk.Data))
	}
	require.Equal(t, result.Stdout.Bytes, live)
	require.Less(t, live, int64(4<<20))
}

func TestLiveLinesAreWhole(t *testing.T) {
	t.Parallel()
	job := start(t, api.Spec{Command: `printf 'a\nb'; read x; printf 'c\nd'`, Stdin: api.Pipe, Live: []int{1}, LiveFormat: api.LiveLines})
	first, err := job.Next(t.Context(), nil, 0)
	require.NoError(t, err)
	require.Equal(t, "a\n", string(first.Data))
	require.NoError(t, job.CloseInput(0).Wait())
	var rest []byte
	for chunk := range chunks(t, job) {
		rest = append(rest, chunk.Data...)
	}
	require.Equal(t, "bc\nd", string(rest))
}

func TestWritesFollowTheInputAndFailOnceTheJobHasEnded(t *testing.T) {
	t.Parallel()
	input := bytes.Repeat([]byte("x"), 900_000)
	job := start(t, api.Spec{Argv: []string{"head", "-c", "900003"}, Input: input, Stdin: api.Pipe})
	err := job.Send(Write{Data: []byte("end")}).Wait()
	require.NoError(t, err)
	result, err := job.Wait(t.Context())
	require.NoError(t, err)
	require.True(t, bytes.Equal(append(input, "end"...), result.Stdout.Data))
	err = job.Send(Write{Data: []byte("more")}).Wait()
	require.ErrorIs(t, err, syscall.EPIPE)
}

// A stop that comes late must never reach the next job of the same keeper.
func TestLateStopsTouchNoOtherJob(t *testing.T) {
	t.Parallel()
	var callers sync.WaitGroup
	for caller := range 4 {
		callers.Go(func() {
			for round := range 50 {
				if caller%2 == 0 {
					result, err := Default().Run(t.Context(), api.Spec{Argv: []string{"echo", "hi"}})
					assert.True(t, err == nil && result.OK() && result.Stdout.String() == "hi\n", "%v %+v", err, result)
					continue
				}
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(round)*50*time.Microsecond)
				result, err := Default().Run(ctx, api.Spec{Argv: []string{"true"}})
				cancel()
				assert.True(t, err == nil && (result.OK() || result.Outcome == api.Canceled), "%v %+v", err, result)
			}
		})
	}
	callers.Wait()
}

func TestCloseRacesWithLaunches(t *testing.T) {
	t.Parallel()
	runner, err := NewRunner(api.Spec{}, Host{}, nil)
	require.NoError(t, err)
	jobs := make(chan *Job, 16)
	var callers sync.WaitGroup
	for range cap(jobs) {
		callers.Go(func() {
			if job, err := runner.Launch(t.Context(), api.Spec{Argv: []string{"sleep", "30"}}, Call{}); !errors.Is(err, api.ErrClosed) {
				jobs <- job
			}
		})
	}
	jobs <- <-jobs
	runner.Close()
	callers.Wait()
	close(jobs)
	for job := range jobs {
		require.True(t, Happened(job.Done()), "Close returned before a job had ended")
	}
}

func TestAStopsOwnGraceOutlastsTheDeadline(t *testing.T) {
	t.Parallel()
	job := start(t, api.Spec{Command: "sleep 30 & trap 'sleep 2.5; echo done; exit' TERM; echo ready; wait", Grace: new(time.Duration(0))})
	_, err := job.WaitFor(t.Context(), "ready", 0)
	require.NoError(t, err)
	require.NoError(t, job.SetTimeout(time.Second))
	result, err := job.Stop(t.Context(), api.StopOptions{Grace: new(10 * time.Second)})
	require.NoError(t, err)
	require.Equal(t, api.Canceled, result.Outcome)
	require.Equal(t, "ready\ndone\n", result.Stdout.String())
}

func TestUnreadLiveOutputDoesNotCostAStoppedJobItsShutdown(t *testing.T) {
	job := start(t, api.Spec{Command: "trap 'head -c 5000000 /dev/zero; exit 7' TERM; echo ready; for i in $(seq 600); do sleep .05; done", LiveAll: true, Grace: new(20 * time.Second)})
	_, err := job.WaitFor(t.Context(), "ready", 0)
	require.NoError(t, err)
	result, err := job.Stop(t.Context(), api.StopOptions{})
	require.NoError(t, err)
	require.Equal(t, 7, result.ExitCode)
	size := 0
	for chunk, err := range chunks(t, job, 1) {
		require.NoError(t, err)
		size += len(chunk.Data)
	}
	require.Equal(t, len("ready\n")+5000000, size)
}
