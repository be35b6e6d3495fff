package faults

import (
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/pidns"
)

// hideProc covers /proc in the test's mount namespace, until the result is called.
func hideProc(t *testing.T) (reveal func()) {
	require.NoError(t, unix.Mount("tmpfs", "/proc", "tmpfs", 0, ""))
	return func() { require.NoError(t, unix.Unmount("/proc", unix.MNT_DETACH)) }
}

func TestProcIsMissing(t *testing.T) {
	isolated(t, func(t *testing.T) {
		reveal := hideProc(t)
		requireUnsupported(t, "/proc")
		reveal()
		requireClean(t, wait(t, start(t, core.Spec{Argv: fixture("")}), patience), core.Exited)
	})
}

// The command itself can be killed without /proc. The rest can't be found, and
// the result must admit that, and the keeper finish once it can.
func TestProcVanishesUnderARunningJob(t *testing.T) {
	isolated(t, func(t *testing.T) {
		job := start(t, core.Spec{Argv: fixture("session [ deaf mark=ready hang ] hang")})
		awaitMarks(t, "ready", 1)
		reveal := hideProc(t)
		result := timeOut(t, job)
		reveal()
		if result.Cleanup == core.Verified {
			requireClean(t, result, core.TimedOut)
		} else {
			require.Equal(t, core.Incomplete, result.Cleanup)
		}
		awaitNone(t, patience, "fixture")
	})
}

// The inner namespace's numbers start at 1, so the outer /proc has strangers under them.
func TestProcIsAnotherNamespaces(t *testing.T) {
	isolated(t, func(t *testing.T) {
		inner := exec.Command(pidns.Built("pinfold"), append([]string{"run", "--json", "--"}, fixture("mark=started")...)...)
		inner.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID}
		output, _ := inner.Output()
		require.Equal(t, 125, inner.ProcessState.ExitCode())
		require.Contains(t, string(output), `"kind":"unsupported"`)
		require.Contains(t, string(output), "another PID namespace")
		require.NoFileExists(t, "started")
	})
}
