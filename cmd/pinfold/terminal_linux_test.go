package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
)

// onTerminal runs `pinfold run --pty` with args on a terminal of the test's, and then says whether that is as before.
func onTerminal(t *testing.T, args ...string) *core.Job {
	const script = `before=$(stty -g); (exec -a pinfold "$0" run --pty "$@"); echo "code $?"; [ "$(stty -g)" = "$before" ] && echo restored`
	job, err := core.Start(t.Context(), core.Spec{
		Argv: append([]string{"bash", "-c", script, pinfold(t).Path}, args...), Pty: &core.Terminal{Cols: 70, Rows: 20}, Timeout: new(50 * time.Second),
	})
	require.NoError(t, err)
	t.Cleanup(job.Cancel)
	return job
}

func see(t *testing.T, job *core.Job, text string) {
	_, err := job.WaitFor(t.Context(), text, 0)
	require.NoError(t, err)
}

func TestTheCallersTerminalIsConnected(t *testing.T) {
	t.Parallel()
	job := onTerminal(t, "-c", `trap 'stty size' WINCH; read -sd R -p $'\e[6n'; stty size; read line; echo "got <$line>"; for i in {1..500}; do sleep .1; done`)
	see(t, job, "20 70")
	require.NoError(t, job.WriteText("typed\r"))
	see(t, job, "got <typed>") // and so no second answer to its question
	require.NoError(t, job.Resize(90, 30))
	see(t, job, "30 90")
	require.NoError(t, job.Press("ctrl+c"))
	see(t, job, "code 130\r\nrestored")
}

func TestTheCallersTerminalIsRestoredAfterAFullScreenProgramIsStopped(t *testing.T) {
	t.Parallel()
	job := onTerminal(t, "--timeout", "1", "-c", `printf '\e[?1049h\e[?25l'; stty raw; sleep 50`)
	see(t, job, "code 124\r\nrestored")
	screen, err := job.Screen()
	require.NoError(t, err)
	require.False(t, screen.Alternate)
}
