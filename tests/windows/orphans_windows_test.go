package windows

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/platform"
	"github.com/pinfold-dev/pinfold/tests/internal/procs"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// endlessPing allows for Wine, whose ping has no -t.
func endlessPing() string {
	if underWine() {
		return "ping -n 55 localhost"
	}
	return "ping -t localhost"
}

func pings(token procs.Token) int {
	return len(slices.DeleteFunc(token.Find(), func(p procs.Process) bool {
		return !strings.Contains(p.CommandLine, "localhost") || strings.Contains(p.CommandLine, "start /b")
	}))
}

// Not parallel: taskkill goes by numbers, which another test's processes could have been given.
func TestStartBSurvivesTaskkillButNotPinfold(t *testing.T) {
	script := `cmd /c start /b ` + endlessPing() + ` & "` + programs.Fixture(t) + `" mark=ready hang`
	dir := t.TempDir()
	awaitPing := func(token procs.Token) {
		awaitFile(t, dir, "ready")
		require.Eventually(t, func() bool { return pings(token) == 1 }, 30*time.Second, 5*time.Millisecond)
	}
	for range 50 {
		token := procs.NewToken(t)
		plain := exec.Command("cmd")
		plain.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd /d /s /c "` + script + `"`}
		plain.Dir, plain.Env = dir, append(os.Environ(), procs.Variable+"="+token.String())
		require.NoError(t, plain.Start())
		awaitPing(token)
		// Our handle keeps the number from being reused.
		output, err := exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(plain.Process.Pid)).CombinedOutput()
		require.NoError(t, err, "%s", output)
		require.Error(t, plain.Wait())
		require.Equal(t, 1, pings(token), "taskkill was expected to miss ping")
		token.Kill()
		require.Empty(t, token.Await(30*time.Second, func(n int) bool { return n == 0 }))
		require.NoError(t, os.Remove(filepath.Join(dir, "ready")))

		job := start(t, core.Spec{Command: script, Cwd: dir, Env: marked(token)})
		awaitPing(token)
		result, err := job.Stop(t.Context(), core.StopOptions{})
		token.RequireGone(t)
		require.NoError(t, err)
		require.Equal(t, platform.Verified, result.Cleanup)
		require.NoError(t, os.Remove(filepath.Join(dir, "ready")))
	}
}

func TestVerifiedMeansThatTheFilesAreFree(t *testing.T) {
	t.Parallel()
	for range 5 {
		// Windows deletes neither a running program nor a process's directory.
		dir := filepath.Join(t.TempDir(), "é 日本")
		program := copyFile(t, programs.Fixture(t), dir, "ñ.exe")
		result := run(t, core.Spec{
			Argv: []string{program, "wide=3", "[", "mark=ready", "hang", "]", "await=3*ready"},
			Cwd:  dir, Grace: new(time.Duration(0)),
		})
		require.NoError(t, os.RemoveAll(dir))
		require.Equal(t, platform.Verified, result.Cleanup)
		require.Len(t, result.Leftovers, 3)
		require.Equal(t, "ñ", result.Leftovers[0].Name)
	}
}

func TestReleasedProcessWritesAfterItsHostHasExited(t *testing.T) {
	t.Parallel()
	token, dir := procs.NewToken(t), t.TempDir()
	host := exec.Command(programs.Path(programs.BuildDir(), "pinfold.exe"), "run", "--json",
		"--on-leftovers", "release", "--", programs.Fixture(t), "child", "[", "await=go", "repeat=500000:x", "mark=wrote", "]")
	host.Dir, host.Env = dir, append(os.Environ(), procs.Variable+"="+token.String())
	output, err := host.Output()
	require.NoError(t, err)
	require.Contains(t, string(output), `"cleanup":"released"`)
	writeFile(t, "x", dir, "go")
	awaitFile(t, dir, "wrote")
	// The keeper has the token too, and leaves with the last writer.
	require.Empty(t, token.Await(30*time.Second, func(n int) bool { return n == 0 }))
}

func TestAStoppedCmdNeverGoesOnToItsNextCommand(t *testing.T) {
	script := `"` + programs.Fixture(t) + `" trap=asked mark=ready hang & echo x>marker`
	for range 10 {
		dir := t.TempDir()
		job := start(t, core.Spec{Command: script, Cwd: dir, Grace: new(20 * time.Second)})
		awaitFile(t, dir, "ready")
		result, err := job.Stop(t.Context(), core.StopOptions{})
		require.NoError(t, err)
		require.NoFileExists(t, filepath.Join(dir, "marker"))
		require.FileExists(t, filepath.Join(dir, "asked"), "the program still gets its Ctrl-C")
		require.Equal(t, syscall.SIGTERM, result.Signal)
	}
}
