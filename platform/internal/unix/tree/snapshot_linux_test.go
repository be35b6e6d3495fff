package tree

import (
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/linux/procfs"
)

func TestTheChildOfAParentThatExitsAsItIsListedIsFound(t *testing.T) {
	require.NoError(t, Adopt())
	defer unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0) //nolint:errcheck // setting it has worked

	for name, look := range map[string]func() procfs.ChildList{"children files": procfs.Look, "scan": procfs.ScanChildren} {
		t.Run(name, func(t *testing.T) {
			parent := exec.Command("sh", "-c", "sleep 30 & echo $!; read x")
			input, _ := parent.StdinPipe()
			output, _ := parent.StdoutPipe()
			require.NoError(t, parent.Start())
			defer parent.Wait() //nolint:errcheck // its read fails
			var orphan int
			_, err := fmt.Fscanln(output, &orphan)
			require.NoError(t, err)
			defer unix.Wait4(orphan, nil, 0, nil) //nolint:errcheck // it is ours by then
			defer SignalChild(orphan, unix.SIGKILL)

			endParent := sync.OnceFunc(func() {
				input.Close()
				require.Eventually(t, func() bool { _, exited := childState(parent.Process.Pid); return exited }, 30*time.Second, time.Millisecond)
			})
			members := newWalk().descend(func() procfs.ChildList {
				children := look()
				return func(pid, threads int) []int {
					defer endParent()
					return children(pid, threads)
				}
			}, time.Now().Add(time.Minute))
			defer members.close()
			require.True(t, slices.ContainsFunc(members, func(m member) bool { return m.pid == orphan }))
		})
	}
}

func TestANewCommandIsAskedOnceItHasStartedItsChildren(t *testing.T) {
	shell := exec.Command("sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done; sleep 30 & wait")
	require.NoError(t, shell.Start())
	defer shell.Wait() //nolint:errcheck // it is killed
	tree := New(shell.Process.Pid)
	tree.settled = time.Now().Add(time.Minute) // however slow the machine is
	tree.Ask(unix.SIGKILL, tree.settled)
	require.Len(t, tree.Report().Leftovers, 1)
}
