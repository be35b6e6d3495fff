package abi

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/procs"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// runC builds a C program against the library, and runs it through a shell prefix.
func runC(t *testing.T, source, prefix string) string {
	program, token := filepath.Join(t.TempDir(), "program"), procs.NewToken(t)
	out, err := exec.Command("cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-I"+programs.Path("cabi"), source,
		"-L"+programs.Path("build"), "-lpinfold", "-Wl,-rpath,"+programs.Path("build"), "-o", program).CombinedOutput()
	require.NoError(t, err, string(out))
	cmd := exec.Command("sh", "-c", prefix+` exec "$0"`, program)
	cmd.Env = append(os.Environ(), procs.Variable+"="+token.String())
	out, err = cmd.CombinedOutput()
	require.NoError(t, err, string(out))
	token.RequireGone(t)
	return string(out)
}

func TestTheExample(t *testing.T) {
	t.Parallel()
	out := runC(t, programs.Path("examples/c/run.c"), "")
	require.Regexp(t, `"outcome":"exited".*"cleanup":"verified","leftovers":\[\{.*\nstarted\n$`, out)
}

func TestACHostIsLeftAsItWas(t *testing.T) {
	t.Parallel()
	require.Equal(t, "open files 300, and the command's 300\nSIGPIPE default, and survived\n"+
		"a later handler is safe\nSIGTERM waited for, SIGCHLD blocked\na timer ticks through brief calls\n"+
		"input ends beside a fork\nchildren none\nforked child refused\n",
		runC(t, "testdata/host.c", "ulimit -Sn 300;"))
}
