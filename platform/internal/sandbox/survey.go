//go:build linux || darwin

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// survey reads the file system, and remembers what it saw. What was built on it
// holds only while it is current, since a path can be swapped between two commands.
type survey struct {
	folders map[string]*folder
	// onHost is set to resolve paths as commands see them.
	onHost func(string) string
}

func (s *survey) locate(path string) string {
	if s.onHost == nil {
		return path
	}
	return s.onHost(path)
}

// folder has what was seen in one directory.
type folder struct {
	entries map[string]sighting
	// stamp is how the folder itself looked when entries were last found right, if that can be trusted.
	stamp sighting //nolint:unused // only Linux keeps a survey
	// listing is how it looked before it was listed, if it was.
	listing *sighting //nolint:unused // likewise
}

// sighting is what stood at a path.
type sighting struct {
	err        error
	dev, inode uint64
	kind       uint32
	changed    unix.Timespec
}

func stamp(path string) sighting {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return sighting{err: err}
	}
	return sighting{dev: uint64(stat.Dev), inode: stat.Ino, kind: uint32(stat.Mode) & unix.S_IFMT, changed: stat.Ctim} //nolint:unconvert // the types vary by system
}

// sight keeps the time only of a link, since another link can get its inode's number.
func sight(path string) sighting {
	seen := stamp(path)
	if seen.kind != unix.S_IFLNK {
		seen.changed = unix.Timespec{}
	}
	return seen
}

func (s sighting) isDir() bool { return s.kind == unix.S_IFDIR }

func (s *survey) folder(path string) *folder {
	if s.folders == nil {
		s.folders = map[string]*folder{}
	}
	if s.folders[path] == nil {
		s.folders[path] = &folder{entries: map[string]sighting{}}
	}
	return s.folders[path]
}

// look doesn't follow a link at the end of path.
func (s *survey) look(path string) sighting {
	f := s.folder(filepath.Dir(path))
	seen, ok := f.entries[path]
	if !ok {
		seen = sight(s.locate(path))
		f.entries[path] = seen
	}
	return seen
}

// way is what a path goes through, beside the folders above its target.
type way struct {
	links []step
	// left are the folders that a ".." leaves.
	left []string
}

// step is a link, with the part of the path that comes after it.
type step struct{ path, rest string }

// turns are the paths whose replacement would make the way lead elsewhere.
func (w way) turns() []string {
	turns := slices.Clone(w.left)
	for _, link := range w.links {
		turns = append(turns, link.path)
	}
	return turns
}

// mostSteps bounds a way, which a command can make, and of which each folder costs a mount.
const mostSteps = 512

var errLongWay = fmt.Errorf("its way has more than %d steps", mostSteps)

// resolve gives where an absolute path leads, and by which way. If something is
// missing, it gives where that would be.
func (s *survey) resolve(path string) (target string, by way, err error) {
	const mostLinks = 40
	target = "/"
	for rest, steps := path, 0; rest != ""; steps++ {
		if steps > mostSteps {
			return filepath.Join(target, rest), by, errLongWay
		}
		var name string
		if name, rest, _ = strings.Cut(rest, "/"); name == ".." && target != "/" {
			by.left = append(by.left, target)
		}
		next := filepath.Join(target, name)
		seen := s.look(next)
		if seen.err == nil {
			next = spelling(next)
		}
		switch {
		case seen.err != nil:
			return filepath.Join(next, rest), by, seen.err
		case seen.kind != unix.S_IFLNK:
			target = next
			continue
		case len(by.links) == mostLinks:
			return next, by, unix.ELOOP
		}
		text, err := os.Readlink(s.locate(next))
		if err != nil {
			return next, by, errors.Unwrap(err)
		}
		if by.links, rest = append(by.links, step{next, rest}), text+"/"+rest; strings.HasPrefix(text, "/") {
			target = "/"
		}
	}
	return target, by, nil
}

// closedByUs gives the folder that keeps us from path, if its owner, and so a command, could open it.
func (s *survey) closedByUs(path string) string {
	const readOnly = 1 // ST_RDONLY, and macOS's MNT_RDONLY
	var stat unix.Stat_t
	for path = filepath.Dir(path); path != "/" && s.look(path).err != nil; {
		path = filepath.Dir(path)
	}
	var mount unix.Statfs_t
	if unix.Lstat(path, &stat) == nil && int(stat.Uid) != os.Geteuid() || unix.Statfs(path, &mount) == nil && mount.Flags&readOnly != 0 {
		return ""
	}
	return path
}

// beneath says whether path is tree, or lies in it. Both are clean.
func beneath(path, tree string) bool {
	return strings.HasPrefix(path, tree) && (len(path) == len(tree) || tree == "/" || path[len(tree)] == '/')
}
