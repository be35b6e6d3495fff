// Package mount gives a guest a folder that it can't leave.
//
// wazero's own mounts join paths as strings, so they follow any symlink out,
// and its read-only wrapper lets O_TRUNC and O_CREAT through. Here every path
// goes through an os.Root.
package mount

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	wasi "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"
)

// MaxOpenFiles keeps a guest from using up the host's descriptors.
const MaxOpenFiles = 128

// WASI has no modes, so what a guest makes gets the usual ones, less the umask.
const fileMode, folderMode = 0o666, 0o777

// Guest is what the mounts of one instance share. Only its goroutine uses it.
type Guest struct {
	// Stopped reports that the call is over. One WASI call can ask for
	// millions of reads or writes, so each asks.
	Stopped   func() bool
	openFiles int
}

// New returns root as a file system for guest. It never closes root.
func New(root *os.Root, writable bool, guest *Guest) wasi.FS {
	return &folder{root, writable, guest}
}

type folder struct {
	root     *os.Root
	writable bool
	guest    *Guest
}

// errno takes an error without a number for os.Root's refusal, which has no name.
func errno(err error) wasi.Errno {
	var number syscall.Errno
	switch {
	case err == nil:
		return 0
	case errors.As(err, &number):
		return wasi.UnwrapOSError(number)
	default:
		return wasi.EPERM
	}
}

func (f *folder) OpenFile(path string, flag wasi.Oflag, _ fs.FileMode) (wasi.File, wasi.Errno) {
	const changes = wasi.O_RDWR | wasi.O_WRONLY | wasi.O_APPEND | wasi.O_CREAT | wasi.O_TRUNC
	if flag&changes != 0 && !f.writable {
		return nil, wasi.EROFS
	}
	if f.guest.openFiles >= MaxOpenFiles {
		return nil, wasi.EAGAIN // wazero has no EMFILE
	}
	if flag&wasi.O_NOFOLLOW != 0 {
		if info, err := f.root.Lstat(rooted(path)); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return nil, wasi.ELOOP
		}
	}
	// A FIFO or a device could block the host past any timeout, and merely
	// opening one has effects. Race: one may be swapped in after this look. The
	// open doesn't block, and the second look is at what was opened.
	if info, err := f.root.Stat(rooted(path)); err == nil && !isPlain(info) {
		return nil, wasi.EPERM
	}
	opened, err := f.root.OpenFile(rooted(path), osFlags(flag)|syscall.O_NONBLOCK, fileMode)
	if err != nil {
		return nil, errno(err)
	}
	info, err := opened.Stat()
	if err != nil || !isPlain(info) {
		opened.Close()
		return nil, wasi.EPERM
	}
	f.guest.openFiles++
	return &file{folder: f, file: opened, path: path, opened: info, appends: flag&wasi.O_APPEND != 0}, 0
}

func isPlain(info fs.FileInfo) bool { return info.IsDir() || info.Mode().IsRegular() }

func osFlags(flag wasi.Oflag) (flags int) {
	for _, pair := range [...]struct {
		guest wasi.Oflag
		host  int
	}{
		{wasi.O_RDWR, os.O_RDWR}, {wasi.O_WRONLY, os.O_WRONLY}, {wasi.O_APPEND, os.O_APPEND},
		{wasi.O_CREAT, os.O_CREATE}, {wasi.O_EXCL, os.O_EXCL}, {wasi.O_TRUNC, os.O_TRUNC},
		{wasi.O_SYNC | wasi.O_DSYNC | wasi.O_RSYNC, os.O_SYNC},
	} {
		if flag&pair.guest != 0 {
			flags |= pair.host
		}
	}
	return flags
}

func stat(info fs.FileInfo, err error) (sys.Stat_t, wasi.Errno) {
	if err != nil {
		return sys.Stat_t{}, errno(err)
	}
	return sys.NewStat_t(info), 0
}

func (f *folder) Stat(path string) (sys.Stat_t, wasi.Errno) { return stat(f.root.Stat(rooted(path))) }
func (f *folder) Lstat(path string) (sys.Stat_t, wasi.Errno) {
	return stat(f.root.Lstat(rooted(path)))
}

func (f *folder) Readlink(path string) (string, wasi.Errno) {
	target, err := f.root.Readlink(rooted(path))
	return filepath.ToSlash(target), errno(err)
}

func (f *folder) change(do func() error) wasi.Errno {
	if !f.writable {
		return wasi.EROFS
	}
	return errno(do())
}

func (f *folder) Mkdir(path string, _ fs.FileMode) wasi.Errno {
	return f.change(func() error { return f.root.Mkdir(rooted(path), folderMode) })
}

func (f *folder) Rename(from, to string) wasi.Errno { return f.move(from, to, f.root.Rename) }
func (f *folder) Link(from, to string) wasi.Errno   { return f.move(from, to, f.root.Link) }

// move refuses a symlink, which would lead somewhere else from its new place.
func (f *folder) move(from, to string, do func(from, to string) error) wasi.Errno {
	if info, err := f.root.Lstat(rooted(from)); err == nil && f.writable && info.Mode()&fs.ModeSymlink != 0 {
		return wasi.EPERM
	}
	return f.change(func() error { return do(rooted(from), rooted(to)) })
}

// rooted gives a path as os.Root takes it. wazero starts it with a slash if the
// guest has opened the mount's top anew. One that os.Root would need gigabytes
// to split becomes a name that every system finds too long.
func rooted(path string) string {
	const longest = 4096
	if len(path) > longest {
		return strings.Repeat("x", longest)
	}
	return cmp.Or(strings.TrimPrefix(path, "/"), ".")
}

// Symlink is refused. The guest couldn't follow a link out, but a command that
// it may run, or the user, could; and a rename changes where a link leads.
func (f *folder) Symlink(string, string) wasi.Errno { return wasi.EPERM }

// Chmod has no call in WASI preview 1.
func (f *folder) Chmod(string, fs.FileMode) wasi.Errno { return wasi.ENOSYS }

func (f *folder) Rmdir(path string) wasi.Errno  { return f.remove(path, true, wasi.ENOTDIR) }
func (f *folder) Unlink(path string) wasi.Errno { return f.remove(path, false, wasi.EISDIR) }

func (f *folder) remove(path string, directory bool, otherKind wasi.Errno) wasi.Errno {
	if !f.writable {
		return wasi.EROFS
	}
	path = strings.TrimSuffix(path, "/")
	if info, err := f.root.Lstat(rooted(path)); err == nil && info.IsDir() != directory {
		return otherKind
	}
	return errno(f.root.Remove(rooted(path)))
}

func (f *folder) Utimens(path string, accessed, modified int64) wasi.Errno {
	return f.change(func() error { return f.root.Chtimes(rooted(path), fileTime(accessed), fileTime(modified)) })
}

func fileTime(nanoseconds int64) time.Time {
	if nanoseconds == wasi.UTIME_OMIT {
		return time.Time{}
	}
	return time.Unix(0, nanoseconds)
}
