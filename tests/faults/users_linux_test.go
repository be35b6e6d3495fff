package faults

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/pidns"
)

// asUser makes this process that user, and keeps root only as its saved id,
// which no child gets.
func asUser(t *testing.T, id int) (back func()) {
	pidns.NeedsRoot(t)
	require.NoError(t, syscall.Setgroups(nil))
	require.NoError(t, syscall.Setresgid(id, id, 0))
	require.NoError(t, syscall.Setresuid(id, id, 0))
	return func() {
		require.NoError(t, syscall.Setresuid(0, 0, 0))
		require.NoError(t, syscall.Setresgid(0, 0, 0))
	}
}

// sudo is a set-user-id copy of the fixture, on a file system that only the
// test's namespace has. Its actions start as root.
func sudo(t *testing.T) string {
	pidns.NeedsRoot(t)
	copyProgram(t, fixture("")[0], "sudo", os.ModeSetuid|0o755)
	return "./sudo user=0"
}

func TestAnotherUsersChild(t *testing.T) {
	group(t)
	for name, end := range map[core.Outcome]func(*testing.T, *core.Job){
		core.TimedOut: func(t *testing.T, job *core.Job) { require.NoError(t, job.SetTimeout(1)) },
		core.Exited:   func(t *testing.T, _ *core.Job) { touch(t, "go") },
		core.Lost:     func(t *testing.T, job *core.Job) { send(t, unix.SIGKILL, look(job.PID()).Parent) },
	} {
		subtest(t, string(name), func(t *testing.T) {
			program := fixture("")[0]
			// Below root's process is one of the host's own user, with a child.
			below := fmt.Sprintf("child [ user=%d exec %s session [ deaf mark=ready hang ] deaf mark=ready hang ]", nobody, program)
			script := fmt.Sprintf("%s %s pid await=leave >root & exec %s print=kept await=go", sudo(t), below, program)
			defer asUser(t, nobody)()
			touch(t, "ready")
			job := start(t, core.Spec{Command: script})
			awaitMarks(t, "ready", 2)
			root := awaitPID(t, "root")
			keeper, _ := holders(t, job.PID())

			end(t, job)
			result := wait(t, job, grace+allowance)
			require.Empty(t, named("fixture"), "these could have been killed")
			require.Equal(t, name, result.Outcome)
			require.Equal(t, core.Incomplete, result.Cleanup)
			require.False(t, result.OK())
			require.Equal(t, "sudo", namesByPID(result)[root])

			// That keeper is not empty, so the next job must get another.
			next := start(t, core.Spec{Argv: fixture("hang")})
			require.NotEqual(t, keeper, look(next.PID()).Parent)
			requireClean(t, stop(t, next), core.Canceled)
			touch(t, "leave")
			core.CloseIdleKeepers()
			within(t, patience, "all to be reaped", func() bool { return len(pidns.Table()) == 1 })
		})
	}
}

func TestAnotherUsersCommand(t *testing.T) {
	onBothKernels(t, func(t *testing.T) {
		script := "exec " + sudo(t) + " print=partial mark=ready hang"
		defer asUser(t, nobody)()
		job := start(t, core.Spec{Command: script})
		awaitMarks(t, "ready", 1)
		result := timeOut(t, job)
		require.Equal(t, "timed_out incomplete partial", fmt.Sprint(result.Outcome, " ", result.Cleanup, " ", result.Stdout))
		require.Equal(t, map[int]string{job.PID(): "sudo"}, namesByPID(result))
	})
}

func namesByPID(result *core.Result) map[int]string {
	names := map[int]string{}
	for _, leftover := range result.Leftovers {
		names[leftover.PID] = leftover.Name
	}
	return names
}
