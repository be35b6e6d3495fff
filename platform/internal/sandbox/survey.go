//go:build linux || darwin

package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// survey reads the file system, and remembers what it saw. What was built on it
// holds only while it is current, since a path can be swapped between two commands.
type survey struct{ seen map[string]sighting }

// sighting is what stood at a path.
type sighting struct {
	err        error
	dev, inode uint64
	kind       uint32
	// changed is kept for a link, whose inode's number can be used again, and for a listed folder.
	changed unix.Timespec
	listed  bool
}

func sight(path string, listed bool) sighting {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return sighting{err: err}
	}
	seen := sighting{dev: uint64(stat.Dev), inode: stat.Ino, kind: uint32(stat.Mode) & unix.S_IFMT, listed: listed} //nolint:unconvert // the types vary by system
	if listed || seen.kind == unix.S_IFLNK {
		seen.changed = stat.Ctim
	}
	return seen
}

func (s sighting) isDir() bool { return s.kind == unix.S_IFDIR }

// look doesn't follow a link at the end of path.
func (s *survey) look(path string) sighting {
	seen, ok := s.seen[path]
	if !ok {
		seen = s.note(path, false)
	}
	return seen
}

func (s *survey) note(path string, listed bool) sighting {
	if s.seen == nil {
		s.seen = map[string]sighting{}
	}
	s.seen[path] = sight(path, listed)
	return s.seen[path]
}

func (s *survey) current() bool {
	for path, seen := range s.seen {
		if sight(path, seen.listed) != seen {
			return false
		}
	}
	return true
}

// resolve gives where an absolute path leads, and the links on the way. If
// something is missing, it gives where that would be.
func (s *survey) resolve(path string) (target string, links []string, err error) {
	const mostLinks = 40
	target = "/"
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(target, name)
		seen := s.look(next)
		switch {
		case seen.err != nil:
			return filepath.Join(next, rest), links, seen.err
		case seen.kind != unix.S_IFLNK:
			target = next
			continue
		case len(links) == mostLinks:
			return next, links, unix.ELOOP
		}
		text, err := os.Readlink(next)
		if err != nil {
			return next, links, errors.Unwrap(err)
		}
		if links, rest = append(links, next), text+"/"+rest; strings.HasPrefix(text, "/") {
			target = "/"
		}
	}
	return target, links, nil
}

// beneath says whether path is tree, or lies in it. Both are clean.
func beneath(path, tree string) bool {
	return strings.HasPrefix(path, tree) && (len(path) == len(tree) || tree == "/" || path[len(tree)] == '/')
}
