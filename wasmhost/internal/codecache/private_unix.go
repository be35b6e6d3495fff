//go:build unix

package codecache

import (
	"io/fs"
	"os"
	"syscall"
)

// isPrivate reports that only this user can look into dir, or replace it.
func isPrivate(parent, dir string) bool {
	return ownedWithout(os.Stat, parent, 0o022) && ownedWithout(os.Lstat, dir, 0o077)
}

func ownedWithout(stat func(string) (fs.FileInfo, error), path string, bits fs.FileMode) bool {
	info, err := stat(path)
	return err == nil && info.IsDir() && info.Mode()&bits == 0 &&
		int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}
