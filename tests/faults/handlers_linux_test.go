package faults

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/tests/internal/pidns"
)

// Node's own handlers raise their signal again, so without SA_RESETHAND they never end.
func TestNodeStillDiesOfASignalWhereSigactionHidesAFlag(t *testing.T) {
	group(t)
	for _, c := range []struct{ scene, signal string }{
		{"plain", "SIGINT"}, {"plain", "SIGTERM"}, {"break-on-sigint", "SIGINT"}, {"listener", "SIGINT"},
	} {
		subtest(t, c.scene+"-"+c.signal, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			host := exec.CommandContext(ctx, cmp.Or(os.Getenv("PINFOLD_TEST_NODE"), "node"), hostScript("signalled.cjs"), c.scene, c.signal)
			host.Env = append(os.Environ(), "PINFOLD_TRANSPORT=library", "LD_PRELOAD="+pidns.Built("tests/hide_resethand.so"))
			host.Stderr = os.Stderr
			printed, err := host.Output()
			require.Equal(t, "ready", string(printed), err)
			require.Equal(t, c.signal, unix.SignalName(host.ProcessState.Sys().(syscall.WaitStatus).Signal()))
		})
	}
}
