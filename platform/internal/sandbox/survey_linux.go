package sandbox

import (
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// spelling has nothing to do, since mounts and Landlock go by the file and not by its name.
func spelling(path string) string { return path }

// settled says that a later change will show as another time. Within one tick
// of the file system's clock it might not.
func (s sighting) settled(now time.Time) bool {
	const longestTick = 20 * time.Millisecond
	return s.changed.Nsec != 0 && now.Sub(time.Unix(s.changed.Unix())) > longestTick
}

// list gives the paths in a folder, as far as it can be read.
func (s *survey) list(dir string) (paths []string) {
	s.folder(dir).listing = new(stamp(dir))
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		paths = append(paths, filepath.Join(dir, entry.Name()))
	}
	return paths
}

// socketAt gives a socket that is the zone, or lies directly in it.
func (s *survey) socketAt(z zone) string {
	paths := []string{z.path}
	if z.isDir {
		paths = s.list(z.path)
	}
	for _, path := range paths {
		if sight(path).kind == unix.S_IFSOCK {
			return path
		}
	}
	return ""
}

// current says whether all is as it was seen.
func (s *survey) current() bool { return s.currentAnd(func(string) bool { return true }) }

// currentAnd also asks stands about each path whose folder has changed in any way.
func (s *survey) currentAnd(stands func(path string) bool) bool {
	now := time.Now()
	for dir, f := range s.folders {
		// An entry can't come, go or be replaced without a change of its folder's time.
		found := stamp(dir)
		if found == f.stamp {
			continue
		}
		if f.listing != nil && found != *f.listing {
			return false
		}
		for path, seen := range f.entries {
			if sight(path) != seen || !stands(path) {
				return false
			}
		}
		if found.settled(now) {
			f.stamp = found
		}
	}
	return true
}
