package shell

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
)

// The races that a handler loses are too narrow to run into, so this looks for the handler.
func TestBashDoesNotCatchSIGTERMForTheShellsSake(t *testing.T) {
	eachBash(t, func(t *testing.T, bash string) {
		mask := open(t, core.Spec{Shell: bash}).out(`grep SigCgt /proc/$$/status | cut -f2`)
		caught, err := strconv.ParseUint(strings.TrimSpace(mask), 16, 64)
		require.NoError(t, err)
		require.Zero(t, caught&(1<<(syscall.SIGTERM-1)))
	})
}

func TestACommandsOwnExitTrapRunsAtSIGTERM(t *testing.T) {
	t.Setenv("BASH_FUNC_inherited%%", "() { trap 'echo bye' EXIT; }")
	eachBash(t, func(t *testing.T, bash string) {
		s := open(t, core.Spec{Shell: bash})
		s.out(`arm() { trap 'echo bye' EXIT; }; indirect() { arm; }; with() { "$@"; }; alias armed=arm; declare -f arm >script; echo arm >>script`)
		for _, arm := range []string{
			`trap 'echo bye' EXIT`, `builtin trap 'echo bye' EXIT`, `t=trap; $t 'echo bye' EXIT`,
			`indirect`, `with trap 'echo bye' EXIT`, `armed`, `. ./script`, `inherited`,
		} {
			assert.Equal(t, "bye\n", s.run(arm+"; kill $$; echo alive").Stdout.String(), arm)
		}
	})
}
