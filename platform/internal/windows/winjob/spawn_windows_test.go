package winjob

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/windows/wincmd"
)

func marking(t *testing.T, job windows.Handle) (*Request, string) {
	dir := t.TempDir()
	return &Request{Program: wincmd.SystemCmd(), CommandLine: "cmd /d /c echo x>marker", Dir: dir, Job: job}, filepath.Join(dir, "marker")
}

func TestAProcessThatIsAssignedRunsInTheJob(t *testing.T) {
	job, err := New(contract.Limits{})
	require.NoError(t, err)
	defer job.Close()
	request, marker := marking(t, job.Handle)
	created, err := createThenAssign(request)
	require.NoError(t, err)
	defer windows.Close(created.Process)
	defer windows.Close(created.Thread)
	require.True(t, isInJob(created.Process, job.Handle))
	require.True(t, Finished(created.Process, 30_000))
	require.FileExists(t, marker)
}

func TestAProcessThatCantBeAssignedNeverRuns(t *testing.T) {
	noJob, err := os.Open(os.DevNull)
	require.NoError(t, err)
	defer noJob.Close()
	request, marker := marking(t, windows.Handle(noJob.Fd()))
	_, err = createThenAssign(request)
	require.Error(t, err)
	// Windows removes no directory that a process stands in.
	require.NoError(t, os.Remove(filepath.Dir(marker)))
}
