package spill

import (
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	childDir = "PINFOLD_SPILL_TEST_DIR"
	room     = 64 << 10
)

// inChild runs the test again in a process of its own. It returns a directory
// there, and nothing in the parent.
func inChild(t *testing.T, attributes *syscall.SysProcAttr) string {
	if dir := os.Getenv(childDir); dir != "" {
		return dir
	}
	t.Parallel()
	child := exec.Command(os.Args[0], "-test.v", "-test.timeout=1m", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), childDir+"="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
	child.SysProcAttr = attributes
	output, err := child.CombinedOutput()
	if child.Process == nil && attributes != nil || strings.Contains(string(output), "--- SKIP") {
		t.Skipf("no mount namespace: %v %s", err, output)
	}
	require.NoError(t, err, "%s", output)
	return ""
}

func overfill(t *testing.T, dir string, want error) {
	path := filepath.Join(dir, "out")
	written, capped, err := spillTo(path, strings.Repeat("x", 2*room))
	assert.ErrorIs(t, err, want)
	assert.False(t, capped)
	assert.EqualValues(t, room, written)
	assert.Len(t, content(t, path), room)
}

func TestFullDisk(t *testing.T) {
	dir := inChild(t, &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	})
	if dir == "" {
		return
	}
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=64k"); err != nil {
		t.Skip(err)
	}
	overfill(t, dir, syscall.ENOSPC)
}

func TestFileSizeLimitRaisesNoSignal(t *testing.T) {
	dir := inChild(t, nil)
	if dir == "" {
		return
	}
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGXFSZ, syscall.SIGWINCH)
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: room, Max: room}))
	overfill(t, dir, syscall.EFBIG)
	// SIGXFSZ would have been raised earlier, and has the lower number, so it would come first.
	require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGWINCH))
	assert.Equal(t, syscall.SIGWINCH, <-signals)
}
