package wasmhost

import (
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/pinfold-dev/pinfold/wasmhost/internal/codecache"
)

// upFrom yields an absolute name and each folder above it.
func upFrom(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(name) && name != filepath.Dir(name) {
			name = filepath.Dir(name)
		}
	}
}

// holds compares files, not names, which a file system may take in any case.
func holds(top os.FileInfo, name string) bool {
	for at := range upFrom(name) {
		if info, err := os.Stat(at); err == nil && os.SameFile(top, info) {
			return true
		}
	}
	return false
}

// canWrite says whether name, as it is spelled, leads through a writable mount.
func (g *grants) canWrite(name string) bool {
	return slices.ContainsFunc(g.mounts, func(m folder) bool {
		if !m.writable {
			return false
		}
		top, err := m.root.Stat(".")
		return err != nil || holds(top, name)
	})
}

// canReplace is canWrite for name and for every symlink on the way to it.
func (g *grants) canReplace(name string) bool {
	for names, n := []string{name}, 0; n < len(names); n++ {
		if g.canWrite(names[n]) {
			return true
		}
		for at := range upFrom(names[n]) {
			target, err := os.Readlink(at)
			if err != nil {
				continue
			}
			if !filepath.IsAbs(target) {
				target = filepath.Join(withoutSymlinks(filepath.Dir(at)), target)
			}
			for _, next := range []string{filepath.Clean(target), withoutSymlinks(at)} {
				if !slices.Contains(names, next) {
					names = append(names, next)
				}
			}
		}
	}
	return false
}

// safeCache gives dir, or none if the plugin could plant native code there.
func (g *grants) safeCache(dir string) string {
	if dir == "" || !slices.ContainsFunc(g.mounts, func(m folder) bool { return m.writable }) {
		return dir
	}
	entries, err := filepath.Abs(filepath.Join(dir, codecache.Folder))
	if err != nil || g.canReplace(entries) {
		return ""
	}
	top, err := os.Stat(entries)
	if err == nil && slices.ContainsFunc(g.mounts, func(m folder) bool { return m.writable && holds(top, m.path) }) {
		return ""
	}
	return dir
}
