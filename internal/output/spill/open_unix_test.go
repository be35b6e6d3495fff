//go:build unix

package spill

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func permissions(t *testing.T, path string) fs.FileMode {
	info, err := os.Stat(path)
	require.NoError(t, err)
	return info.Mode().Perm()
}

func TestMode(t *testing.T) {
	dir := t.TempDir()
	defer syscall.Umask(syscall.Umask(0))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "existing"), nil, 0o666))
	for name, umask := range map[string]int{"existing": 0, "lax-umask": 0, "strict-umask": 0o777} {
		syscall.Umask(umask)
		_, _, err := spillTo(filepath.Join(dir, name), "output")
		require.NoError(t, err)
		assert.Equal(t, fs.FileMode(0o600), permissions(t, filepath.Join(dir, name)), name)
	}
}

func TestSymlinkIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("target", []byte("precious"), 0o700))
	for _, target := range []string{"target", "dangling"} {
		require.NoError(t, os.Symlink(target, "to-"+target))
		_, _, err := spillTo("to-"+target, "output")
		assert.ErrorIs(t, err, errSymlink)
	}
	assert.Equal(t, "precious", content(t, "target"))
	assert.Equal(t, fs.FileMode(0o700), permissions(t, "target"))
	assert.NoFileExists(t, "dangling")
}

func TestFIFOIsRefusedWithoutWaiting(t *testing.T) {
	path := filepath.Join(t.TempDir(), "fifo")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	_, _, err := spillTo(path, "output")
	assert.ErrorIs(t, err, errNotRegular)
}

func TestAnotherUsersFileIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	require.NoError(t, os.WriteFile(path, []byte("precious"), 0o666))
	if err := os.Chown(path, os.Geteuid()+1, -1); err != nil {
		t.Skip("needs root:", err)
	}
	_, _, err := spillTo(path, "output")
	assert.ErrorIs(t, err, errNotOurs)
	assert.Equal(t, "precious", content(t, path))
}

func TestFileSwappedAfterTheLookIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("seen", nil, 0o600))
	require.NoError(t, os.WriteFile("other", []byte("precious"), 0o600))
	seen := new(unix.Stat_t)
	require.NoError(t, unix.Lstat("seen", seen))
	other, err := os.OpenFile("other", os.O_WRONLY, 0)
	require.NoError(t, err)
	defer other.Close()
	assert.ErrorIs(t, claim(other, seen), errReplaced)
	assert.Equal(t, "precious", content(t, "other"))
}
