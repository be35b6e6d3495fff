package engine

import (
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/core/api"
)

// A lease holds up exec as a slow disk would.
func TestAStartThatStallsNeverRunsAfterTheCallHasReturned(t *testing.T) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGIO) // the lease's notice
	program := filepath.Join(t.TempDir(), "program")
	require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\n"), 0o700))
	file, err := os.Open(program)
	require.NoError(t, err)
	defer file.Close()
	if _, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_WRLCK); err != nil {
		t.Skip("no leases here: ", err)
	}

	_, err = Default().Run(t.Context(), api.Spec{Argv: []string{"true"}}) // so that a keeper is ready
	require.NoError(t, err)
	result, err := Default().Run(t.Context(), api.Spec{Argv: []string{program}, Timeout: new(500 * time.Millisecond), Grace: new(time.Duration(0))})
	require.NoError(t, err)
	require.Equal(t, api.TimedOut, result.Outcome)
	require.Equal(t, api.Verified, result.Cleanup)
	require.Len(t, result.Leftovers, 1)
	require.ErrorIs(t, syscall.Kill(result.Leftovers[0].PID, 0), syscall.ESRCH)
}

func TestManySignalsDoNotHoldOffAStop(t *testing.T) {
	job := start(t, api.Spec{Command: "for i in $(seq 200); do sleep 30 & done; echo ready; wait"})
	_, err := job.WaitFor(t.Context(), "ready", 0)
	require.NoError(t, err)
	for range 250 {
		require.NoError(t, job.Signal(syscall.SIGWINCH, false))
	}
	result, err := job.Stop(t.Context(), api.StopOptions{Signal: syscall.SIGKILL})
	require.NoError(t, err)
	require.Equal(t, api.Canceled, result.Outcome)
}
