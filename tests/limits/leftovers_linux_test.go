package limits

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
)

func TestLeftoversHaveTheirCommandLines(t *testing.T) {
	const leave = `(exec -a "$NAME" sleep 20) & until [[ $(</proc/$!/comm) = sleep ]]; do :; done`
	long := strings.Repeat("é", 5000)
	for name, c := range map[string]struct {
		spec          core.Spec
		name, command string
		outlived      bool
	}{
		"asked":     {core.Spec{Command: leave}, "a server", "a server 20", true},
		"killed":    {core.Spec{Command: leave, Grace: new(time.Duration(0))}, "a server", "a server 20", true},
		"kept":      {core.Spec{Command: leave, OnLeftovers: core.Keep}, "a server", "a server 20", true},
		"timed out": {core.Spec{Command: leave + "; exec sleep 20", Timeout: new(time.Second)}, "a server", "a server 20", false},
		"cut":       {core.Spec{Command: leave}, "x" + long, "x" + long[:1022] + "…", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runner, err := core.NewRunner(core.Spec{Env: map[string]*string{"NAME": &c.name}})
			require.NoError(t, err)
			defer runner.Close()
			result, err := runner.Run(t.Context(), c.spec)
			require.NoError(t, err)
			require.Len(t, result.Leftovers, 1)
			require.Equal(t, c.command, result.Leftovers[0].Command)
			require.Equal(t, c.outlived, result.Outlived)
		})
	}
}
