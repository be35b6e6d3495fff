package engine

import (
	"bytes"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/core/api"
)

// Wide pipes use up an allowance that the user's other programs need too.
func TestFewInputPipesAreWideAtOnce(t *testing.T) {
	data := bytes.Repeat([]byte("x"), 512<<10)
	for range 2 {
		var jobs []*Job
		wide := 0
		for range 20 {
			job := start(t, api.Spec{Argv: []string{"sleep", "30"}, Stdin: api.Pipe})
			if jobs = append(jobs, job); Happened(job.Send(Write{Data: data}).Done) {
				wide++
			}
		}
		require.Equal(t, 16, wide)
		for _, job := range jobs {
			_, err := job.Stop(t.Context(), api.StopOptions{})
			require.NoError(t, err)
		}
	}
}

func isWide(t *testing.T, pid, fd int) bool {
	pipe, err := unix.Open(fmt.Sprintf("/proc/%d/fd/%d", pid, fd), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	require.NoError(t, err)
	defer unix.Close(pipe)
	size, err := unix.FcntlInt(uintptr(pipe), unix.F_GETPIPE_SZ, 0)
	require.NoError(t, err)
	return size >= 256<<10
}

func TestAnInputPipeCountsAsWideAfterItsInputHasEnded(t *testing.T) {
	wide := 0
	for range 20 {
		job := start(t, api.Spec{Command: "cat >/dev/null; echo read; exec sleep 30", Input: make([]byte, 100_000)})
		_, err := job.WaitFor(t.Context(), "read", 0)
		require.NoError(t, err)
		if isWide(t, job.PID(), 0) {
			wide++
		}
	}
	require.Equal(t, 16, wide)
}

func TestAnOutputPipeCountsAsWideWhileALeftoverHasIt(t *testing.T) {
	for _, policy := range []api.LeftoverPolicy{api.Keep, api.Release} {
		t.Run(string(policy), func(t *testing.T) {
			var jobs []*Job
			for range 16 {
				jobs = append(jobs, start(t, api.Spec{Command: "cat <" + heldPipe(t) + " &", OnLeftovers: policy}))
			}
			for _, job := range jobs {
				result, err := job.Wait(t.Context())
				require.NoError(t, err)
				require.Contains(t, []api.Cleanup{api.Kept, api.Released}, result.Cleanup)
			}
			require.False(t, isWide(t, start(t, api.Spec{Argv: []string{"sleep", "30"}}).PID(), 1))
		})
		require.Eventually(t, func() bool {
			job := start(t, api.Spec{Argv: []string{"sleep", "30"}})
			defer job.Stop(t.Context(), api.StopOptions{}) //nolint:errcheck // it has started
			return isWide(t, job.PID(), 1)
		}, 10*time.Second, 10*time.Millisecond)
	}
}

// heldPipe names a pipe that ends with the test, or with its process.
func heldPipe(t *testing.T) string {
	read, write, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { read.Close(); write.Close() })
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), read.Fd())
}
