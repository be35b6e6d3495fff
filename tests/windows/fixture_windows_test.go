package windows

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// Cases count what several fixtures append to one file at the same moment.
func TestFixturesLoseNoMark(t *testing.T) {
	const writers, marksEach = 4, 1000
	fixture := exec.Command(programs.Fixture(t), slices.Concat(
		[]string{"wide=4", "[", "mark=ready", "await=4*ready"}, slices.Repeat([]string{"mark=marks"}, marksEach), []string{"]"})...)
	fixture.Dir = t.TempDir()
	output, err := fixture.CombinedOutput() // ends when the last writer has exited
	require.NoError(t, err, "%s", output)
	marks, err := os.ReadFile(filepath.Join(fixture.Dir, "marks"))
	require.NoError(t, err)
	require.Equal(t, writers*marksEach, len(marks))
}
