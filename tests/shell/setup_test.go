//go:build unix

package shell

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// installed is the path of something that .ci/setup/shell.sh installs.
func installed(t *testing.T, parts ...string) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("it is installed only on Linux")
	}
	tools := cmp.Or(os.Getenv("PINFOLD_TOOLS"), filepath.Join(os.Getenv("HOME"), ".cache", "pinfold-tools"))
	path := filepath.Join(tools, "shell", filepath.Join(parts...))
	if _, err := os.Stat(path); err != nil {
		programs.Missing(t, err)
	}
	return path
}

// eachBash runs a test with the system's bash, and with the oldest that we can get.
func eachBash(t *testing.T, test func(t *testing.T, bash string)) {
	t.Run("system", func(t *testing.T) { test(t, "/bin/bash") })
	t.Run("4.4", func(t *testing.T) { test(t, installed(t, "bash4", "bin", "bash")) })
}

type shell struct {
	*core.Shell
	t    *testing.T
	home string
}

func tempDir(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	return dir
}

// open makes a Shell in a new folder, which has a folder sub.
func open(t *testing.T, defaults core.Spec) shell {
	t.Helper()
	defaults.Cwd, defaults.Timeout = tempDir(t), new(30*time.Second)
	require.NoError(t, os.Mkdir(filepath.Join(defaults.Cwd, "sub"), 0o755))
	s, err := core.NewShell(defaults)
	if defaults.Sandbox != nil && err != nil {
		require.ErrorIs(t, err, core.ErrUnsupported)
		programs.Missing(t, err)
	}
	require.NoError(t, err)
	t.Cleanup(func() { s.Close() })
	return shell{s, t, defaults.Cwd}
}

func (s shell) runSpec(spec core.Spec) *core.Result {
	s.t.Helper()
	result, err := s.Run(s.t.Context(), spec)
	require.NoError(s.t, err)
	return result
}

func (s shell) run(command string) *core.Result {
	s.t.Helper()
	return s.runSpec(core.Spec{Command: command})
}

// out runs a command whose state must be kept.
func (s shell) out(command string) string {
	s.t.Helper()
	result := s.run(command)
	require.Empty(s.t, result.Notes, "%.200s\n%s", command, result.Stdout)
	return result.Stdout.String()
}

// hold starts a command that goes on to the second part when the test says so.
func (s shell) hold(first, second string) (release func() *core.Result) {
	s.t.Helper()
	job, err := s.Start(s.t.Context(), core.Spec{Command: first + "\necho held; head -1 >/dev/null\n" + second, Stdin: core.Pipe})
	require.NoError(s.t, err)
	_, err = job.WaitFor(s.t.Context(), "held", 0)
	require.NoError(s.t, err)
	return func() *core.Result {
		require.NoError(s.t, job.CloseStdin())
		result, err := job.Wait(s.t.Context())
		require.NoError(s.t, err)
		return result
	}
}
