package install

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/procs"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// A host is a program that uses an installed package, as those in testdata do.
type host struct {
	argv []string
	// env is laid over an environment with no PATH, and so no compiler or Go.
	env       []string
	transport string
	// dir is the working directory, or else a new one.
	dir     string
	windows bool
}

var windowsFixture = sync.OnceValues(func() (string, error) {
	path := filepath.Join(scratch, "fixture.exe")
	return path, programs.Tool([]string{"GOOS=windows", "CGO_ENABLED=0"}, "go", "build", "-trimpath", "-o", path, "./tests/fixture")
})

const detaching = `print=started session [ deaf mark=ready hang ] hang`

// prove has the host time out a command whose child has a session of its own.
// It looks for that child while the host lives, since the host's end would also end the job.
func (h host) prove(t *testing.T) {
	t.Helper()
	if h.dir == "" {
		h.dir = t.TempDir()
	}
	token, seconds, fixture := procs.NewToken(t), 4, programs.Fixture(t)
	env := []string{"PATH=/nonexistent", "HOME=" + t.TempDir()}
	if h.windows {
		var err error
		fixture, err = windowsFixture()
		require.NoError(t, err)
		seconds, env = 10, []string{"PATH=" + os.Getenv("PATH"), "PINFOLD_TOOLS=" + tools("")}
	}
	do(t, "", nil, "cp", fixture, h.dir)
	request, err := json.Marshal(map[string]any{
		"argv":    append([]string{"./" + filepath.Base(fixture)}, strings.Fields(detaching)...),
		"env":     map[string]string{procs.Variable: token.String()},
		"seconds": seconds,
	})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(h.dir, "request.json"), request, 0o644))

	// A file, since Node under Wine can't use a pipe.
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer log.Close()
	command := exec.CommandContext(t.Context(), h.argv[0], h.argv[1:]...)
	command.Dir, command.Env, command.Stdout, command.Stderr = h.dir, append(env, h.env...), log, log
	require.NoError(t, command.Start())
	exited := make(chan error, 1)
	go func() { exited <- command.Wait() }()
	output := func() []byte {
		written, _ := os.ReadFile(log.Name())
		return bytes.TrimSpace(written)
	}

	var result []byte
	seen := false
	for deadline := time.After(2 * time.Minute); result == nil; {
		select {
		case err := <-exited:
			t.Fatalf("the host ended early: %v\n%s", err, output())
		case <-deadline:
			t.Fatalf("the host gave no result\n%s", output())
		case <-time.After(50 * time.Millisecond):
		}
		seen = seen || len(token.Find()) > 0
		result, _ = os.ReadFile(filepath.Join(h.dir, "result.json"))
	}
	token.RequireGone(t)
	require.JSONEq(t, `{"outcome": "timed_out", "cleanup": "verified", "stdout": "started", "transport": "`+h.transport+`"}`, string(result))
	require.True(t, seen, "the test can't see the job's processes")
	require.FileExists(t, filepath.Join(h.dir, "ready"), "the child never ran")

	require.NoError(t, os.Remove(filepath.Join(h.dir, "result.json")))
	select {
	case err := <-exited:
		require.NoError(t, err, "%s", output())
	case <-time.After(time.Minute):
		t.Fatalf("the host doesn't exit\n%s", output())
	}
}
