//go:build linux || darwin

package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// folderPrefix begins the name of each folder that the janitor may remove.
const folderPrefix = "pinfold-box-"

var errClosed = errors.New("the sandbox is closed")

// privateFolders belong to a sandbox and those within it. They are on the host's
// file systems, so they take no memory, and outlast a view that must be made again.
type privateFolders struct {
	base, executable string

	sync.Mutex
	users int
	made  []string
}

func newPrivateFolders(parent, executable string) (_ *privateFolders, err error) {
	f := &privateFolders{executable: executable, users: 1}
	if f.base, err = f.makeIn(parent); err == nil {
		err = errors.Join(makeEntry(f.tmp(), true, 0o700), makeEntry(f.cache(), true, 0o700))
	}
	if err != nil {
		f.leave()
		return nil, fmt.Errorf("cannot make the sandbox's private folders: %w", err)
	}
	return f, nil
}

func (f *privateFolders) tmp() string        { return f.base + "/tmp" }
func (f *privateFolders) cache() string      { return f.base + "/cache" }
func (f *privateFolders) writable() []string { return []string{f.tmp(), f.cache()} }

// makeIn makes one more folder that goes with the others. parent has no link in it.
func (f *privateFolders) makeIn(parent string) (string, error) {
	path := filepath.Join(parent, folderPrefix+strconv.FormatUint(rand.Uint64(), 36))
	// The janitor comes first, so that there is no moment at which our death leaves the folder.
	if err := janitor.watch(path, f.executable); err != nil {
		return "", err
	}
	if err := makeEntry(path, true, 0o700); err != nil {
		janitor.forget(path)
		return "", err
	}
	f.Lock()
	defer f.Unlock()
	f.made = append(f.made, path)
	return path, nil
}

func (f *privateFolders) share() (*privateFolders, error) {
	f.Lock()
	defer f.Unlock()
	if f.users == 0 {
		return nil, errClosed
	}
	f.users++
	return f, nil
}

func (f *privateFolders) leave() {
	f.Lock()
	defer f.Unlock()
	if f.users--; f.users > 0 {
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		for _, path := range f.made {
			// What can't be removed now stays with the janitor, which tries again at our end.
			if remove(path) == nil {
				janitor.forget(path)
			}
		}
	}()
	// A build's cache can take many seconds, which no caller's timeout allows for.
	const patience = 200 * time.Millisecond
	select {
	case <-done:
	case <-time.After(patience):
	}
}

// remove also takes folders that a command has made read-only, as Go's module cache is.
func remove(path string) error {
	// Through a root, since a command that still runs could swap a folder for a link.
	// The dot keeps the open from waiting at a named pipe.
	parent, err := os.OpenRoot(filepath.Dir(path) + "/.")
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		return nil
	} else if err != nil {
		return err
	}
	defer parent.Close()
	name := filepath.Base(path)
	if parent.RemoveAll(name) == nil {
		return nil
	}
	_ = parent.Chmod(name, 0o700)
	if root, err := parent.OpenRoot(name + "/."); err == nil {
		unlock(root)
		root.Close()
	}
	return parent.RemoveAll(name)
}

// unlock lets us into every folder in root. What it misses shows when the removal fails.
func unlock(root *os.Root) {
	entries, _ := fs.ReadDir(root.FS(), ".")
	for _, entry := range entries {
		if entry.IsDir() && root.Chmod(entry.Name(), 0o700) == nil {
			if inner, err := root.OpenRoot(entry.Name() + "/."); err == nil {
				unlock(inner)
				inner.Close()
			}
		}
	}
}
