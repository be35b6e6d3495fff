package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/procs"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

func TestCArchive(t *testing.T) {
	t.Parallel()
	need(t, "pkg-config")
	prefix := t.TempDir()
	do(t, prefix, nil, "tar", "-xf", packaged(t, "libpinfold-*-linux-amd64.tar.gz"), "--strip-components=1")
	run := func(t *testing.T, source string) string {
		token := procs.NewToken(t)
		env := []string{"PKG_CONFIG_PATH=" + prefix + "/lib/pkgconfig", procs.Variable + "=" + token.String()}
		output := do(t, t.TempDir(), env, "sh", "-ec", `
			cc "$0" $(pkg-config --cflags --libs pinfold) -Wl,-rpath,"$(pkg-config --variable=libdir pinfold)"
			ulimit -Sn 300
			exec ./a.out`, programs.Path(source))
		token.RequireGone(t)
		return output
	}
	t.Run("the example", func(t *testing.T) {
		require.Regexp(t, `"outcome":"exited".*"cleanup":"verified","leftovers":\[\{.*\nstarted\n$`, run(t, "examples/c/run.c"))
	})
	// This depends on the order of constructors, which is up to the linker, and a release has another linker.
	t.Run("the host is left as it was", func(t *testing.T) {
		output := run(t, "tests/abi/testdata/host.c")
		require.Contains(t, output, "open files 300, and the command's 300\nSIGPIPE default, and survived\n")
	})
	t.Run("the command", func(t *testing.T) { proveCommand(t, prefix+"/bin/pinfold") })
	t.Run("symbols", func(t *testing.T) {
		for line := range strings.Lines(do(t, prefix, nil, "nm", "--dynamic", "--with-symbol-versions", "lib/libpinfold.so")) {
			require.Regexp(t, `( T pinfold_\w+| [Uw] \w+@GLIBC_2\.(\d|1[0-7])(\.\d)?| w \w+)\n`, line)
		}
	})
	t.Run("notices", func(t *testing.T) {
		notices, err := os.ReadFile(filepath.Join(prefix, "share/doc/pinfold/THIRD-PARTY-NOTICES"))
		require.NoError(t, err)
		require.Contains(t, string(notices), "Go's runtime")
		for line := range strings.Lines(do(t, prefix, nil, "go", "version", "-m", "bin/pinfold", "lib/libpinfold.so")) {
			if words := strings.Fields(line); words[0] == "dep" {
				require.Contains(t, string(notices), words[1]+" "+words[2])
			}
		}
	})
}

func TestWindowsCArchive(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	do(t, dir, nil, "python3", "-m", "zipfile", "--extract", packaged(t, "libpinfold-*-windows-amd64.zip"), ".")
	do(t, dir, nil, "sh", "-ec", `mv libpinfold-*/* .; "$0" -Iinclude "$1" -Llib -lpinfold -o bin/run.exe`,
		need(t, "x86_64-w64-mingw32-gcc"), programs.Path("examples/c/run.c"))
	// cmd.exe takes the example's command for one echo, so this shows only that the program links and runs it.
	require.Contains(t, do(t, dir, nil, wine(t, "bin/run.exe")...), `"mechanism":"job_object"`)
}

func TestChecksums(t *testing.T) {
	t.Parallel()
	dir := filepath.Dir(packaged(t, "SHA256SUMS"))
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	checked := do(t, dir, []string{"LC_ALL=C"}, "sha256sum", "--check", "--strict", "SHA256SUMS")
	require.Equal(t, len(files)-1, strings.Count(checked, ": OK\n"))
}

func TestGoInstall(t *testing.T) {
	t.Parallel()
	dir, token := t.TempDir(), procs.NewToken(t)
	do(t, programs.Root(), []string{"GOBIN=" + dir}, "go", "install", "-trimpath", "./cmd/pinfold")
	// The token is the command's alone, since a guard may outlast a CLI on a busy machine.
	output := do(t, dir, nil, "sh", "-c", `./pinfold run --timeout 4s --grace 100ms -- env "$1" "$0" `+detaching+`; echo " $?"`,
		programs.Fixture(t), procs.Variable+"="+token.String())
	token.RequireGone(t)
	require.Regexp(t, `(?s)^started.* 124\n$`, output)
	require.FileExists(t, filepath.Join(dir, "ready"))
}
