package terminal

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
)

func run(t *testing.T, argv ...string) *core.Result {
	result, err := core.Run(t.Context(), core.Spec{Argv: argv, Pty: &core.Terminal{}})
	require.NoError(t, err)
	require.NoError(t, result.Err())
	return result
}

func TestACommandThatExitsAtOnceLosesNoOutput(t *testing.T) {
	t.Parallel()
	for range 100 {
		require.Equal(t, fmt.Sprintf("%030000d", 7), run(t, "printf", "%030000d", "7").Stdout.String())
	}
}

func openTerminals() (open int) {
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	for _, fd := range descriptors {
		if target, _ := os.Readlink(fd); strings.HasPrefix(target, "/dev/pt") {
			open++
		}
	}
	return open
}

func TestFinishedJobsLeaveNoTerminalOrDescriptor(t *testing.T) {
	descriptors := func() int {
		core.CloseIdleKeepers()
		open, _ := os.ReadDir("/proc/self/fd")
		return len(open)
	}
	run(t, "true")
	before, terminals := descriptors(), openTerminals()
	for range 1000 {
		run(t, "true")
	}
	require.Equal(t, terminals, openTerminals())
	require.Eventually(t, func() bool { return descriptors() <= before }, patience, 10*time.Millisecond)
}

func TestTwoHundredRunAtOnce(t *testing.T) {
	runner, err := core.NewRunner(core.Spec{Pty: &core.Terminal{}, Timeout: new(time.Minute)})
	require.NoError(t, err)
	defer runner.Close()
	var jobs []session
	for i := range 200 {
		job, err := runner.Start(t.Context(), core.Spec{Argv: []string{"sh", "-c", "echo job $0; read x; echo $x", fmt.Sprint(i)}})
		require.NoError(t, err)
		jobs = append(jobs, session{job, t})
	}
	for i, s := range jobs {
		s.prompts(fmt.Sprint("job ", i))
	}
	for i, s := range jobs {
		s.types("bye\n")
		require.Equal(t, fmt.Sprintf("job %d\r\nbye\r\nbye\r\n", i), s.succeeds())
	}
}

func TestALongLineArrivesWhole(t *testing.T) {
	t.Parallel()
	s := onTerminal(t, "wc", "-c")
	s.types(strings.Repeat("x", 6000) + "\n")
	require.NoError(t, s.CloseStdin())
	require.True(t, strings.HasSuffix(s.succeeds(), "6001\r\n"))
}

func TestTheScreenOutlastsAFlood(t *testing.T) {
	t.Parallel()
	s := start(t, core.Spec{Command: `seq -f $'\e[32m%g\e[m' 200000`, Pty: &core.Terminal{Cols: 20, Rows: 3}})
	s.succeeds()
	require.NoError(t, s.Resize(10, 10))
	require.Equal(t, core.Screen{Text: "199999\n200000", Cursor: core.Position{Row: 2}}, s.shows(""))
}

func TestCostlySequencesHoldUpNoDeadline(t *testing.T) {
	const timeout = 300 * time.Millisecond
	for _, sequence := range []string{`x\e[999999999b\e[2J`, `\e[6n`} {
		began := time.Now()
		s := start(t, core.Spec{Command: "yes $'" + sequence + "'", Pty: &core.Terminal{Cols: 500, Rows: 200}, Timeout: new(timeout)})
		result, err := s.Wait(t.Context())
		require.NoError(t, err)
		require.Equal(t, core.TimedOut, result.Outcome)
		s.shows("")
		require.Less(t, time.Since(began), timeout+5*time.Second, "playing all of it would take minutes")
	}
}

func TestBadUseIsNamed(t *testing.T) {
	t.Parallel()
	_, err := core.Start(t.Context(), core.Spec{Command: "true", Pty: &core.Terminal{Cols: 1001, Rows: 10}})
	require.ErrorContains(t, err, "pty")

	s := onTerminal(t, "cat")
	require.ErrorContains(t, s.Resize(0, 10), "cols")
	require.ErrorContains(t, s.Press("a", "hyper+x"), `"hyper+x"`)
	require.NoError(t, s.CloseStdin())
	require.Empty(t, s.succeeds(), "no key is typed")

	_, err = start(t, core.Spec{Command: "true"}).Screen()
	require.ErrorContains(t, err, "no terminal")
}
