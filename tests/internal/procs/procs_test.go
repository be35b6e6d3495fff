package procs_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/procs"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// Every other test's "gone" means something only if these trees are seen when
// nothing ends them.
func TestFindSeesWhatTheFixtureLeaves(t *testing.T) {
	for actions, want := range map[string]int{
		"child [ hang ]":       1,
		"group [ hang ]":       1,
		"session [ hang ]":     1,
		"daemon [ deaf hang ]": 1,
		"thread [ hang ]":      1,
		"wide=5 [ hang ]":      5,
		"deep=5 [ hang ]":      5,
	} {
		t.Run(actions, func(t *testing.T) {
			whole := procs.NewToken(t)
			token := whole.Part(1)
			fixture := exec.Command(programs.Fixture(t), strings.Fields(actions)...)
			fixture.Env = append(os.Environ(), procs.Variable+"="+token.String())
			require.NoError(t, fixture.Run())

			require.Len(t, token.Await(20*time.Second, func(n int) bool { return n == want }), want)
			require.NotEmpty(t, whole.Find())
			whole.Part(10).RequireGone(t)

			require.Empty(t, token.Await(20*time.Second, func(n int) bool {
				token.Kill()
				return n == 0
			}))
		})
	}
}
