package wincmd

import (
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"
)

// Directory checks a working directory, and gives its absolute path. An empty
// one is the host's.
func Directory(dir string) (string, error) {
	if dir == "" {
		dir = "."
	}
	dir, err := windows.FullPath(dir)
	if err != nil {
		return "", err
	}
	found, err := attributes(dir)
	if err != nil {
		return "", err
	}
	if found&windows.FILE_ATTRIBUTE_DIRECTORY == 0 {
		return "", windows.ERROR_DIRECTORY
	}
	return withoutPrefix(dir), nil
}

// PinDirectory gives a path that means the opened directory until the pin is
// closed. CreateProcess takes only a path, but Windows renames neither a
// directory that is open without FILE_SHARE_DELETE, nor any above it.
func PinDirectory(opened *os.File) (path string, pin *os.File, err error) {
	if path, err = finalPath(opened); err != nil {
		return "", nil, err
	}
	if pin, err = os.Open(path); err != nil {
		return "", nil, err
	}
	// Race: the path may have been swapped before the pin was in. Then it
	// holds another directory, or the same one by way of a link.
	wanted, _ := opened.Stat()
	got, _ := pin.Stat()
	if now, _ := finalPath(pin); now != path || !os.SameFile(wanted, got) {
		pin.Close()
		return "", nil, refuse(syscall.ENOENT, "it was moved while the command was being started")
	}
	return withoutPrefix(path), pin, nil
}

func finalPath(file *os.File) (string, error) {
	buffer := make([]uint16, windows.MAX_LONG_PATH)
	size, err := windows.GetFinalPathNameByHandle(windows.Handle(file.Fd()), &buffer[0], uint32(len(buffer)), 0)
	return windows.UTF16ToString(buffer[:min(int(size), len(buffer))]), err
}

// withoutPrefix drops \\?\, which many programs can't take in their directory,
// unless the path means something else without it.
func withoutPrefix(path string) string {
	plain := strings.TrimPrefix(strings.Replace(path, `\\?\UNC\`, `\\`, 1), `\\?\`)
	if full, err := windows.FullPath(plain); err != nil || full != plain {
		return path
	}
	return plain
}
