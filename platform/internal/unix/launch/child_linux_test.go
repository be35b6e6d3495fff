package launch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestStartWithAChild(t *testing.T) {
	// Where this process is init, it inherits the children.
	defer func() {
		for err := error(nil); !errors.Is(err, unix.ECHILD); {
			_, err = unix.Wait4(-1, nil, 0, nil)
		}
	}()
	pipe := func() (*os.File, *os.File) {
		reader, writer, err := os.Pipe()
		require.NoError(t, err)
		t.Cleanup(func() { reader.Close() })
		return reader, writer
	}
	printed, output := pipe()
	told, tell := pipe()
	// The parent lives until the child has printed.
	done, hold := pipe()
	cmd := Command{
		Program: "/bin/sh", Argv: []string{"sh", "-c", "exec 3>&-; read _"},
		Files:  []int{int(done.Fd()), int(output.Fd()), int(tell.Fd()), int(hold.Fd())},
		System: System{Child: &Child{Argv: []string{"sh", "-c", "echo $PPID $$"}, Tell: 2}},
	}
	pid, err := Start(&cmd)
	require.NoError(t, err)
	defer reap(pid)
	output.Close()
	tell.Close()
	hold.Close()
	var child int32
	require.NoError(t, binary.Read(told, binary.NativeEndian, &child))
	text, _ := io.ReadAll(printed)
	require.Equal(t, fmt.Sprintln(pid, child), string(text))

	cmd.Program, cmd.Files = "/no/such/program", []int{0, 1, 2}
	cmd.Child.Tell = 0
	cmd.Files[0], err = unix.Open(os.DevNull, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	require.NoError(t, err)
	defer unix.Close(cmd.Files[0])
	_, err = Start(&cmd)
	require.Equal(t, &Error{Step: StepExec, Errno: unix.ENOENT}, err)
}
