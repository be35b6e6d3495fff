package faults

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/pidns"
)

// stranger starts a bystander under the number of a process that is being reaped.
func stranger(t *testing.T, pid int) (taker *pidns.Bystander) {
	t.Helper()
	var err error
	within(t, patience, "the number to be free", func() bool {
		taker, err = pidns.NewBystanderAs(pid)
		return !errors.Is(err, unix.EEXIST)
	})
	require.NoError(t, err)
	require.Equal(t, os.Getpid(), look(pid).Parent)
	return taker
}

func awaitPID(t *testing.T, file string) int {
	t.Helper()
	within(t, patience, file, func() bool { return strings.HasSuffix(read(file), "\n") })
	pid, err := strconv.Atoi(strings.TrimSpace(read(file)))
	require.NoError(t, err)
	return pid
}

// mortal is a script whose shell has a child, in a session of its own, that
// writes its pid to "member" and is reaped once "die" exists.
func mortal(actions string) string {
	return fmt.Sprintf(`trap '' TERM; setsid %[1]s %[2]s pid await=die >member; %[1]s deaf hang`, fixture("")[0], actions)
}

func TestReusedPidOfADeadMember(t *testing.T) {
	onBothKernels(t, func(t *testing.T) {
		job := start(t, core.Spec{Command: mortal("deaf")})
		member := awaitPID(t, "member")
		// Makes the keeper see the member while it lives.
		require.NoError(t, job.Signal(unix.SIGWINCH))
		touch(t, "die")
		taker := stranger(t, member)
		require.NoError(t, job.Signal(unix.SIGWINCH))
		requireClean(t, timeOut(t, job), core.TimedOut)
		require.NoError(t, taker.Dismiss())
	})
}

func TestReusedPidOfAMemberThatDiesInGrace(t *testing.T) {
	onBothKernels(t, func(t *testing.T) {
		witness := strings.Join(fixture("count=asked mark=ready hang & "), " ")
		job := start(t, core.Spec{Command: witness + " " + mortal("deaf"), Grace: new(time.Minute)})
		member := awaitPID(t, "member")
		awaitMarks(t, "ready", 1)
		job.Cancel()
		awaitMarks(t, "asked", 1)
		touch(t, "die")
		taker := stranger(t, member)
		_, err := job.Stop(t.Context(), core.StopOptions{Grace: new(grace)})
		require.NoError(t, err)
		requireClean(t, wait(t, job, allowance), core.Canceled)
		require.NoError(t, taker.Dismiss())
	})
}

func TestReusedPidOfTheCommandAndItsGroup(t *testing.T) {
	onBothKernels(t, func(t *testing.T) {
		job := start(t, core.Spec{Argv: fixture("session [ deaf mark=ready hang ] await=ready"), OnLeftovers: core.Keep})
		require.Equal(t, core.Kept, wait(t, job, patience).Cleanup)
		taker := stranger(t, job.PID())
		require.NoError(t, job.Signal(unix.SIGTERM))
		stop(t, job)
		require.Empty(t, named("fixture"))
		require.NoError(t, taker.Dismiss())
	})
}

func TestReusedPidOfAFinishedJob(t *testing.T) {
	onBothKernels(t, func(t *testing.T) {
		finished := start(t, core.Spec{Argv: fixture("")})
		requireClean(t, wait(t, finished, patience), core.Exited)
		taker := stranger(t, finished.PID())
		// It has the finished job's keeper.
		next := start(t, core.Spec{Argv: fixture("mark=ready await=go")})
		awaitMarks(t, "ready", 1)
		require.NoError(t, finished.Signal(unix.SIGKILL))
		require.NoError(t, finished.SetTimeout(time.Millisecond))
		stop(t, finished)
		touch(t, "go")
		requireClean(t, wait(t, next, patience), core.Exited)
		require.NoError(t, taker.Dismiss())
	})
}

// reapGuard does what a host that waits for any child does to a dead guard.
func reapGuard(t *testing.T, guard int) {
	send(t, unix.SIGKILL, guard)
	_, err := unix.Wait4(guard, nil, 0, nil)
	require.NoError(t, err)
}

func TestReusedPidOfAGuardThatTheHostReaped(t *testing.T) {
	onBothKernels(t, func(t *testing.T) {
		// Once the keeper has gone, no session holds the guard's number.
		job := start(t, core.Spec{Argv: fixture("")})
		requireClean(t, wait(t, job, patience), core.Exited)
		keeper, guard := named("pinfold-keeper")[0].PID, named("pinfold-guard")[0].PID
		send(t, unix.SIGSTOP, guard)
		send(t, unix.SIGKILL, keeper)
		reapGuard(t, guard)
		taker := stranger(t, guard)

		// The stranger is the host's own child, and has a status to lose.
		require.NoError(t, taker.Check())
		taker.Exit()
		awaitState(t, taker.PID, "Z")
		requireClean(t, wait(t, start(t, core.Spec{Argv: fixture("")}), patience), core.Exited)
		core.CloseIdleKeepers()
		require.NoError(t, taker.Reap())
	})
}

func TestReusedPidOfAGuardBeforeTheHostWakesIt(t *testing.T) {
	isolated(t, func(t *testing.T) {
		job := start(t, core.Spec{Argv: fixture("mark=ready hang")})
		awaitMarks(t, "ready", 1)
		keeper, guard := holders(t, job.PID())
		// With the far end of the socket held open, the host sees only silence,
		// and suspects that the guard is stopped.
		far := farEnd(t, keeper)
		defer far.Close()
		send(t, unix.SIGSTOP, guard)
		send(t, unix.SIGKILL, keeper)
		reapGuard(t, guard)
		taker := stranger(t, guard)

		result := timeOut(t, job)
		require.Equal(t, core.Lost, result.Outcome)
		require.Equal(t, core.Unverified, result.Cleanup)
		require.NoError(t, taker.Dismiss())
	})
}

// farEnd copies a keeper's end of its socket.
func farEnd(t *testing.T, keeper int) *os.File {
	const socket = 3
	pidfd, err := unix.PidfdOpen(keeper, 0)
	require.NoError(t, err)
	defer unix.Close(pidfd)
	fd, err := unix.PidfdGetfd(pidfd, socket, 0)
	require.NoError(t, err)
	return os.NewFile(uintptr(fd), "socket")
}

// The list of children stands in for any stale reading of /proc.
func TestChildrenFileNamesAStranger(t *testing.T) {
	onBothKernels(t, func(t *testing.T) {
		job := start(t, core.Spec{Argv: fixture("deaf mark=ready hang")})
		awaitMarks(t, "ready", 1)
		keeper, _ := holders(t, job.PID())
		listed, err := pidns.NewBystander()
		require.NoError(t, err)
		require.NoError(t, os.WriteFile("lie", fmt.Appendf(nil, "%d %d ", job.PID(), listed.PID), 0o644))
		for _, pid := range []int{keeper, job.PID()} {
			require.NoError(t, unix.Mount("lie", fmt.Sprintf("/proc/%d/task/%[1]d/children", pid), "", unix.MS_BIND, ""))
		}
		require.NoError(t, job.Signal(unix.SIGWINCH))
		requireClean(t, timeOut(t, job), core.TimedOut)
		require.NoError(t, listed.Dismiss())
	})
}
