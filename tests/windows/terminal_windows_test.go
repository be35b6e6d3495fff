package windows

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/term"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/procs"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

func init() {
	roles["first-key"] = func() {
		_, _ = term.MakeRaw(os.Stdin.Fd())
		fmt.Println("raw")
		key := make([]byte, 1)
		_, _ = os.Stdin.Read(key)
		fmt.Printf("key-%d;\n", key[0])
	}
	roles["echo-lines"] = func() {
		fmt.Println("terminals:", term.IsTerminal(os.Stdin.Fd()), term.IsTerminal(os.Stdout.Fd()), term.IsTerminal(os.Stderr.Fd()))
		for lines := bufio.NewReader(os.Stdin); ; {
			line, err := lines.ReadString('\n')
			if err == io.EOF { //nolint:errorlint // as bufio gives it
				fmt.Println("the-end")
				return
			}
			cols, rows, _ := term.GetSize(os.Stdout.Fd())
			fmt.Printf("<%s>%dx%d\n", strings.TrimSpace(line), cols, rows)
		}
	}
}

func onTerminal(spec core.Spec) core.Spec {
	spec.Pty, spec.Timeout = &core.Terminal{Cols: 80, Rows: 24}, new(40*time.Second)
	return spec
}

func awaitScreen(t *testing.T, job *core.Job, text string) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		screen, err := job.Screen()
		require.NoError(t, err)
		require.Contains(t, screen.Text, text)
	}, 30*time.Second, 10*time.Millisecond)
}

func TestATerminalTakesLinesKeysAndTheEndOfInput(t *testing.T) {
	t.Parallel()
	job := start(t, onTerminal(as(t, "echo-lines")))
	awaitScreen(t, job, "terminals: true true true")
	require.NoError(t, job.WriteText("añ\n"))
	awaitScreen(t, job, "<añ>80x24")
	require.NoError(t, job.WriteText("two\r\nthree!"))
	require.NoError(t, job.Press("backspace", "enter"))
	awaitScreen(t, job, "<three>80x24")
	require.NoError(t, job.WriteText("unfinished"))
	require.NoError(t, job.CloseStdin())
	result, err := job.Wait(t.Context())
	require.NoError(t, err)
	require.True(t, result.OK(), result.Render())
	require.Equal(t, core.Verified, result.Cleanup)
	screen, _ := job.Screen()
	require.Regexp(t, `(?s)<two>.*<unfinished>.*the-end`, screen.Text)
	require.NotContains(t, screen.Text, "<>")
	require.NoError(t, job.Resize(10, 10))
}

func TestTheEndOfInputIsNoEnterForAProgramThatReadsKeys(t *testing.T) {
	t.Parallel()
	job := start(t, onTerminal(as(t, "first-key")))
	awaitScreen(t, job, "raw")
	require.NoError(t, job.CloseStdin())
	awaitScreen(t, job, "key-4;")
}

func TestNoKeyIsTypedForARunThatNobodyAttends(t *testing.T) {
	t.Parallel()
	spec := onTerminal(as(t, "first-key"))
	spec.Timeout, spec.Grace = new(4*time.Second), new(time.Duration(0))
	result := run(t, spec)
	require.Equal(t, core.TimedOut, result.Outcome, result.Render())
}

func TestALineFeedAfterAPressedEnterIsAnother(t *testing.T) {
	t.Parallel()
	job := start(t, onTerminal(as(t, "echo-lines")))
	defer job.Cancel()
	require.NoError(t, errors.Join(job.WriteText("one"), job.Press("enter"), job.WriteText("\n")))
	awaitScreen(t, job, "<>80x24")
}

func TestATerminalIsResized(t *testing.T) {
	t.Parallel()
	if underWine() {
		t.Skip("Wine has no ResizePseudoConsole")
	}
	job := start(t, onTerminal(as(t, "echo-lines")))
	require.NoError(t, job.Resize(100, 30))
	// The size and the keys go by different pipes.
	require.Eventually(t, func() bool {
		screen, _ := job.Screen()
		return strings.Contains(screen.Text, "100x30") || job.Press("enter") != nil
	}, 30*time.Second, 50*time.Millisecond)
	awaitScreen(t, job, "100x30")
}

func TestATerminalsLastWordsArrive(t *testing.T) {
	t.Parallel()
	for range 5 {
		result := run(t, onTerminal(core.Spec{Command: "echo last-words& exit 3"}))
		require.Contains(t, result.Render(), "last-words")
		require.Equal(t, 3, result.ExitCode)
	}
}

func TestATerminalsJobIsAskedAndThenEnded(t *testing.T) {
	t.Parallel()
	token, dir := procs.NewToken(t), t.TempDir()
	job := start(t, onTerminal(core.Spec{
		Argv: []string{programs.Fixture(t), "session", "[", "mark=ready", "hang", "]", "trap=asked", "mark=ready", "hang"},
		Cwd:  dir, Env: marked(token), Grace: new(30 * time.Second),
	}))
	require.Eventually(t, func() bool {
		marks, _ := os.ReadFile(filepath.Join(dir, "ready"))
		return len(marks) == 2
	}, 30*time.Second, 5*time.Millisecond)
	result, err := job.Stop(t.Context(), core.StopOptions{})
	token.RequireGone(t)
	require.NoError(t, err)
	require.Equal(t, core.Verified, result.Cleanup)
	require.FileExists(t, filepath.Join(dir, "asked"))
}

func TestTerminalsLeaveNoHandle(t *testing.T) {
	if !inOwnHost(t, 0) {
		return
	}
	rounds := func(n int) {
		for range n {
			require.True(t, run(t, onTerminal(core.Spec{Command: "exit 0"})).OK())
		}
	}
	rounds(3)
	before := openHandles()
	rounds(20)
	require.Less(t, openHandles()-before, 20)
}
