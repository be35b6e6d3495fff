package launch

import (
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func pair(t *testing.T) [2]int {
	t.Helper()
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	require.NoError(t, err)
	t.Cleanup(func() {
		unix.Close(ends[0])
		unix.Close(ends[1])
	})
	return ends
}

func TestStartPassesItsGateOnAByteThatStaysUnread(t *testing.T) {
	word, abort := pair(t), pair(t)
	cmd := shell("echo ran")
	cmd.Gate = &Gate{Socket: word[0], Abort: abort[0]}
	_, err := unix.Write(word[1], []byte("x"))
	require.NoError(t, err)
	require.Equal(t, "ran", output(t, cmd))
	n, _, err := unix.Recvfrom(word[0], make([]byte, 2), unix.MSG_DONTWAIT)
	require.NoError(t, err)
	require.Equal(t, 1, n)
}

func TestStartFailsAtItsGateWithoutAByte(t *testing.T) {
	for ending := range 2 {
		sockets, marker := [...][2]int{pair(t), pair(t)}, t.TempDir()+"/ran"
		cmd := shell(": >" + marker)
		cmd.Gate = &Gate{Socket: sockets[0][0], Abort: sockets[1][0]}
		require.NoError(t, unix.Shutdown(sockets[ending][1], unix.SHUT_WR))
		_, err := Start(&cmd)
		require.ErrorContains(t, err, "the word to go on")
		require.NoFileExists(t, marker)
	}
}
