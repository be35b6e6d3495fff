package install

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/procs"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// sharedCache spares all but the first load the compiling of a plugin.
func sharedCache() string { return "XDG_CACHE_HOME=" + filepath.Join(scratch, "cache") }

// newRepository is a user's project, with one commit.
func newRepository(t *testing.T) string {
	dir := t.TempDir()
	do(t, dir, []string{"GIT_CONFIG_GLOBAL=" + os.DevNull}, "sh", "-ec", `git init -q; echo "# A project" >README.md; git add .
		git config user.name test; git config user.email test@example.com; git commit -qm "The first commit"`)
	return dir
}

// proveCommand checks that argv becomes the pinfold executable, with its
// arguments, streams and exit code, and that it finds the plugins that ship.
func proveCommand(t *testing.T, argv ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), argv[0], append(argv[1:], "run", "--", "sh", "-c", `echo "<$0>"; cat; exit 7`, "é --help")...)
	input, err := command.StdinPipe()
	require.NoError(t, err)
	output, err := command.StdoutPipe()
	require.NoError(t, err)
	command.Stderr = command.Stdout
	require.NoError(t, command.Start())
	line, _ := bufio.NewReader(output).ReadString('\n')
	require.Equal(t, "<é --help>\n", line)
	running, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", command.Process.Pid))
	require.NoError(t, err)
	require.Equal(t, "pinfold", filepath.Base(running))
	require.NoError(t, input.Close())
	_ = command.Wait()
	require.Equal(t, 7, command.ProcessState.ExitCode())

	log := do(t, newRepository(t), []string{sharedCache()}, append(argv, "plugin", "call", "git", "log", "--policy", "git")...)
	require.Contains(t, log, `"subject":"The first commit"`)
}

var fence = regexp.MustCompile("(?ms)^```(python|js)\n(.*?)^```$")

// proveExamples runs each of the manual's blocks in a language, from a file in
// the folder where the package is installed, and in a project of its own.
func proveExamples(t *testing.T, language, installed, interpreter string) {
	pages, err := filepath.Glob(programs.Path("docs", "*.md"))
	require.NoError(t, err)
	examples := 0
	for _, page := range append(pages, programs.Path("README.md")) {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for n, block := range fence.FindAllStringSubmatch(string(text), -1) {
			if block[1] != language {
				continue
			}
			examples++
			extension := map[string]string{"python": ".py", "js": ".mjs"}[language]
			if language == "js" && strings.Contains(block[2], "require(") {
				extension = ".cjs"
			}
			file := filepath.Join(installed, fmt.Sprint("example-", filepath.Base(page), "-", n+1, extension))
			require.NoError(t, os.WriteFile(file, []byte(block[2]), 0o600))
			t.Run(filepath.Base(file), func(t *testing.T) {
				t.Parallel()
				token := procs.NewToken(t)
				do(t, newRepository(t), []string{sharedCache(), procs.Variable + "=" + token.String()}, interpreter, file)
			})
		}
	}
	require.NotZero(t, examples)
}
