// Package spill saves a job's whole output in a private file of bounded size.
package spill

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"sync"
)

// The reasons not to use what is already at the path.
var (
	errSymlink    = errors.New("is a symbolic link")
	errNotRegular = errors.New("is not a regular file")
	errHardLink   = errors.New("has other hard links")
	errNotOurs    = errors.New("belongs to another user")
)

var errChanged = errors.New("was removed or changed while the job ran")

func refusal(path string, reason error) error {
	return &fs.PathError{Op: "open", Path: path, Err: reason}
}

// File is a spill file. Its methods may be called from several goroutines.
type File struct {
	mu sync.Mutex
	// file is nil once it is closed. Until then no other job can have it.
	file     *os.File
	maxBytes int64
	// allowed is the size that the system lets a file reach.
	allowed int64
	written int64
	capped  bool
	err     error
}

// Create makes the file with mode 0600, or empties a regular file that is this
// user's, has no other name and is no running job's. It refuses anything else
// at path, untouched, and a link within an untrusted tree. An error is kept for Close.
func Create(path string, maxBytes int64, untrusted ...string) *File {
	file, err := open(path, untrusted)
	return &File{file: file, maxBytes: max(maxBytes, 0), allowed: allowedSize(), err: err}
}

// Write appends p, or as much as the cap allows. After the cap, an error or
// Close it does nothing.
func (f *File) Write(p []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil || f.capped || f.err != nil || len(p) == 0 {
		return
	}
	wanted := min(int64(len(p)), f.maxBytes-f.written)
	allowed := min(wanted, f.allowed-f.written)
	n, err := f.file.Write(p[:allowed])
	f.written += int64(n)
	if err == nil && allowed < wanted {
		err = &fs.PathError{Op: "write", Path: f.file.Name(), Err: errTooLarge}
	}
	if n < len(p) {
		f.capped, f.err = err == nil, err
	}
}

// Check is Close for a file that stays open.
func (f *File) Check() (written int64, capped bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file != nil {
		opened, statErr := f.file.Stat()
		f.noteChange(opened, statErr)
	}
	return f.written, f.capped, f.err
}

func (f *File) noteChange(opened fs.FileInfo, statErr error) {
	if statErr == nil && (opened.Size() != f.written || !stillNames(f.file.Name(), opened)) {
		f.written, f.capped, f.err = 0, false, &fs.PathError{Op: "spill", Path: f.file.Name(), Err: errChanged}
	}
}

// Close gives the file's size, whether the cap kept output out of it, and the
// first error. It may be called again.
func (f *File) Close() (written int64, capped bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		return f.written, f.capped, f.err
	}
	opened, statErr := f.file.Stat()
	unlock(f.file)
	f.err = cmp.Or(f.err, f.file.Close())
	// After the close, until which Windows may keep the name of a deleted file.
	f.noteChange(opened, statErr)
	f.file = nil
	return f.written, f.capped, f.err
}

// stillNames is false after a command that cleans its build folder, for one.
func stillNames(path string, file fs.FileInfo) bool {
	named, err := os.Lstat(path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return os.SameFile(file, named)
}
