package main

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestASignalDuringTheLaunchStopsTheJob(t *testing.T) {
	var stdout bytes.Buffer
	cmd := pinfold(t, "run", "--json", "--keeper-path", "./keeper", "sleep", "30")
	cmd.Stdout = &stdout
	path := filepath.Join(cmd.Dir, "keeper")
	require.NoError(t, exec.Command("cp", cmd.Path, path).Run())
	keeper, err := os.Open(path)
	require.NoError(t, err)
	defer keeper.Close()
	// The lease holds the launch in the guard's exec, and shows when it is there.
	if _, err := unix.FcntlInt(keeper.Fd(), unix.F_SETLEASE, unix.F_WRLCK); err != nil {
		t.Skip("this file system has no leases: ", err)
	}
	require.NoError(t, cmd.Start())
	require.Eventually(t, func() bool {
		lease, _ := unix.FcntlInt(keeper.Fd(), unix.F_GETLEASE, 0)
		return lease != unix.F_WRLCK
	}, 30*time.Second, time.Millisecond)

	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	require.NoError(t, keeper.Close())
	_ = cmd.Wait()
	require.Equal(t, 128+int(syscall.SIGTERM), cmd.ProcessState.ExitCode(), cmd.ProcessState)
	require.Contains(t, stdout.String(), `"outcome":"canceled"`)
}

// startDeaf starts a job whose first line is the pid of a process that only the kill ends.
func startDeaf(t *testing.T, cmd *exec.Cmd) (pid int, output io.Closer) {
	pipe, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	line, _ := bufio.NewReader(pipe).ReadString('\n')
	pid, err = strconv.Atoi(strings.TrimSpace(line))
	require.NoError(t, err)
	return pid, pipe
}

func TestTheJobIsGoneBeforeALostReaderEndsTheProgram(t *testing.T) {
	var stderr bytes.Buffer
	cmd := pinfold(t, "run", "--idle-timeout", "30", "--grace", "300ms", "-c",
		`trap '' TERM; echo $$; for i in $(seq 600); do echo; sleep .05; done`)
	cmd.Stderr = &stderr
	deaf, output := startDeaf(t, cmd)

	require.NoError(t, output.Close())
	_ = cmd.Wait()
	require.ErrorIs(t, syscall.Kill(deaf, 0), syscall.ESRCH)
	require.Equal(t, 128+int(syscall.SIGPIPE), cmd.ProcessState.ExitCode())
	require.Empty(t, stderr.String())
}

func TestWhatWasKeptIsGoneBeforeASignalEndsTheProgram(t *testing.T) {
	// The leftover speaks when the Runner's close asks it to end, and then stays.
	cmd := pinfold(t, "run", "--on-leftovers", "keep", "--grace", "500ms", "-c", `mkfifo ready
		sh -c 'trap "echo $$" TERM; echo >ready; for i in $(seq 600); do sleep .05; done' & read x <ready`)
	deaf, _ := startDeaf(t, cmd)

	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	_ = cmd.Wait()
	require.ErrorIs(t, syscall.Kill(deaf, 0), syscall.ESRCH)
}
