package windows

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
)

// These commands are builtins, since under Wine this bash can't fork.

func gitBash(t *testing.T) string {
	bash := os.Getenv("PINFOLD_TEST_BASH")
	if bash == "" {
		require.Empty(t, os.Getenv("CI"), "PINFOLD_TEST_BASH names no Git Bash")
		t.Skip("PINFOLD_TEST_BASH names no Git Bash")
	}
	return bash
}

func newShell(t *testing.T, defaults core.Spec) (shell *core.Shell, say func(command string) string) {
	defaults.Timeout = new(40 * time.Second)
	shell, err := core.NewShell(defaults)
	require.NoError(t, err)
	t.Cleanup(func() { shell.Close() })
	return shell, func(command string) string {
		t.Helper()
		result, err := shell.Run(t.Context(), core.Spec{Command: command})
		require.NoError(t, err)
		require.Empty(t, result.Notes, result.Render())
		// Under Wine, the runtime first warns that it doesn't know this Windows.
		_, said, _ := strings.Cut(result.Stdout.String(), "=>")
		return said
	}
}

func TestGitBashKeepsItsState(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	inner := filepath.Dir(writeFile(t, "", dir, "a é", "file"))
	shell, say := newShell(t, core.Spec{Shell: gitBash(t), Cwd: dir})
	long := strings.Repeat("x", 100_000)
	say(`cd 'a é'; text=$'é\x01\x7f\r\n\\\xff'; list=(1 '2 3'); export LONG=` + long + `; f() { echo "=>$1"; }; alias g=f; false`)
	require.Equal(t, "a é|2 3|100000|same\n", say(`g "${PWD##*/}|${list[1]}|${#LONG}|same"; [[ $text == $'é\x01\x7f\r\n\\\xff' ]] || echo differs; unset LONG`))
	here, err := os.Stat(shell.Cwd())
	require.NoError(t, err)
	there, _ := os.Stat(inner)
	require.True(t, os.SameFile(here, there))

	writeFile(t, "@echo found", inner, "bin", "tool.cmd")
	say(`PATH="$PWD/bin:$PATH"`)
	result, err := shell.Run(t.Context(), core.Spec{Argv: []string{"tool"}})
	require.NoError(t, err, "an argv gets PATH as Windows writes it")
	require.Equal(t, "found\r\n", result.Stdout.String())

	result, err = shell.Run(t.Context(), core.Spec{Command: "list=lost; while :; do :; done", Timeout: new(time.Second), Grace: new(time.Duration(0))})
	require.NoError(t, err)
	require.Equal(t, core.TimedOut, result.Outcome)
	require.Equal(t, "1\n", say(`f "$list"`))
}

func TestTheShellFindsGitsBashAndNotWSLs(t *testing.T) {
	root := filepath.Dir(filepath.Dir(strings.Replace(gitBash(t), `\usr\bin\`, `\bin\`, 1)))
	wsl := filepath.Dir(copyFile(t, self(t), t.TempDir(), "System32", "bash.exe"))
	t.Setenv("ProgramFiles", t.TempDir())
	t.Setenv("LOCALAPPDATA", t.TempDir())
	t.Setenv("PATH", wsl)
	_, err := core.NewShell(core.Spec{})
	require.ErrorIs(t, err, core.ErrUnsupported)
	for _, named := range []string{"bash", filepath.Join(wsl, "bash.exe")} {
		_, err = core.NewShell(core.Spec{Shell: named})
		require.ErrorIs(t, err, core.ErrUnsupported)
	}

	t.Setenv("PATH", wsl+";"+filepath.Join(root, "cmd"))
	shell, say := newShell(t, core.Spec{Shell: "bash", Cwd: t.TempDir()})
	require.Equal(t, "has its tools\n", say(`word=kept; [[ :$PATH: == *:/usr/bin:* ]] && echo "=>has its tools"`))
	reply, err := shell.Call(t.Context(), "shell", []byte(`{"command": "echo $word-by-the-tool"}`))
	require.NoError(t, err)
	require.Contains(t, reply.Text, "kept-by-the-tool")
}
