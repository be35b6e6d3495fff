package windows

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

func init() {
	roles["leave-server"] = func() {
		server := exec.Command(os.Args[0], "serving", os.Args[1])
		server.Env, server.Stdout = append(os.Environ(), roleVariable+"=server"), os.Stdout
		_ = server.Start()
	}
	roles["server"] = func() {
		listener, _ := net.Listen("tcp4", "127.0.0.1:0")
		defer listener.Close()
		for end := time.Now().Add(40 * time.Second); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
			if os.Remove(os.Args[2]) == nil {
				fmt.Printf("port=%d;\n", listener.Addr().(*net.TCPAddr).Port)
			}
		}
	}
}

// Not parallel, and so before taskkill, which could take Wine's driver for sockets for a child of its target.
func TestAKeptServerIsReadListedAndStopped(t *testing.T) {
	dir := t.TempDir()
	spec := as(t, "leave-server", filepath.Join(dir, "speak"))
	spec.OnLeftovers = core.Keep
	job := start(t, spec)
	result, err := job.Wait(t.Context())
	require.NoError(t, err)
	require.Equal(t, core.Kept, result.Cleanup)
	require.True(t, result.Outlived)
	require.Len(t, result.Leftovers, 1)
	// Ours is one more handle, which must not keep the job from being proved empty.
	server, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(result.Leftovers[0].PID))
	require.NoError(t, err)
	defer windows.Close(server)

	writeFile(t, "x", dir, "speak")
	said, err := job.WaitForPattern(t.Context(), regexp.MustCompile(`port=\d+;`), 0)
	require.NoError(t, err)
	port, _ := strconv.Atoi(strings.Trim(said.Text, "port=;"))
	progress, err := job.Progress(t.Context(), core.ProgressOptions{Wait: new(time.Duration(0))})
	require.NoError(t, err)
	require.Equal(t, []int{port}, progress.Ports)
	listed, err := job.Processes()
	require.NoError(t, err)
	require.Len(t, listed, 1)
	require.Positive(t, listed[0].MemoryBytes)
	require.Contains(t, listed[0].Command, " serving ")
	require.Contains(t, result.Leftovers[0].Command, " serving ")

	result, err = job.Stop(t.Context(), core.StopOptions{})
	require.NoError(t, err)
	require.Equal(t, core.Verified, result.Cleanup)
	state, _ := windows.WaitForSingleObject(server, 0)
	require.EqualValues(t, windows.WAIT_OBJECT_0, state)
	listed, err = job.Processes()
	require.NoError(t, err)
	require.Empty(t, listed)
}

func TestOpenFilesStandForAllThreeStreams(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	in, err := os.Open(writeFile(t, "from a file", dir, "in"))
	require.NoError(t, err)
	defer in.Close()
	out, err := os.Create(filepath.Join(dir, "out"))
	require.NoError(t, err)
	defer out.Close()
	require.True(t, run(t, core.Spec{Argv: []string{programs.Fixture(t), "cat"}, Files: map[int]*os.File{0: in, 1: out}}).OK())
	require.True(t, run(t, core.Spec{Command: "echo !>&2", Files: map[int]*os.File{2: out}}).OK())
	written, err := os.ReadFile(out.Name())
	require.NoError(t, err)
	require.Equal(t, "from a file!\r\n", string(written))
}
