package conformance

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// ordinaryUser is "nobody" on Linux.
const ordinaryUser = 65534

// A site is a user, with a checkout that this user can read.
type site struct {
	name string
	// uid is zero for whoever runs the tests.
	uid           int
	root, scratch string
	found         sync.Map
}

// sites gives the present user and, to root, an ordinary one as well.
func sites(t *testing.T) []*site {
	// Not t.TempDir, whose parent is closed to other users.
	scratch, err := os.MkdirTemp("", "pinfold-")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(scratch) })
	require.NoError(t, os.Chmod(scratch, 0o755))
	scratch, err = filepath.EvalSymlinks(scratch)
	require.NoError(t, err)

	own := &site{name: "user", root: programs.Root(), scratch: scratch}
	if os.Getuid() != 0 || runtime.GOOS != "linux" {
		return []*site{own}
	}
	own.name = "root"
	other := &site{name: "user", uid: ordinaryUser, root: filepath.Join(scratch, "checkout"), scratch: scratch}
	for _, pattern := range []string{
		"build/pinfold", "build/libpinfold.so", "build/*.node", "build/tests",
		"cabi/pinfold.h", "bindings/python", "bindings/node", "tests/conformance/drivers",
	} {
		found, err := fs.Glob(os.DirFS(own.root), pattern)
		require.NoError(t, err)
		for _, path := range found {
			require.NoError(t, copyTree(own.root, other.root, path))
		}
	}
	return []*site{own, other}
}

func copyTree(from, to, tree string) error {
	return fs.WalkDir(os.DirFS(from), tree, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "node_modules" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case entry.IsDir():
			return nil
		}
		data, err := os.ReadFile(filepath.Join(from, path))
		if err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Dir(filepath.Join(to, path)), 0o755); err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(to, path), data, 0o755)
	})
}

func (s *site) path(inCheckout string) string { return filepath.Join(s.root, inCheckout) }

// built is the path of a program in the build folder.
func (s *site) built(program string) string {
	return filepath.Join(s.root, programs.BuildDir(), programs.Exe(program))
}

// tempDir makes a folder that the site's user owns.
func (s *site) tempDir() (string, error) {
	dir, err := os.MkdirTemp(s.scratch, "")
	if err == nil && s.uid != 0 {
		err = os.Chown(dir, s.uid, s.uid)
	}
	return dir, err
}

// asUser makes argv run as the site's user.
func (s *site) asUser(argv ...string) []string {
	if s.uid == 0 {
		return argv
	}
	return append([]string{s.built("tests/fixture"), fmt.Sprint("user=", s.uid), "exec"}, argv...)
}

// searchPath has the fixture, and only folders that every user can read.
func (s *site) searchPath() string {
	system := "/usr/local/bin:/usr/bin:/bin"
	if runtime.GOOS == "windows" {
		system = os.Getenv("PATH")
	}
	return filepath.Dir(s.built("tests/fixture")) + string(os.PathListSeparator) + system
}

// interpreter is the program that the variable names, or else the first of
// that name which the site's user can run. The probe prints the real path
// behind a version manager's shim.
func (s *site) interpreter(variable, name string, probe ...string) (string, error) {
	return s.once(name, func() (string, error) {
		if chosen := os.Getenv(variable); chosen != "" {
			return chosen, nil
		}
		for _, dir := range filepath.SplitList(os.Getenv("PATH") + string(os.PathListSeparator) + s.searchPath()) {
			argv := s.asUser(append([]string{filepath.Join(dir, programs.Exe(name))}, probe...)...)
			process := exec.Command(argv[0], argv[1:]...)
			process.Dir = s.scratch
			if path, err := process.Output(); err == nil {
				return strings.TrimSpace(string(path)), nil
			}
		}
		return "", missingError{fmt.Errorf("no %s that %s can run; set %s", name, s.name, variable)}
	})
}

// once finds a path for the site the first time that its name is asked for.
func (s *site) once(name string, find func() (string, error)) (string, error) {
	shared, _ := s.found.LoadOrStore(name, sync.OnceValues(find))
	return shared.(func() (string, error))()
}

// missingError says that the machine lacks something, which is no fault of
// pinfold's.
type missingError struct{ error }
