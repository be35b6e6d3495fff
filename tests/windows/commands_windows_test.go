package windows

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/platform"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// awkward makes arguments from the alphabet, and what the fixture prints for them.
func awkward(alphabet string, count int) (args []string, printed string) {
	random, letters := rand.New(rand.NewPCG(1, 2)), []rune(alphabet)
	for range count {
		arg := make([]rune, random.IntN(7))
		for i := range arg {
			arg[i] = letters[random.IntN(len(letters))]
		}
		args = append(args, string(arg))
		printed += "<" + string(arg) + ">\n"
	}
	return args, printed
}

func TestAnyArgumentArrivesAsGiven(t *testing.T) {
	t.Parallel()
	args, printed := awkward("a \t\n\"\"\\\\&|<>^%!*'é😀", 500)
	require.Equal(t, printed, run(t, core.Spec{Argv: append([]string{programs.Fixture(t), "args"}, args...)}).Stdout.String())
}

func TestAnyAcceptedArgumentPassesThroughABatchFile(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "a b & (c)")
	writeFile(t, `@"`+programs.Fixture(t)+`" args %*`+"\r\n", dir, "npm.cmd")
	writeFile(t, "#!/bin/sh\n", dir, "npm")
	args, printed := awkward(`a \\&|<>^!()=,;*'é`, 60)
	result := run(t, core.Spec{Argv: append([]string{"npm"}, args...), Env: map[string]*string{"path": &dir}})
	require.Equal(t, printed, result.Stdout.String())
}

func TestLookUp(t *testing.T) {
	t.Parallel()
	first, second, cwd := t.TempDir(), t.TempDir(), t.TempDir()
	writeFile(t, "@echo first bat", first, "tool.bat")
	writeFile(t, "@echo first cmd", first, "tool.cmd")
	writeFile(t, "@echo second", second, "tool.bat")
	writeFile(t, "@echo dotted", second, "tool3.1.bat")
	writeFile(t, "@echo planted", cwd, "planted.bat")
	spec := func(name, extensions string) core.Spec {
		return core.Spec{Argv: []string{name}, Cwd: cwd, Env: map[string]*string{"PATH": new(`;"` + first + `";` + second), "PATHEXT": &extensions}}
	}
	for _, c := range [][3]string{
		{"tool", ".CMD;.BAT", "first cmd"},
		{"TOOL", ".JS;.BAT;.CMD", "first bat"},
		{"tool.cmd", ".EXE", "first cmd"},
		{"tool3.1", ".BAT", "dotted"},
		{"./planted", ".BAT", "planted"},
	} {
		require.Equal(t, c[2]+"\r\n", run(t, spec(c[0], c[1])).Stdout.String(), c)
	}
	_, err := core.Run(t.Context(), spec("planted", ".BAT"))
	require.ErrorIs(t, err, os.ErrNotExist)
}

// The shells here are this program under their names, so these two show what a
// shell is handed. The next one asks the real shells, where they are installed.
func TestPowerShellGetsTheStringAsOneArgument(t *testing.T) {
	t.Parallel()
	const script = "Write-Output \"a  b\" 'c\\' `\"é\n$x = \"\\\\server\\\""
	shell := copyFile(t, self(t), t.TempDir(), "Program Files", "PowerShell.EXE")
	result := run(t, core.Spec{Command: script, Shell: shell, Env: as(t, "command-line").Env})
	argv, err := windows.DecomposeCommandLine(result.Stdout.String())
	require.NoError(t, err)
	require.Equal(t, []string{shell, "-NoLogo", "-NoProfile", "-NonInteractive", "-Command", script}, argv)
}

func TestGitBashGetsTheStringOutsideItsCommandLine(t *testing.T) {
	t.Parallel()
	git, script := t.TempDir(), `echo "a\\b" * `+strings.Repeat("é", 20000)
	writeFile(t, "", git, "usr", "bin", "msys-2.0.dll")
	shell := copyFile(t, self(t), git, "bin", "bash.exe")
	require.Equal(t, script, run(t, core.Spec{Command: script, Shell: shell, Env: as(t, "script").Env}).Stdout.String())
}

func TestAVariableOutranksTheCopyOfTheHosts(t *testing.T) {
	for host, mine := range map[string]string{"Probe": "PROBE", "PROBE": "Probe"} {
		t.Run(host, func(t *testing.T) {
			t.Setenv(host, "old")
			spec := core.Spec{Command: "echo %probe%", Env: map[string]*string{host: new("old"), mine: new("new")}}
			require.Equal(t, "new\r\n", run(t, spec).Stdout.String())
		})
	}
}

// cmd.exe reads a batch file in the code page of its output.
func TestABatchFileIsReadAsUTF8(t *testing.T) {
	t.Parallel()
	if underWine() {
		t.Skip("Wine's cmd.exe reads it in the OEM code page, whatever the console's")
	}
	file := writeFile(t, "@echo é日本\r\n", t.TempDir(), "say.cmd")
	require.Equal(t, "é日本\r\n", run(t, core.Spec{Argv: []string{file}}).Stdout.String())
}

func TestRealGitBash(t *testing.T) {
	t.Parallel()
	bash := os.Getenv("PINFOLD_TEST_BASH")
	if bash == "" {
		t.Skip("PINFOLD_TEST_BASH names no Git Bash")
	}
	long := strings.Repeat("x", 20000)
	result := run(t, core.Spec{Shell: bash, Command: `printf '%s\n' 'a\\b\' "c \"d\"" é` + "\necho ${PINFOLD_SCRIPT-unset} " + long + "; exit 3"})
	require.Equal(t, "a\\\\b\\\nc \"d\"\né\nunset "+long+"\n", result.Stdout.String(), result.Stderr.String())

	args, printed := awkward("a:: \n\"\\\\*?'{},~@é", 300)
	result = run(t, core.Spec{Argv: append([]string{bash, "-c", `printf '<%s>\n' "$@"`, "bash"}, args...)})
	require.Equal(t, printed, result.Stdout.String())

	longest := strings.Repeat("x ", 4089)
	result = run(t, core.Spec{Argv: []string{bash, "-c", `printf %s "$0"`, longest}})
	require.Equal(t, longest, result.Stdout.String())
	_, err := core.Run(t.Context(), core.Spec{Argv: []string{bash, "-c", `printf %s "$0"`, longest + "x"}})
	require.ErrorIs(t, err, syscall.E2BIG)
}

func TestRealPowerShell(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("pwsh"); err != nil {
		t.Skip("no PowerShell 7")
	}
	result := run(t, core.Spec{Shell: "pwsh", Command: "Write-Output \"a  b\" 'c\\'\nWrite-Output \"é`\"\""})
	require.Equal(t, "a  b\r\nc\\\r\né\"\r\n", result.Stdout.String())
}

func TestNodesOutputStaysRight(t *testing.T) {
	t.Parallel()
	// Not console.log, whose stream can't open a pipe under Wine.
	result := run(t, core.Spec{Command: `echo é& node -e "fs.writeSync(1, 'ñ😀')"`})
	require.Equal(t, "é\r\nñ😀", result.Stdout.String(), result.Stderr.String())
}

func TestCommandLineTooLong(t *testing.T) {
	t.Parallel()
	_, err := core.Run(t.Context(), core.Spec{Argv: []string{programs.Fixture(t), strings.Repeat("x", 200000)}})
	require.Equal(t, "E2BIG", platform.ErrnoName(err))
	require.ErrorContains(t, err, "32766")
}

func TestOpenedDirectoryIsUsed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	opened, err := os.Open(dir)
	require.NoError(t, err)
	defer opened.Close()
	run(t, core.Spec{Command: "echo x>here", Cwd: "only a name", OpenCwd: opened})
	require.FileExists(t, filepath.Join(dir, "here"))
}
