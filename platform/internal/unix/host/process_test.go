//go:build linux || darwin

package host

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/link"
)

// patience fails a test that is stuck.
const patience = 30 * time.Second

// job drives a Process as its owner must, and gathers descriptor 1.
type job struct {
	*Process
	t       *testing.T
	copying sync.WaitGroup
	mu      sync.Mutex
	printed bytes.Buffer
}

func script(text string) *contract.Command {
	return &contract.Command{
		Script: text, Env: []string{"PATH=" + os.Getenv("PATH")}, Deadline: time.Now().Add(patience),
		Descriptors: []contract.Mode{contract.InputPipe, contract.OutputPipe, contract.AsStdout},
	}
}

// startUnread leaves the output where it is.
func startUnread(t *testing.T, cmd *contract.Command) *job {
	t.Helper()
	p, err := Launch(cmd, nil)
	require.NoError(t, err)
	_, err = p.AwaitStart()
	require.NoError(t, err)
	return &job{Process: p, t: t}
}

func start(t *testing.T, cmd *contract.Command) *job {
	t.Helper()
	j := startUnread(t, cmd)
	j.copy()
	return j
}

func (j *job) copy() { j.copying.Go(func() { j.Output(1).Copy(j.take) }) }

func (j *job) take(chunk []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.printed.Write(chunk)
}

func (j *job) text() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.printed.String()
}

func (j *job) awaitText(text string) {
	j.t.Helper()
	eventually(j.t, text, func() bool { return strings.Contains(j.text(), text) })
}

func (j *job) write(text string) {
	j.t.Helper()
	n, err := io.WriteString(j.Input(0), text)
	require.NoError(j.t, err)
	require.Equal(j.t, len(text), n)
}

// report waits for the next report, and for the output up to it.
func (j *job) report() contract.Report {
	report := j.Wait()
	j.Input(0).Close()
	j.Output(1).Finish()
	j.copying.Wait()
	j.Output(1).Copy(j.take)
	return report
}

// end requires an exit with 0, and returns the output.
func (j *job) end() string {
	j.t.Helper()
	report := j.report()
	j.Close()
	require.Equal(j.t, contract.Exited, report.Outcome, j.text())
	require.Zero(j.t, report.ExitCode, j.text())
	return j.text()
}

func (j *job) kill() {
	j.Stop(contract.Canceled, syscall.SIGKILL, 0)
	j.report()
	j.Close()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, patience, time.Millisecond, what)
}

func exists(path string) func() bool {
	return func() bool { return unix.Access(path, unix.F_OK) == nil }
}

func touch(t *testing.T, path string) { require.NoError(t, os.WriteFile(path, nil, 0o600)) }

// awaitGo is shell for a wait that the test ends, or else a minute does.
const awaitGo = `n=0; until [ -e go ] || [ $((n+=1)) -gt 5000 ]; do sleep 0.01; done`

func onPipesAndTerminal(t *testing.T, text string, body func(t *testing.T, cmd *contract.Command)) {
	for name, cmd := range map[string]*contract.Command{"pipes": script(text), "terminal": onTerminal(text)} {
		t.Run(name, func(t *testing.T) {
			cmd.Dir = t.TempDir()
			body(t, cmd)
		})
	}
}

func TestCommandGetsAFileAsItIs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	require.NoError(t, os.WriteFile(path, []byte("skipped read\n"), 0o600))
	source, err := os.Open(path)
	require.NoError(t, err)
	_, err = source.Seek(int64(len("skipped ")), io.SeekStart)
	require.NoError(t, err)
	appended, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)

	cmd := script(`read word <&3; echo "$word again" >&5`)
	cmd.Descriptors = append(cmd.Descriptors, contract.File, contract.Closed, contract.File)
	cmd.Files = map[int]*os.File{3: source, 5: appended}
	j := start(t, cmd)
	require.NoError(t, appended.Close())
	j.end()

	content, _ := os.ReadFile(path)
	require.Equal(t, "skipped read\nread again\n", string(content))
	offset, _ := source.Seek(0, io.SeekCurrent)
	require.EqualValues(t, len("skipped read\n"), offset, "the host and the command share one open file")

	_, err = Launch(cmd, nil)
	require.ErrorContains(t, err, "descriptor 5")
}

// Go makes its pipes non-blocking, which no command expects.
func TestCommandCanFillAPipeOfGos(t *testing.T) {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	cmd := script(`head -c 1000000 /dev/zero >&3`)
	cmd.Descriptors, cmd.Files = append(cmd.Descriptors, contract.File), map[int]*os.File{3: writer}
	j := start(t, cmd)
	writer.Close()
	n, _ := io.Copy(io.Discard, reader)
	j.end()
	require.EqualValues(t, 1000000, n)
}

func TestUntilEOFWaitsForTheLastWriter(t *testing.T) {
	// The last process outlives the output, so only the end of file can end the job in time.
	text := `trap '' HUP; (sleep 0.4; echo late; exec sleep 50 <&- >&- 2>&-) &`
	onPipesAndTerminal(t, text, func(t *testing.T, cmd *contract.Command) {
		cmd.UntilEOF = true
		require.Contains(t, start(t, cmd).end(), "late")
	})
}

func TestKeptProcessesAreReadByASlowHost(t *testing.T) {
	text := `trap '' HUP; (` + awaitGo + `; printf %0999999d 7) & printf first`
	onPipesAndTerminal(t, text, func(t *testing.T, cmd *contract.Command) {
		cmd.Spare = contract.Kept
		j := start(t, cmd)
		require.Equal(t, contract.Kept, j.report().Cleanup)
		require.Equal(t, "first", j.text())
		j.Keep()
		j.SetDeadline(time.Now())
		require.Zero(t, j.deadline, "the backstop would give up on what is kept")
		touch(t, filepath.Join(cmd.Dir, "go"))
		eventually(t, "unread output", func() bool { return !j.Output(1).Drained() })
		j.copy()
		require.Equal(t, emptyProof, j.report().Cleanup)
		j.Close()
		require.True(t, j.text() == "first"+strings.Repeat("0", 999998)+"7", "%d bytes", len(j.text()))
	})
}

// The host is gone as far as its keeper can tell, and reads nothing more.
func TestKeptProcessCanPrintItsFarewellAfterTheHost(t *testing.T) {
	text := `trap '' HUP; (trap 'printf %0999999d 7 && : >done; exit' TERM; : >ready; ` + awaitGo + `) &`
	onPipesAndTerminal(t, text, func(t *testing.T, cmd *contract.Command) {
		cmd.Spare, cmd.Grace = contract.Kept, patience
		j := start(t, cmd)
		require.Equal(t, contract.Kept, j.report().Cleanup)
		j.Keep()
		eventually(t, "the trap", exists(filepath.Join(cmd.Dir, "ready")))
		j.Close()
		eventually(t, "the farewell", exists(filepath.Join(cmd.Dir, "done")))
	})
}

func TestReleasedProcessCanGoOnPrinting(t *testing.T) {
	text := `trap '' HUP; (` + awaitGo + `; printf %0999999d 7 && : >done) &`
	onPipesAndTerminal(t, text, func(t *testing.T, cmd *contract.Command) {
		cmd.Spare = contract.Released
		j := start(t, cmd)
		require.Equal(t, contract.Released, j.report().Cleanup)
		j.Close()
		touch(t, filepath.Join(cmd.Dir, "go"))
		eventually(t, "the last write", exists(filepath.Join(cmd.Dir, "done")))
	})
}

type fullInput interface {
	io.WriteCloser
	Offer([]byte) int
	SetWriteDeadline(time.Time) error
}

func TestBlockedWriteEndsAtADeadlineAndAtClose(t *testing.T) {
	onPipesAndTerminal(t, "exec sleep 50", func(t *testing.T, cmd *contract.Command) {
		j := start(t, cmd)
		defer j.kill()
		in, flood := j.Input(0).(fullInput), bytes.Repeat([]byte("a line\n"), 1<<20)
		require.Less(t, in.Offer(flood), len(flood))
		require.NoError(t, in.SetWriteDeadline(time.Now().Add(20*time.Millisecond)))
		_, err := in.Write(flood)
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)

		require.NoError(t, in.SetWriteDeadline(time.Time{}))
		time.AfterFunc(20*time.Millisecond, func() { in.Close() })
		_, err = in.Write(flood)
		require.ErrorIs(t, err, os.ErrClosed)
		require.Error(t, in.SetWriteDeadline(time.Time{}))
	})
}

func TestStdinShowsWhatIsUnread(t *testing.T) {
	onPipesAndTerminal(t, awaitGo+"; read line; echo taken; exec sleep 50", func(t *testing.T, cmd *contract.Command) {
		j := start(t, cmd)
		unread := func() bool {
			state, ok := j.stdin()
			require.True(t, ok)
			return state.Unread
		}
		require.False(t, unread())
		j.write("a line\n")
		require.True(t, unread())
		touch(t, filepath.Join(cmd.Dir, "go"))
		j.awaitText("taken")
		require.False(t, unread())
		require.NotZero(t, j.keeperPID())

		j.kill()
		_, ok := j.stdin()
		require.False(t, ok)
		require.Zero(t, j.keeperPID())
	})
}

func TestKeeperServesOneJobAfterAnother(t *testing.T) {
	first := start(t, script("echo $PPID")).end()
	require.Equal(t, first, start(t, script("echo $PPID")).end())
	CloseIdleKeepers()
	keeper, err := strconv.Atoi(strings.TrimSpace(first))
	require.NoError(t, err)
	eventually(t, "the keeper's end", func() bool { return unix.Kill(keeper, 0) != nil })
}

func TestOnlyARuleThatCannotHoldIsUnsupported(t *testing.T) {
	p := newProcess(script(":"))
	err := p.startError(&link.Failed{Step: link.StepConfine, Errno: unix.ENOTSUP, Detail: "enter the sandbox"})
	require.ErrorIs(t, err, contract.ErrUnsupported)
	require.ErrorContains(t, err, "cannot enter the sandbox")
	err = p.startError(&link.Failed{Step: link.StepConfine, Errno: unix.EMFILE, Detail: "enter the sandbox"})
	require.ErrorIs(t, err, unix.EMFILE)
	require.NotErrorIs(t, err, contract.ErrUnsupported)
}
