package winjob

import (
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
)

// unheld has limits that the system doesn't know of, so that only our own reading is tested.
func unheld(t *testing.T, limits contract.Limits) *Job {
	job, err := New(contract.Limits{})
	require.NoError(t, err)
	t.Cleanup(job.Close)
	job.mu.Lock()
	defer job.mu.Unlock()
	job.limits = limits
	return job
}

func exceeded(job *Job) contract.Outcome {
	limit, _ := job.Exceeded()
	return limit
}

func TestOneProcessTooManyIsCounted(t *testing.T) {
	job := unheld(t, contract.Limits{Processes: 2})
	for _, wanted := range []contract.Outcome{"", "", contract.ProcessLimit} {
		request, _ := marking(t, job.Handle)
		request.Flags, request.Dir = windows.CREATE_SUSPENDED|windows.DETACHED_PROCESS, `C:\`
		child, err := Spawn(request)
		require.NoError(t, err)
		t.Cleanup(func() { windows.Close(child.Handle) })
		require.Equal(t, wanted, exceeded(job))
	}
}

func TestARefusalCountsOnlyIfTheLimitCouldBeOurs(t *testing.T) {
	job := unheld(t, contract.Limits{Processes: 2})
	for _, message := range []uint32{messageNewProcess, messageNewProcess, messageExitProcess, messageProcessLimit, messageMemoryLimit} {
		job.hear(message, 0)
	}
	require.Empty(t, exceeded(job), "those were a nested job's")
	job.hear(messageNewProcess, 0)
	job.hear(messageProcessLimit, 0)
	require.Equal(t, contract.ProcessLimit, exceeded(job))

	job = unheld(t, contract.Limits{MemoryBytes: 1 << 30})
	job.hear(messageMemoryLimit, 0)
	require.Equal(t, contract.MemoryLimit, exceeded(job))
}
