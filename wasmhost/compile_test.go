package wasmhost

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func useSketch(t *testing.T, cache string) {
	plugin, err := Load(context.Background(), sketch{}.bytes(), nil, Options{CacheDir: cache})
	if assert.NoError(t, err) {
		defer plugin.Close()
		answer, err := try(plugin, "t", nil)
		assert.NoError(t, err)
		assert.Equal(t, "true", string(answer))
	}
}

func cachedFiles(t *testing.T, cache string) (files []string) {
	require.NoError(t, filepath.Walk(cache, func(path string, info fs.FileInfo, err error) error {
		if runtime.GOOS != "windows" {
			require.Zero(t, info.Mode()&0o077, path)
		}
		if !info.IsDir() {
			files = append(files, path)
		}
		return err
	}))
	return files
}

func TestTheCacheIsUsedAndRepaired(t *testing.T) {
	t.Parallel()
	cache := filepath.Join(t.TempDir(), "pinfold")
	var loads sync.WaitGroup
	for range 8 {
		loads.Go(func() { useSketch(t, cache) })
	}
	loads.Wait()
	useSketch(t, cache)
	files := cachedFiles(t, cache)
	require.Len(t, files, 3)

	for _, file := range files {
		before, _ := os.Stat(file)
		useSketch(t, cache)
		after, _ := os.Stat(file)
		require.Equal(t, before.ModTime(), after.ModTime(), "an intact entry was built again")

		good, err := os.ReadFile(file)
		require.NoError(t, err)
		damages := [][]byte{nil, good[:len(good)/2]}
		// The first bytes of wazero's file are offsets that its own checksum omits.
		for at := 0; at < len(good); at += 1 + at/8 {
			flipped := append([]byte(nil), good...)
			flipped[at] ^= 0x10
			damages = append(damages, flipped)
		}
		for _, damaged := range damages {
			require.NoError(t, os.WriteFile(file, damaged, 0o600))
			useSketch(t, cache)
			repaired, _ := os.ReadFile(file)
			require.Equal(t, good, repaired)
		}
	}
	require.Equal(t, files, cachedFiles(t, cache))
}

func TestAnUnusableCacheIsLeftAlone(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "file")
	write(t, file, "")
	useSketch(t, file)

	unixOnly(t)
	for _, open := range []string{".", "compiled"} {
		cache := t.TempDir()
		compiled := filepath.Join(cache, "compiled")
		require.NoError(t, os.Mkdir(compiled, 0o700))
		require.NoError(t, os.Chmod(filepath.Join(cache, open), 0o777))
		useSketch(t, cache)
		entries, err := os.ReadDir(compiled)
		require.NoError(t, err)
		require.Empty(t, entries)
	}
}

func TestTheCacheKeepsTheLatestModules(t *testing.T) {
	t.Parallel()
	cache := filepath.Join(t.TempDir(), "pinfold")
	for n := range int32(40) {
		plugin, err := Load(context.Background(), sketch{helper: i32(n)}.bytes(), nil, Options{CacheDir: cache})
		require.NoError(t, err)
		plugin.Close()
	}
	require.Len(t, cachedFiles(t, cache), 3*32)
}
