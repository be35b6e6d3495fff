package doctor

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "play" {
		os.Exit(Play(os.Args[:2], os.Args[2:]))
	}
	code := m.Run()
	core.CloseIdleKeepers()
	os.Exit(code)
}

func examine(t *testing.T, role ...string) map[string]Check {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	byName := map[string]Check{}
	for _, check := range Examine(t.Context(), role) {
		require.NotEmpty(t, check.Detail)
		require.NotContains(t, check.Detail, "\n")
		byName[check.Name] = check
	}
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	require.Empty(t, left)
	return byName
}

func TestEachFeatureIsProved(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	found, err := core.Probe(t.Context())
	require.NoError(t, err)
	checks := examine(t, self, "play")
	require.Len(t, checks, 9)
	for name, check := range checks {
		if name == "sandbox" && found.Sandbox == "none" {
			require.Equal(t, Unsupported, check.Status)
		} else {
			require.Equal(t, OK, check.Status, check)
		}
	}
}

func TestACommandThatDoesNothingProvesNothing(t *testing.T) {
	for name, check := range examine(t, "/bin/true") {
		if name != "shell" { // which has no role
			require.NotEqual(t, OK, check.Status, check)
		}
	}
}
