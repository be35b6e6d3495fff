// Package installed finds the machine's programs for a test, which is skipped
// without them, or fails in CI.
package installed

import (
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// Program is the path of a program in PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		programs.Missing(t, err)
	}
	return path
}

var python = sync.OnceValues(exec.Command("python3", "-c", "import sys; print(sys.executable)").Output)

// Python is the interpreter itself, and not a version manager's script, which starts other processes.
func Python(t testing.TB) string {
	t.Helper()
	path, err := python()
	if err != nil {
		programs.Missing(t, err)
	}
	return strings.TrimSpace(string(path))
}
