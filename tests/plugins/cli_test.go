//go:build unix

// Package plugins tests the built plugins from outside: through the CLI and the
// session that bindings use.
package plugins

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/procs"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

const (
	shellPolicy = `{"exec": {"shell": true, "cwd": ["."], "env": ["PATH", "HOME"]}}`
	argvPolicy  = `{"exec": {"allow": [["git", "status", "--short"], ["wc", "-l", "..."]], "cwd": ["."], "env": ["PATH"]},
 "limits": {"memory_mb": 64, "call_timeout_ms": 60000, "max_jobs": 4}}`
)

func built(t *testing.T, name string) string {
	path := programs.Path("build", name)
	if _, err := os.Stat(path); err != nil {
		programs.Missing(t, err)
	}
	return path
}

func TestMain(m *testing.M) {
	os.Setenv("XDG_CACHE_HOME", programs.Path("build", "tests", "wasm", "user-cache"))
	m.Run()
}

// project is a folder with src/only and the policy in policy.json.
func project(t *testing.T, policy string) string {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "src"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "src", "only"), nil, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "policy.json"), []byte(policy), 0o600))
	return dir
}

func pluginCommand(t *testing.T, policy, verb string, arguments ...string) (command *exec.Cmd, stdout, stderr *bytes.Buffer) {
	command = exec.Command(built(t, "pinfold"), "plugin", verb, built(t, "plugins/bash.wasm"), "--policy", "policy.json")
	stdout, stderr = &bytes.Buffer{}, &bytes.Buffer{}
	command.Args, command.Dir, command.Stdout, command.Stderr = append(command.Args, arguments...), project(t, policy), stdout, stderr
	return command, stdout, stderr
}

func TestCLI(t *testing.T) {
	const ls = `{"command": "ls", "cwd": "src", "timeout_ms": 50000}`
	for name, c := range map[string]struct {
		policy, verb   string
		arguments      []string
		code           int
		stdout, stderr string
	}{
		"list":            {`{}`, "list", nil, 0, `"name": "bash"`, ""},
		"call":            {shellPolicy, "call", []string{"bash", ls}, 0, `"stdout":"only\n"`, ""},
		"stdin":           {shellPolicy, "call", []string{"bash", "-"}, 0, `"stdout":"only\n"`, ""},
		"audit":           {shellPolicy, "call", []string{"bash", ls, "--audit"}, 0, `"ok":true`, `"allowed":true`},
		"cwd":             {shellPolicy, "call", []string{"bash", `{"command": "ls"}`, "--cwd", "src"}, 0, `"stdout":"only\n"`, ""},
		"cwd outside":     {shellPolicy, "call", []string{"bash", `{"command": "ls"}`, "--cwd", ".."}, 126, "", "exec.cwd"},
		"failing command": {shellPolicy, "call", []string{"bash", `{"command": "exit 3"}`}, 0, `"exit_code":3`, ""},
		"denied":          {argvPolicy, "call", []string{"bash", ls}, 126, "", "denied: a command string needs exec.shell"},
		"bad policy":      {`{"exec": {"shel": true}}`, "call", []string{"bash", ls}, 125, "", `unknown key "exec.shel"`},
		"bad arguments":   {shellPolicy, "call", []string{"bash"}, 125, "", "command is required"},
		"no tool":         {shellPolicy, "call", nil, 125, "", "usage: pinfold plugin call MODULE TOOL"},
		"timeout": {
			`{"exec": {"shell": true, "cwd": ["."]}, "limits": {"call_timeout_ms": 1000}}`,
			"call", []string{"bash", `{"command": "sleep 50"}`}, 124, "", "limits.call_timeout_ms",
		},
	} {
		t.Run(name, func(t *testing.T) {
			command, stdout, stderr := pluginCommand(t, c.policy, c.verb, c.arguments...)
			command.Stdin = strings.NewReader("\uFEFF" + ls + "\r\n")
			_ = command.Run()
			require.Equal(t, c.code, command.ProcessState.ExitCode(), stderr)
			require.Contains(t, stdout.String(), c.stdout)
			require.Contains(t, stderr.String(), c.stderr)
			require.Equal(t, c.stdout == "", stdout.Len() == 0)
		})
	}
}

func TestASignalEndsTheCallAndItsJobs(t *testing.T) {
	token := procs.NewToken(t)
	script := procs.Variable + "=" + token.String() + " " + programs.Fixture(t) + " session [ mark=ready hang ] hang"
	command, _, _ := pluginCommand(t, shellPolicy, "call", "bash", "-")
	command.Stdin = strings.NewReader(`{"command": "` + script + `"}`)
	require.NoError(t, command.Start())
	awaitFile(t, filepath.Join(command.Dir, "ready"))
	require.NoError(t, command.Process.Signal(syscall.SIGTERM))
	_ = command.Wait()
	require.Equal(t, 128+int(syscall.SIGTERM), command.ProcessState.ExitCode())
	token.RequireGone(t)
}

func awaitFile(t *testing.T, path string) {
	require.Eventually(t, func() bool {
		_, err := os.Stat(path)
		return err == nil
	}, time.Minute, 5*time.Millisecond)
}
