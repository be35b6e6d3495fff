//go:build cgo

package plugins

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// A plugin must be no way out of a sandbox that its caller has entered since the load.
func TestCommandsGetTheCallingThreadsPrivileges(t *testing.T) {
	c, _ := withBash(t)
	const probe = `{"command":"grep NoNewPrivs /proc/self/status"}`
	if before := <-c.submit(callBash, probe); !strings.Contains(before, `NoNewPrivs:\t0`) {
		t.Skip("no_new_privs is set already, or not shown")
	}

	runtime.LockOSThread() // for good, so the thread ends with the test
	require.NoError(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	require.Contains(t, <-c.submit(callBash, probe), `NoNewPrivs:\t1`)
}
