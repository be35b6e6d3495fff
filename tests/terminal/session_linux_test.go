// Package terminal drives real programs on a terminal, and follows them with progress.
package terminal

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/procs"
)

// patience serves only to fail a test that is stuck.
const patience = 30 * time.Second

type session struct {
	*core.Job
	t *testing.T
}

// start runs a job in a home of its own, and checks at the end that nothing is left of it.
func start(t *testing.T, spec core.Spec) session {
	t.Helper()
	token, home := procs.NewToken(t), t.TempDir()
	if spec.Cwd == "" {
		spec.Cwd = home
	}
	if spec.Env == nil {
		spec.Env = map[string]*string{}
	}
	for name, value := range map[string]string{procs.Variable: token.String(), "HOME": home, "LC_ALL": "C.UTF-8"} {
		spec.Env[name] = &value
	}
	runner, err := core.NewRunner(core.Spec{Timeout: new(time.Minute), Grace: new(time.Duration(0))})
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, runner.Close())
		token.RequireGone(t)
	})
	job, err := runner.Start(t.Context(), spec)
	require.NoError(t, err)
	return session{job, t}
}

func onTerminal(t *testing.T, argv ...string) session {
	t.Helper()
	return start(t, core.Spec{Argv: argv, Pty: &core.Terminal{}})
}

func (s session) progress(wait time.Duration) *core.Progress {
	s.t.Helper()
	p, err := s.Progress(s.t.Context(), core.ProgressOptions{Wait: &wait})
	require.NoError(s.t, err)
	return p
}

// prompts requires that the very next progress is a wait for input, with all the texts.
func (s session) prompts(texts ...string) string {
	s.t.Helper()
	p := s.progress(patience)
	require.Equal(s.t, core.WaitingForInput, p.State, p.Text)
	for _, text := range texts {
		require.Contains(s.t, p.Text, text)
	}
	return p.Text
}

// shows waits for text on the screen, of a program that may wait for input between its frames.
func (s session) shows(text string) core.Screen {
	s.t.Helper()
	for until := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		screen, err := s.Screen()
		require.NoError(s.t, err)
		if strings.Contains(screen.Text, text) {
			return screen
		}
		require.True(s.t, time.Now().Before(until), "no %q in:\n%s", text, screen.Text)
	}
}

func (s session) says(text string) {
	s.t.Helper()
	_, err := s.WaitFor(s.t.Context(), text, 0)
	require.NoError(s.t, err)
}

func (s session) types(text string) {
	s.t.Helper()
	_, err := s.Write([]byte(text))
	require.NoError(s.t, err)
}

func (s session) presses(keys ...string) {
	s.t.Helper()
	require.NoError(s.t, s.Press(keys...))
}

// succeeds waits for the end, and returns the output.
func (s session) succeeds() string {
	s.t.Helper()
	result, err := s.Wait(s.t.Context())
	require.NoError(s.t, err)
	require.NoError(s.t, result.Err())
	return result.Stdout.String()
}
