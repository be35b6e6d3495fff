package shell

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
)

func openForModel(t *testing.T) (*core.Shell, func(tool, arguments string) string) {
	s, err := core.NewShell(core.Spec{Cwd: t.TempDir()})
	require.NoError(t, err)
	t.Cleanup(func() { s.Close() })
	return s, func(tool, arguments string) string {
		reply, err := s.Call(t.Context(), tool, []byte(arguments))
		require.NoError(t, err)
		return reply.Text
	}
}

func TestTextFromBeforeAFullScreenProgramIsToldAfterIt(t *testing.T) {
	_, call := openForModel(t)
	shown := call("shell", `{"pty": true, "command": "echo BUILD FAILED; printf '\\e[?1049hpage'; read -sn1; printf 'redraw\\e[?1049l'; echo after"}`)
	require.Regexp(t, `^\[screen\]\n\s*page\n`, shown)
	require.Equal(t, "BUILD FAILED\nafter\n[the command exited with code 0]\n", call("shell_send", `{"job": 1, "text": "q"}`))
}

func TestWhatACommandOnATerminalLeavesIsKept(t *testing.T) {
	s, _ := openForModel(t)
	for _, command := range []string{"sleep 30 &", "nohup sleep 30 >/dev/null 2>&1 &", "setsid sleep 30 &"} {
		result, err := s.Run(t.Context(), core.Spec{Command: command, Pty: &core.Terminal{}})
		require.NoError(t, err)
		require.Equal(t, core.Kept, result.Cleanup, command)
	}
}

func TestTheFateOfKeptProcessesIsToldAsItIs(t *testing.T) {
	s, call := openForModel(t)
	call("shell", `{"command": "mkfifo go; (read -t 50 x <>go; echo crash) & sleep 51 & echo $! >p"}`)
	job := s.Jobs()[0]
	call("shell", `{"command": "kill $(cat p)"}`)
	require.Eventually(t, func() bool { live, _ := job.Processes(); return len(live) == 1 }, 20*time.Second, time.Millisecond)
	require.Contains(t, call("shell_send", `{"job": 1, "wait_ms": 0}`), "kept 1 leftover process")
	call("shell", `{"command": "echo >go"}`)
	require.Equal(t, "crash\n[the command exited with code 0]\n[the processes that it kept have ended by themselves]\n", call("shell_send", `{"job": 1}`))
}

func TestAJobThatListensToItsInputCanBeWaitedOn(t *testing.T) {
	_, call := openForModel(t)
	require.Contains(t, call("shell", `{"pty": true, "command": "read -t 1 key; echo ready; read -t 50 key"}`), "waiting for input")
	require.Contains(t, call("shell_send", `{"job": 1, "wait_ms": 30000}`), "ready")
}

func TestACommandThatOnlyLooksUndoesNoSlowerOne(t *testing.T) {
	s, call := openForModel(t)
	call("shell", `{"command": "mkdir sub; cd sub; PATH=/new:$PATH; until [ -e ../go ]; do sleep .01; done", "wait_ms": 0, "timeout_ms": 50000}`)
	call("shell", `{"command": "ls"}`)
	job := s.Jobs()[0]
	call("shell", `{"command": "touch go"}`)
	<-job.Done()
	require.Regexp(t, `^sub /new:`, call("shell", `{"command": "echo ${PWD##*/} $PATH"}`))
}
