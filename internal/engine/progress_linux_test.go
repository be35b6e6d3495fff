package engine

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core/api"
)

func progress(t *testing.T, job *Job, wait time.Duration) *api.Progress {
	p, err := job.Progress(t.Context(), api.ProgressOptions{Wait: &wait})
	require.NoError(t, err)
	return p
}

func TestProgressFollowsAJobToItsEnd(t *testing.T) {
	t.Parallel()
	job := start(t, api.Spec{Command: `printf '\033[1mName? '; read x; echo "hi $x"; exit 3`, Stdin: api.Pipe})
	asked := progress(t, job, time.Minute)
	require.Equal(t, "Name? \n[the command is waiting for input]\n", asked.Render())
	require.NoError(t, job.Send(Write{Data: []byte("you\n")}).Wait())
	ended := progress(t, job, time.Minute)
	require.Equal(t, []any{api.Ended, "hi you\n[the command exited with code 3]\n"}, []any{ended.State, ended.Render()})
	require.Empty(t, progress(t, job, time.Minute).Text)

	again, err := job.Progress(t.Context(), api.ProgressOptions{Cursor: &asked.Cursor})
	require.NoError(t, err)
	require.Equal(t, "hi you\n", again.Text)
}

func TestACanceledProgressTakesNothing(t *testing.T) {
	t.Parallel()
	job := start(t, api.Spec{Command: "echo one; exec sleep 30"})
	_, err := job.WaitFor(t.Context(), "one\n", 0)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = job.Progress(ctx, api.ProgressOptions{})
	require.ErrorIs(t, err, context.Canceled)
	p := progress(t, job, 0)
	require.Equal(t, []any{api.Running, "one\n"}, []any{p.State, p.Text})
}

func TestAJobThatKeepsProcessesIsRunningAndHasItsResult(t *testing.T) {
	t.Parallel()
	job := start(t, api.Spec{Command: "sleep 30 &", OnLeftovers: api.Keep})
	p := progress(t, job, time.Minute)
	require.Equal(t, []any{api.Running, api.Kept}, []any{p.State, p.Result.Cleanup})
	require.Equal(t, []*Job{job}, job.runner.Jobs())
	job.Cancel()
	p = progress(t, job, time.Minute)
	require.Equal(t, []any{api.Ended, api.Verified}, []any{p.State, p.Result.Cleanup})
	require.Empty(t, job.runner.Jobs())
}

func TestARunOnATerminalGetsItsAnswersAndThenTheEndOfInput(t *testing.T) {
	t.Parallel()
	result, err := Default().Run(t.Context(), api.Spec{Pty: &api.Terminal{}, Command: `read -sd R -p $'\e[6n' at; echo "${at#??}"; cat; cat; echo end`})
	require.NoError(t, err)
	require.Equal(t, "1;1\nend\n[the command exited with code 0]\n", result.Render())
}

func TestAWaitForACrashedServerSaysHowItEnded(t *testing.T) {
	t.Parallel()
	_, err := start(t, api.Spec{Command: "seq 100; echo 'port in use'; exit 3"}).WaitFor(t.Context(), "ready", 0)
	require.ErrorIs(t, err, api.ErrEnded)
	require.Regexp(t, `(?s)exited with code 3.*\n100\nport in use$`, err.Error())
}

func TestReadGivesAPromptThatCleaningHoldsBack(t *testing.T) {
	t.Parallel()
	job := start(t, api.Spec{Command: "printf 'Continue? [y/N] '; read x", Stdin: api.Pipe, Clean: new(true)})
	require.Eventually(t, func() bool {
		reading, _ := job.Read(0)
		return string(reading.Data) == "Continue? [y/N] "
	}, 20*time.Second, time.Millisecond)
}

func TestQueuedKeysDoNotHoldUpTheEnd(t *testing.T) {
	job := start(t, api.Spec{Command: `yes "$(printf 'x\033[2J\033[99L')"`, Pty: &api.Terminal{Cols: 500, Rows: 200}, Grace: new(time.Duration(0))})
	require.Eventually(t, func() bool { return job.log.Total() > 500_000 }, 20*time.Second, time.Millisecond)
	for range 40 {
		job.Press([]string{"enter"})
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second) // a quarter of what the keys would take
	defer cancel()
	_, err := job.Stop(ctx, api.StopOptions{})
	require.NoError(t, err)
}
