package wasmhost

import (
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/pinfold-dev/pinfold/wasmhost/internal/codecache"
)

// writable lists trees that a plugin, or its commands, can change.
type writable []string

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

// canWrite says whether name, as it is spelled, leads through one of the trees.
// A tree that can't be looked at may hold anything.
func (w writable) canWrite(name string) bool {
	return slices.ContainsFunc(w, func(tree string) bool {
		top, err := os.Stat(tree)
		return err != nil || holds(top, name)
	})
}

// canReplace is canWrite for name and for every symlink on the way to it.
func (w writable) canReplace(name string) bool {
	spellings, _ := waysTo(name)
	return slices.ContainsFunc(spellings, w.canWrite)
}

// canAim says whether the way to name has a symlink that lies in one of the trees.
func (w writable) canAim(name string) bool {
	_, links := waysTo(name)
	return slices.ContainsFunc(links, func(link string) bool { return w.canWrite(filepath.Dir(link)) })
}

// liesIn says whether one of the trees is folder, or a part of it.
func (w writable) liesIn(folder string) bool {
	top, err := os.Stat(folder)
	return err == nil && slices.ContainsFunc(w, func(tree string) bool { return holds(top, withoutSymlinks(tree)) })
}

// waysTo gives name with each path that its symlinks lead through, and those symlinks.
func waysTo(name string) (spellings, links []string) {
	spellings = []string{name}
	for n := 0; n < len(spellings); n++ {
		for at := range upFrom(spellings[n]) {
			target, err := os.Readlink(at)
			if err != nil {
				continue
			}
			if links = append(links, at); !filepath.IsAbs(target) {
				target = filepath.Join(withoutSymlinks(filepath.Dir(at)), target)
			}
			for _, next := range []string{filepath.Clean(target), withoutSymlinks(at)} {
				if !slices.Contains(spellings, next) {
					spellings = append(spellings, next)
				}
			}
		}
	}
	return spellings, links
}

// safeCache gives dir, or none if the plugin could plant native code there.
func (g *grants) safeCache(dir string) string {
	if dir == "" || len(g.writable) == 0 {
		return dir
	}
	entries, err := filepath.Abs(filepath.Join(dir, codecache.Folder))
	if err != nil || g.writable.canReplace(entries) || g.writable.liesIn(entries) {
		return ""
	}
	return dir
}
