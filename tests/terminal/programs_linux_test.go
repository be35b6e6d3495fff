package terminal

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/installed"
)

func TestThePythonREPL(t *testing.T) {
	t.Parallel()
	s := onTerminal(t, installed.Python(t))
	s.prompts(">>>")
	for _, turn := range [][2]string{{"6 * 7", "42"}, {"import time; time.sleep(.2); 'wo' + 'ke'", "woke"}, {"'日' + '本'", "日本"}} {
		s.types(turn[0] + "\n")
		s.prompts(turn[1], ">>>")
	}
	s.presses("up", "up", "up", "enter")
	s.prompts("42")
	s.presses("ctrl+d")
	s.succeeds()
}

func TestTheNodeREPL(t *testing.T) {
	t.Parallel()
	s := onTerminal(t, installed.Program(t, "node"))
	s.prompts("Welcome", ">")
	s.types("6 * 7\n")
	s.prompts("42")
	s.types("child_process.execSync('sleep .2; echo $((7 * 8))') + ''\n")
	s.prompts("56")
	s.types(".exit\n")
	s.succeeds()
}

func TestPdb(t *testing.T) {
	t.Parallel()
	s := onTerminal(t, installed.Python(t), "-c", "x = 21; breakpoint(); print('went', 'on')")
	s.prompts("(Pdb)")
	s.types("p x * 2\n")
	s.prompts("42", "(Pdb)")
	s.types("c\n")
	require.Contains(t, s.succeeds(), "went on")
}

func TestGetpassReadsTheControllingTerminalUnseen(t *testing.T) {
	t.Parallel()
	s := onTerminal(t, installed.Python(t), "-c", "import getpass; print(len(getpass.getpass()))")
	s.prompts("Password:")
	s.types("swordfish\n")
	require.Equal(t, "Password: \r\n9\r\n", s.succeeds())
}

func TestNpmInit(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := start(t, core.Spec{Argv: []string{installed.Program(t, "npm"), "init", "--no-update-notifier"}, Cwd: dir, Pty: &core.Terminal{}})
	s.prompts("package name:")
	s.types("typed-name\n")
	for turn := 0; ; turn++ {
		// Which questions there are depends on npm's version.
		question := strings.TrimSpace(s.prompts())
		require.Regexp(t, `[:)]$`, question)
		if s.presses("enter"); strings.Contains(question, "Is this OK?") {
			break
		}
		require.Less(t, turn, 20)
	}
	s.succeeds()
	require.Contains(t, read(t, dir, "package.json"), `"typed-name"`)
}

func read(t *testing.T, path ...string) string {
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(content)
}

func TestVimEditsAndSaves(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "notes.txt")
	require.NoError(t, os.WriteFile(file, []byte("first\nsecond\n"), 0o600))
	s := onTerminal(t, installed.Program(t, "vim"), file)
	require.True(t, s.shows("first\nsecond\n~").Alternate)
	s.presses("down", "A")
	s.types(" 日本")
	s.prompts("first\nsecond 日本\n~", "-- INSERT --")
	require.Equal(t, core.Position{Row: 1, Col: 11}, s.shows("").Cursor)
	s.presses("escape")
	s.types(":wq\n")
	s.succeeds()
	require.Equal(t, "first\nsecond 日本\n", read(t, file))
	screen, err := s.Screen()
	require.NoError(t, err)
	require.False(t, screen.Alternate)
}

func TestGitRebaseOpensTheEditor(t *testing.T) {
	t.Parallel()
	installed.Program(t, "git")
	s := start(t, core.Spec{Pty: &core.Terminal{}, Env: map[string]*string{"GIT_EDITOR": new(installed.Program(t, "vim"))}, Command: `
		set -e; git init -q .; git config user.name a; git config user.email a@example.com
		for name in one two three; do touch $name; git add $name; git commit -qm $name; done
		git rebase -i HEAD~2; echo "log:" $(git log --format=%s)`})
	s.shows("three\n\n# Rebase")
	s.presses("d", "d")
	s.types(":wq\n")
	require.Contains(t, s.succeeds(), "log: three one")
}

func TestLessPagesAndIsResized(t *testing.T) {
	t.Parallel()
	s := start(t, core.Spec{Command: "seq 100000 | " + installed.Program(t, "less"), Pty: &core.Terminal{Cols: 40, Rows: 5}, Env: map[string]*string{"LESS": nil}})
	s.shows("1\n2\n3\n4\n:")
	s.presses("pagedown", "down")
	require.Equal(t, "6\n7\n8\n9\n:", s.prompts())
	require.NoError(t, s.Resize(40, 7))
	s.shows("6\n7\n8\n9\n10\n11\n:")
	s.presses("q")
	s.succeeds()
}

func TestProgressShowsTopsScreenAndThenLinesAgain(t *testing.T) {
	t.Parallel()
	s := start(t, core.Spec{Command: installed.Program(t, "top") + " -p $$; read -p 'again? '", Pty: &core.Terminal{}})
	s.prompts("Tasks:")
	s.presses("space")
	require.Equal(t, 1, strings.Count(s.prompts("COMMAND"), "Tasks:"), "one frame")
	s.presses("h")
	s.prompts("Help for Interactive Commands")
	s.presses("q")
	s.prompts("Tasks:")
	s.presses("q")
	s.prompts("again?")
	require.Empty(t, s.prompts())
}

func TestCtrlCEndsTheForegroundOfAnInteractiveBash(t *testing.T) {
	t.Parallel()
	s := start(t, core.Spec{Argv: []string{"bash", "--norc", "-i"}, Pty: &core.Terminal{}, Env: map[string]*string{"PS1": new("ready>")}})
	sleeps := func() bool {
		members, err := s.Processes()
		require.NoError(t, err)
		return slices.ContainsFunc(members, func(m core.Process) bool { return m.Command == "sleep 50" })
	}
	s.prompts("ready>")
	s.types("sleep 50\n")
	require.Eventually(t, sleeps, patience, time.Millisecond)
	require.Equal(t, core.Running, s.progress(100*time.Millisecond).State)

	s.presses("ctrl+c")
	s.prompts("ready>")
	require.False(t, sleeps())
	s.types("echo $?\n")
	s.prompts("130")

	s.types("cat\n")
	s.prompts()
	s.presses("ctrl+z")
	s.prompts("Stopped", "ready>")
}
