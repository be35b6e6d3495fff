package tree

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// stranger starts a process that leads a group and is nobody's descendant here:
// its parent has exited, and the test is no subreaper. It says when it is signalled.
func stranger(t *testing.T) (pid int, signalled func() bool) {
	input, ask, err := os.Pipe()
	require.NoError(t, err)
	answers, output, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { ask.Close(); answers.Close() }) // the end of its input ends it
	cmd := exec.Command("sh", "-c", `setsid sh -c 'trap "echo signalled" USR1; echo $$; while read x; do echo quiet; done' <&3 &`)
	cmd.Stdout, cmd.ExtraFiles = output, []*os.File{input}
	require.NoError(t, cmd.Run())
	input.Close()
	output.Close()
	lines := bufio.NewReader(answers)
	_, err = fmt.Fscanln(lines, &pid)
	require.NoError(t, err)
	return pid, func() bool {
		_, _ = ask.WriteString("\n")
		line, _ := lines.ReadString('\n')
		return line != "quiet\n"
	}
}

func TestANumberThatIsNotOurChildIsNeverSignalled(t *testing.T) {
	pid, signalled := stranger(t)
	SignalChild(pid, unix.SIGUSR1)
	require.False(t, signalled())
}

func TestAGroupThatNoChildOfOursLeadsIsNeverSignalled(t *testing.T) {
	pid, signalled := stranger(t)
	signalGroup(pid, unix.SIGUSR1)
	require.False(t, signalled())
}

func TestAStrangerThatProcNamesIsNoMember(t *testing.T) {
	child := exec.Command("sleep", "30")
	require.NoError(t, child.Start())
	defer child.Wait()                          //nolint:errcheck // it is killed
	defer child.Process.Signal(syscall.SIGKILL) //nolint:errcheck // our own child
	pid, _ := stranger(t)

	w := newWalk()
	w.admit([]int{pid, child.Process.Pid})
	defer w.members.close()
	require.Len(t, w.members, 1)
	require.Equal(t, child.Process.Pid, w.members[0].pid)
}
