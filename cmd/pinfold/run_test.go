//go:build unix

package main

import (
	"bufio"
	"bytes"
	"io"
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
)

// TestMain lets the test binary play the CLI.
func TestMain(m *testing.M) {
	if os.Args[0] == "pinfold" {
		if slices.Contains(os.Args, "--host-pid") {
			deathPatience = time.Minute // however slow the machine is
		}
		main()
		syscall.Exit(0)
	}
	os.Exit(m.Run())
}

func pinfold(t *testing.T, args ...string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(t, err)
	return &exec.Cmd{Path: self, Args: append([]string{"pinfold"}, args...), Dir: t.TempDir()}
}

func TestRunBehavesLikeTimeout(t *testing.T) {
	for name, c := range map[string]struct {
		args           []string
		code           int
		stdout, stderr string
	}{
		"passes-stdin-and-bytes": {[]string{"--", "cat"}, 0, "in\xff", "^$"},
		"relays-bytes":           {[]string{"--idle-timeout", "30", "cat"}, 0, "in\xff", "^$"},
		"flags-after-program":    {[]string{"echo", "--json", "$HOME"}, 0, "--json $HOME\n", "^$"},
		"own-code":               {[]string{"-c", "echo e >&2; exit 3"}, 3, "", "^e\n$"},
		"merged":                 {[]string{"--merge", "-c", "echo a; echo b >&2; echo c"}, 0, "a\nb\nc\n", "^$"},
		"signal":                 {[]string{"-c", "kill -USR1 $$"}, 128 + int(syscall.SIGUSR1), "", "^$"},
		"timeout":                {[]string{"--timeout", ".5", "sleep", "30"}, 124, "", `^pinfold: the command timed out.*\n$`},
		"leftover":               {[]string{"--timeout", "none", "-c", "sleep 30 &"}, 0, "", `^pinfold: .*ended 1 leftover.*\n$`},
		"limit":                  {[]string{"--max-output-bytes", "2", "--truncate", "tail", "echo", "abc"}, 0, "c\n", "^$"},
		"not-found":              {[]string{"no-such-program"}, 127, "", "no-such-program"},
		"not-executable":         {[]string{"/dev/null"}, 126, "", "/dev/null"},
		"no-directory":           {[]string{"--cwd", "nowhere", "true"}, 125, "", "directory nowhere"},
		"no-command":             {nil, 125, "", "command is empty"},
		"unknown-flag":           {[]string{"--timout", "1", "true"}, 125, "", "timout"},
		"bad-timeout":            {[]string{"--timeout", "soon", "true"}, 125, "", "timeout.*30s"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var stdout, stderr bytes.Buffer
			cmd := pinfold(t, append([]string{"run"}, c.args...)...)
			cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader("in\xff"), &stdout, &stderr
			_ = cmd.Run()
			require.Equal(t, c.code, cmd.ProcessState.ExitCode(), stderr.String())
			require.Equal(t, c.stdout, stdout.String())
			require.Regexp(t, c.stderr, stderr.String())
		})
	}
}

func TestASignalStopsTheJobPolitely(t *testing.T) {
	for _, sig := range stopSignals() {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			cmd := pinfold(t, "run", "-c", `trap 'echo trapped; exit' TERM; sh -c 'echo $$; exec sleep 30' & wait`)
			pipe, err := cmd.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, cmd.Start())
			out := bufio.NewReader(pipe)
			line, _ := out.ReadString('\n')
			sleeper, err := strconv.Atoi(strings.TrimSpace(line))
			require.NoError(t, err)

			require.NoError(t, cmd.Process.Signal(sig))
			rest, _ := io.ReadAll(out)
			_ = cmd.Wait()
			require.Equal(t, 128+int(sig.(syscall.Signal)), cmd.ProcessState.ExitCode())
			require.Equal(t, "trapped\n", string(rest))
			require.ErrorIs(t, syscall.Kill(sleeper, 0), syscall.ESRCH)
		})
	}
}

func TestASlowReaderGetsAllOfAJobThatTimedOut(t *testing.T) {
	t.Parallel()
	cmd := pinfold(t, "run", "--timeout", "1", "--clean", "-c", "head -c 300000 /dev/zero | tr '\\0' x; echo $$ >pid; exec sleep 30")
	pipe, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	awaitGone(t, filepath.Join(cmd.Dir, "pid"))
	time.Sleep(readerPatience + readerPatience/2) // the reader's slowness is the input
	all, _ := io.ReadAll(pipe)
	_ = cmd.Wait()
	require.Len(t, all, 300000)
	require.Equal(t, exitTimedOut, cmd.ProcessState.ExitCode())
}

// awaitPID returns the number in a file, once it is there.
func awaitPID(t *testing.T, file string) (pid int) {
	require.Eventually(t, func() bool {
		text, _ := os.ReadFile(file)
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid > 0
	}, 30*time.Second, 5*time.Millisecond)
	return pid
}

// awaitGone sends signal 0, which can't hurt a reused number.
func awaitGone(t *testing.T, file string) {
	pid := awaitPID(t, file)
	require.Eventually(t, func() bool { return syscall.Kill(pid, 0) != nil }, 20*time.Second, 5*time.Millisecond)
}

func TestOneSignalEndsTheWaitForAStalledReader(t *testing.T) {
	t.Parallel()
	unread, output, err := os.Pipe()
	require.NoError(t, err)
	defer output.Close()
	defer unread.Close()
	defer time.AfterFunc(30*time.Second, func() { unread.Close() }).Stop()
	cmd := pinfold(t, "run", "--idle-timeout", "30", "-c", "head -c 200000 /dev/zero; echo $$ >pid; exec sleep 30")
	cmd.Stdout, cmd.Stderr = output, output
	require.NoError(t, cmd.Start())
	awaitPID(t, filepath.Join(cmd.Dir, "pid"))
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	_ = cmd.Wait()
	require.Equal(t, 128+int(syscall.SIGTERM), cmd.ProcessState.ExitCode())
}

func TestAJobDiesWithItsParent(t *testing.T) {
	t.Parallel()
	self, dir := pinfold(t).Path, t.TempDir()
	parent := exec.Command("bash", "-c", `(exec -a pinfold "$0" run --die-with-parent -c 'echo $$ >pid; exec sleep 50') & read x`, self)
	parent.Dir = dir
	held, err := parent.StdinPipe()
	require.NoError(t, err)
	defer held.Close()
	require.NoError(t, parent.Start())
	require.NoError(t, syscall.Kill(awaitPID(t, filepath.Join(dir, "pid")), 0))
	require.NoError(t, parent.Process.Kill())
	_ = parent.Wait()
	awaitGone(t, filepath.Join(dir, "pid"))
}
