package faults

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/pidns"
)

func TestCommandThatMakesTheKeeperItsTracer(t *testing.T) {
	onBothKernels(t, func(t *testing.T) {
		traceme := func(then string) *core.Job {
			return start(t, core.Spec{Argv: []string{pidns.Built("tests/traceme"), then}, Grace: new(patience)})
		}
		for _, then := range []string{"exec", "handle"} {
			result := wait(t, traceme(then), allowance)
			require.True(t, result.OK(), "%s: %s", then, result.Outcome)
			require.Equal(t, "went on\n", result.Stdout.String(), then)
		}
		require.Equal(t, unix.SIGTRAP, wait(t, traceme("trap"), allowance).Signal)

		job := traceme("sleep")
		within(t, patience, "the trace", func() bool { _, err := os.Stat("traced"); return err == nil })
		require.Equal(t, unix.SIGTERM, timeOut(t, job).Signal)

		require.NoError(t, os.Remove("traced"))
		job = traceme("sleep")
		within(t, patience, "the trace", func() bool { _, err := os.Stat("traced"); return err == nil })
		require.NoError(t, job.Signal(unix.SIGTRAP))
		require.Equal(t, unix.SIGTRAP, wait(t, job, allowance).Signal)
		require.Empty(t, named("traceme"))
	})
}

func TestTracedThreadsCountTheirProcessOnce(t *testing.T) {
	onBothKernels(t, func(t *testing.T) {
		result := wait(t, start(t, core.Spec{Argv: []string{pidns.Built("tests/traceme"), "threads"}}), patience)
		require.True(t, result.OK(), result.Outcome)
		require.Less(t, result.Usage.User+result.Usage.System, time.Second, "it works for 0.1 s, and ends 20 threads")
	})
}
