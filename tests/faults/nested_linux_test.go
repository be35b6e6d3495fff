package faults

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/pidns"
)

const stubborn = "session [ deaf mark=ready hang ]"

// inner puts argv under a pinfold whose grace would outlast the test.
func inner(argv []string, flags ...string) []string {
	return slices.Concat([]string{pidns.Built("pinfold"), "run", "--grace=50s"}, flags, []string{"--"}, argv)
}

func requireOnlyOwnHolders(t *testing.T) {
	require.Empty(t, named("pinfold"))
	require.Len(t, named("pinfold-keeper", "pinfold-guard"), 2)
}

func TestNestedOuterGraceWins(t *testing.T) {
	onBothKernels(t, func(t *testing.T) {
		job := start(t, core.Spec{Argv: inner(inner(fixture(stubborn + " deaf hang")))})
		awaitMarks(t, "ready", 1)
		requireClean(t, timeOut(t, job), core.TimedOut)
		requireOnlyOwnHolders(t)
	})
}

func TestNestedReleaseStaysInTheOuterJob(t *testing.T) {
	onBothKernels(t, func(t *testing.T) {
		job := start(t, core.Spec{Argv: inner(fixture(stubborn+" await=ready"), "--on-leftovers=release")})
		result := wait(t, job, patience)
		requireClean(t, result, core.Exited)
		require.Zero(t, result.ExitCode)
		requireOnlyOwnHolders(t)
	})
}

func TestNestedHoldersKilled(t *testing.T) {
	isolated(t, func(t *testing.T) {
		job := start(t, core.Spec{Argv: inner(fixture(stubborn + " mark=ready hang"))})
		awaitMarks(t, "ready", 2)
		keeper, guard := holders(t, job.PID())
		for _, sig := range []unix.Signal{unix.SIGSTOP, unix.SIGKILL} {
			for _, holder := range append(named("pinfold-guard"), named("pinfold-keeper")...) {
				if holder.PID != keeper && holder.PID != guard {
					send(t, sig, holder.PID)
				}
			}
		}
		requireClean(t, wait(t, job, patience), core.Exited)
		requireOnlyOwnHolders(t)
	})
}

func TestNestedTimeoutSparesTheOuterJob(t *testing.T) {
	isolated(t, func(t *testing.T) {
		timed := strings.Join(inner(fixture("session [ hang ] hang"), "--timeout=100ms", "--grace=200ms"), " ")
		sibling := strings.Join(fixture("count=asked mark=ready await=go"), " ")
		job := start(t, core.Spec{Command: sibling + " & " + fixture("")[0] + " await=ready; " + timed + "; echo $? >code; wait"})
		awaitMarks(t, "code", 4)
		require.Equal(t, "124\n", read("code"))
		require.Len(t, named("fixture"), 1)
		touch(t, "go")
		requireClean(t, wait(t, job, patience), core.Exited)
		require.Empty(t, read("asked"))
	})
}
