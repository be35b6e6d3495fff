// Package hostpath reads paths as a host means them whose working directory
// need not be this process's.
package hostpath

import (
	"os"
	"path/filepath"
	"strings"
)

// Resolve makes path start at dir, unless either is empty. It doesn't clean
// it, since "link/.." need not be ".".
func Resolve(dir, path string) string {
	if path == "" || dir == "" || filepath.IsAbs(path) {
		return path
	}
	if os.IsPathSeparator(path[0]) {
		return filepath.VolumeName(dir) + path // the root of the host's drive
	}
	return strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator) + path
}
