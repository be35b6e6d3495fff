//go:build unix

package spill

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

var errPlantedLink = errors.New("is reached through a link in a tree that the sandbox can write")

// openFolder returns a directory, which the caller closes unless it is AT_FDCWD, and the
// rest of path from there. It follows no link within the untrusted trees, where a
// sandboxed command could have put one to lead the host's write outside.
func openFolder(path string, untrusted []string) (dir int, name string, _ error) {
	const mostLinks = 40
	if len(untrusted) == 0 {
		return unix.AT_FDCWD, path, nil
	}
	reached, rest := "/", strings.Split(path, "/")
	isWithin := func(tree string) bool { return strings.HasPrefix(reached+"/", strings.TrimSuffix(tree, "/")+"/") }
	for links := 0; !slices.ContainsFunc(untrusted, isWithin); {
		if len(rest) == 1 {
			return unix.AT_FDCWD, filepath.Join(reached, rest[0]), nil
		}
		next := filepath.Join(reached, rest[0])
		target, err := os.Readlink(next)
		if rest = rest[1:]; err != nil {
			reached = next
			continue
		} else if links++; links > mostLinks {
			return 0, "", refusal(path, unix.ELOOP)
		} else if filepath.IsAbs(target) {
			reached = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	// Race: none. From here each step is from an open directory, and refuses a link.
	dir = unix.AT_FDCWD
	for _, step := range slices.Concat([]string{reached}, rest[:len(rest)-1]) {
		if step == "" {
			continue
		}
		next, err := unix.Openat(dir, step, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != nil {
			if _, notLink := unix.Readlinkat(dir, step, make([]byte, 1)); notLink == nil {
				err = errPlantedLink
			}
		}
		if closeFolder(dir); err != nil {
			return 0, "", refusal(path, err)
		}
		dir = next
	}
	return dir, rest[len(rest)-1], nil
}

func closeFolder(dir int) {
	if dir != unix.AT_FDCWD {
		unix.Close(dir)
	}
}
