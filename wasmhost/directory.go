package wasmhost

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/pinfold-dev/pinfold/core"
)

// openDirectory opens cwd, if it lies in one of the trees.
//
// Race: any name on the way may become a symlink at any moment. Names only pick
// the tree. The open starts from the tree's descriptor and can't leave it, and
// the command gets what was opened.
func (g *grants) openDirectory(hostDir, cwd string) (path string, dir *os.File, err error) {
	if strings.ContainsRune(cwd, 0) {
		return "", nil, &core.OptionError{Option: "cwd", Problem: "contains a NUL byte"}
	}
	if path, err = absolute(hostDir, cwd); err != nil {
		return "", nil, &core.StartError{Subject: "directory", Path: cwd, Err: err}
	}
	dir, err = g.openInTree(path)
	if errors.Is(err, errOutside) {
		// The way into a tree may lead through a symlink, as /tmp does on macOS.
		dir, err = g.openInTree(withoutSymlinks(path))
	}
	switch {
	case errors.Is(err, errOutside):
		trees := make([]string, len(g.trees))
		for n, tree := range g.trees {
			trees[n] = tree.path
		}
		return "", nil, deny("exec.cwd does not cover %.200q; it grants %q", path, trees)
	case err != nil:
		return "", nil, &core.StartError{Subject: "directory", Path: cmp.Or(cwd, path), Err: err}
	}
	return path, dir, nil
}

// closeDirectory is for what openDirectory gave.
func (g *grants) closeDirectory(dir *os.File) {
	if !slices.ContainsFunc(g.trees, func(tree folder) bool { return tree.top == dir }) {
		dir.Close()
	}
}

var errOutside = errors.New("outside every tree")

func (g *grants) openInTree(path string) (*os.File, error) {
	for _, tree := range g.trees {
		relative, ok := tree.inside(path)
		if !ok {
			continue
		}
		if relative == "." {
			return tree.top, nil
		}
		dir, err := openToEnter(tree.root, relative)
		if err == nil {
			return dir, nil
		}
		if errno, ok := errors.AsType[syscall.Errno](err); ok {
			return nil, errno
		}
	}
	return nil, errOutside
}

// withoutSymlinks resolves as much of path as exists.
func withoutSymlinks(path string) string {
	const longest = 4096
	for existing := path; len(path) <= longest && existing != filepath.Dir(existing); existing = filepath.Dir(existing) {
		if resolved, err := filepath.EvalSymlinks(existing); err == nil {
			return filepath.Join(resolved, path[len(existing):])
		}
	}
	return path
}
