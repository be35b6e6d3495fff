package install

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// scratch holds what the tests share.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "pinfold-install"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

// dist builds the packages that can be run here, unless PINFOLD_TEST_DIST names a folder that has them.
var dist = sync.OnceValues(func() (string, error) {
	if built := os.Getenv("PINFOLD_TEST_DIST"); built != "" {
		return built, nil
	}
	dir := filepath.Join(scratch, "dist")
	return dir, programs.Tool(nil, "go", "run", "-trimpath", "./packaging", "dist", dir, "linux-amd64", "linux-amd64-musl", "windows-amd64")
})

// packaged returns the one package that matches pattern.
func packaged(t *testing.T, pattern string) string {
	t.Helper()
	need(t, "zig")
	dir, err := dist()
	require.NoError(t, err)
	matches, _ := filepath.Glob(filepath.Join(dir, pattern))
	require.Len(t, matches, 1, pattern)
	return matches[0]
}

// repository commits the working tree to a repository of its own, so that edits are tested before they are committed.
var repository = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(scratch, "pinfold.git")
	env := []string{"GIT_DIR=" + dir, "GIT_WORK_TREE=" + programs.Root(), "GIT_CONFIG_GLOBAL=" + os.DevNull}
	return dir, programs.Tool(env, "sh", "-ec", `git init -q; git add -A
		git -c user.name=test -c user.email=test@example.com commit -qm test; git config --unset core.worktree`)
})

func gitURL(t *testing.T) string {
	dir, err := repository()
	require.NoError(t, err)
	return "git+file://" + dir
}

// clone is a checkout in which nothing has been built, at an awkward path.
func clone(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "Zoë's pinfold, 2")
	do(t, "", nil, "git", "clone", "-q", gitURL(t)[len("git+"):], dir)
	return dir
}

func tools(path string) string {
	return filepath.Join(cmp.Or(os.Getenv("PINFOLD_TOOLS"), os.Getenv("HOME")+"/.cache/pinfold-tools"), path)
}

// need returns a program's path, and skips the test without it, except in CI.
func need(t *testing.T, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		programs.Missing(t, fmt.Errorf("%w: see .ci/setup", err))
	}
	return path
}

// wine returns the command that runs a Windows program.
func wine(t *testing.T, argv ...string) []string {
	need(t, tools("wine/usr/lib/wine/wine64"))
	if os.Geteuid() != 0 {
		programs.Missing(t, fmt.Errorf("running %s under Wine needs root", argv[0]))
	}
	return append([]string{programs.Path("tests/windows/wine.sh")}, argv...)
}

// do runs argv in dir, with env added, and returns its output.
func do(t *testing.T, dir string, env []string, argv ...string) string {
	t.Helper()
	command := exec.Command(argv[0], argv[1:]...)
	command.Dir = dir
	command.Env = append(command.Environ(), env...)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%v\n%s", argv, output)
	return string(output)
}
