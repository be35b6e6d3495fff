package spill

import (
	"cmp"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func content(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func spillTo(path, output string) (int64, bool, error) {
	f := Create(path, math.MaxInt64)
	f.Write([]byte(output))
	return f.Close()
}

func TestCap(t *testing.T) {
	for limit := range int64(8) {
		path := filepath.Join(t.TempDir(), "out")
		f := Create(path, limit)
		for _, chunk := range []string{"ab\xff", "", "d\r\n", ""} {
			f.Write([]byte(chunk))
		}
		for range 2 {
			written, capped, err := f.Close()
			require.NoError(t, err)
			assert.Equal(t, min(limit, 6), written)
			assert.Equal(t, limit < 6, capped)
			assert.Equal(t, "ab\xffd\r\n"[:written], content(t, path))
			f.Write([]byte("late"))
		}
	}
}

func TestConcurrentWritesStayWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	f := Create(path, 700*6)
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			for range 100 {
				f.Write([]byte("piece\n"))
			}
		})
	}
	writers.Wait()
	_, capped, err := f.Close()
	require.NoError(t, err)
	assert.True(t, capped)
	assert.Equal(t, strings.Repeat("piece\n", 700), content(t, path))
}

func TestExistingFileIsEmptied(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	require.NoError(t, os.WriteFile(path, []byte("older and longer"), 0o644))
	_, _, err := spillTo(path, "new")
	require.NoError(t, err)
	assert.Equal(t, "new", content(t, path))
}

func TestUnwritablePath(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing", "out")
	written, capped, err := spillTo(missing, "output")
	assert.ErrorIs(t, err, fs.ErrNotExist)
	assert.ErrorContains(t, err, missing)
	assert.Zero(t, written)
	assert.False(t, capped)

	_, _, err = spillTo(t.TempDir(), "output")
	assert.Error(t, err)
}

func TestHardLinkIsRefused(t *testing.T) {
	target, path := filepath.Join(t.TempDir(), "target"), filepath.Join(t.TempDir(), "out")
	require.NoError(t, os.WriteFile(target, []byte("precious"), 0o644))
	require.NoError(t, os.Link(target, path))
	_, _, err := spillTo(path, "output")
	assert.ErrorIs(t, err, errHardLink)
	assert.Equal(t, "precious", content(t, target))
}

func TestTwoJobsNeverShareAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	for range 2 { // a new file, and then an old one
		first := Create(path, 5)
		first.Write([]byte("first, and past its cap"))
		written, _, err := spillTo(path, "second")
		require.Error(t, err)
		assert.Zero(t, written)
		assert.Equal(t, "first", content(t, path))
		_, _, err = first.Close()
		require.NoError(t, err)
	}
}

func TestAFileThatIsGoneIsNotReportedWhole(t *testing.T) {
	for name, harm := range map[string]func(path string) error{
		"removed": os.Remove,
		"replaced": func(path string) error {
			return cmp.Or(os.Rename(path, path+".1"), os.WriteFile(path, []byte("all"), 0o600))
		},
	} {
		path := filepath.Join(t.TempDir(), "out")
		f := Create(path, math.MaxInt64)
		f.Write([]byte("all"))
		require.NoError(t, harm(path))
		written, _, err := f.Close()
		require.ErrorIs(t, err, errChanged, name)
		assert.Zero(t, written)
	}
}
