package mount

import (
	"errors"
	"io"
	"io/fs"
	"os"

	wasi "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"
)

// file is an open regular file or directory. In a read-only folder the
// descriptor is read-only, so the system refuses its writes.
type file struct {
	folder  *folder
	file    *os.File
	path    string
	opened  fs.FileInfo
	appends bool
	closed  bool
}

func (f *file) Dev() (uint64, wasi.Errno)      { return sys.NewStat_t(f.opened).Dev, 0 }
func (f *file) Ino() (sys.Inode, wasi.Errno)   { return sys.NewStat_t(f.opened).Ino, 0 }
func (f *file) IsDir() (bool, wasi.Errno)      { return f.opened.IsDir(), 0 }
func (f *file) IsAppend() bool                 { return f.appends }
func (f *file) Stat() (sys.Stat_t, wasi.Errno) { return stat(f.file.Stat()) }
func (f *file) Sync() wasi.Errno               { return errno(f.file.Sync()) }
func (f *file) Datasync() wasi.Errno           { return f.Sync() }
func (f *file) Truncate(size int64) wasi.Errno { return errno(f.file.Truncate(size)) }

func (f *file) SetAppend(enable bool) wasi.Errno {
	if enable != f.appends {
		return wasi.ENOTSUP
	}
	return 0
}

func (f *file) Utimens(accessed, modified int64) wasi.Errno {
	return f.folder.Utimens(f.path, accessed, modified)
}

func (f *file) transfer(do func() (int, error)) (int, wasi.Errno) {
	if f.folder.guest.Stopped() {
		return 0, wasi.EINTR
	}
	n, err := do()
	if errors.Is(err, io.EOF) {
		return n, 0
	}
	return n, errno(err)
}

func (f *file) Read(buf []byte) (int, wasi.Errno) {
	return f.transfer(func() (int, error) { return f.file.Read(buf) })
}

func (f *file) Pread(buf []byte, offset int64) (int, wasi.Errno) {
	return f.transfer(func() (int, error) { return f.file.ReadAt(buf, offset) })
}

func (f *file) Write(buf []byte) (int, wasi.Errno) {
	return f.transfer(func() (int, error) { return f.file.Write(buf) })
}

func (f *file) Pwrite(buf []byte, offset int64) (int, wasi.Errno) {
	return f.transfer(func() (int, error) { return f.file.WriteAt(buf, offset) })
}

// distance keeps vet from taking Seek, whose signature wazero fixes, for io.Seeker's.
type distance = int64

func (f *file) Seek(offset distance, whence int) (int64, wasi.Errno) {
	if whence < io.SeekStart || whence > io.SeekEnd {
		return 0, wasi.EINVAL
	}
	position, err := f.file.Seek(offset, whence)
	return position, errno(err)
}

func (f *file) Readdir(n int) ([]wasi.Dirent, wasi.Errno) {
	infos, err := f.file.Readdir(n)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, errno(err)
	}
	entries := make([]wasi.Dirent, len(infos))
	for i, info := range infos {
		entries[i] = wasi.Dirent{Name: info.Name(), Ino: sys.NewStat_t(info).Ino, Type: info.Mode().Type()}
	}
	return entries, 0
}

func (f *file) Close() wasi.Errno {
	if f.closed {
		return 0
	}
	f.closed = true
	f.folder.guest.openFiles--
	return errno(f.file.Close())
}
