package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A file is a member of a package, with its content in data or at source.
type file struct {
	name       string
	data       []byte
	source     string
	executable bool
}

// A fixed time gives the same archive for the same files. npm uses this one too.
var modified = time.Date(1985, time.October, 26, 8, 15, 0, 0, time.UTC)

func text(name, format string, args ...any) file {
	return file{name: name, data: fmt.Appendf(nil, format, args...)}
}

func (f file) read() ([]byte, error) {
	if f.source == "" {
		return f.data, nil
	}
	return os.ReadFile(f.source)
}

func (f file) mode() fs.FileMode {
	if f.executable {
		return 0o755
	}
	return 0o644
}

// under returns the files with folder before each name.
func under(folder string, files []file) []file {
	var moved []file
	for _, f := range files {
		f.name = folder + "/" + f.name
		moved = append(moved, f)
	}
	return moved
}

// sources lists the files in base that match the patterns, or lie in folders
// that do, without tests and without what tools leave there.
func sources(base string, patterns ...string) ([]file, error) {
	var files []file
	visit := func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		last := entry.Name()
		skip := strings.HasPrefix(last, ".") || strings.HasSuffix(last, "_test.go") ||
			last == "testdata" || last == "__pycache__" || last == "node_modules"
		if skip && entry.IsDir() {
			return fs.SkipDir
		}
		if !skip && !entry.IsDir() {
			files = append(files, file{name: name, source: filepath.Join(base, name)})
		}
		return nil
	}
	for _, pattern := range patterns {
		matches, err := fs.Glob(os.DirFS(base), pattern)
		for _, match := range matches {
			err = errors.Join(err, fs.WalkDir(os.DirFS(base), match, visit))
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// pack writes a zip or a gzipped tar, as name says, and prints name.
func pack(dir, name string, files []file) error {
	write := writeTar
	if ext := filepath.Ext(name); ext == ".zip" || ext == ".whl" {
		write = writeZip
	}
	var archive bytes.Buffer
	if err := write(&archive, files); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if err := copyTo(dir, []file{{name: name, data: archive.Bytes()}}); err != nil {
		return err
	}
	fmt.Println(name)
	return nil
}

func writeZip(w io.Writer, files []file) error {
	archive := zip.NewWriter(w)
	for _, f := range files {
		data, err := f.read()
		if err != nil {
			return err
		}
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: modified}
		header.SetMode(f.mode())
		member, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := member.Write(data); err != nil {
			return err
		}
	}
	return archive.Close()
}

func writeTar(w io.Writer, files []file) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	for _, f := range files {
		data, err := f.read()
		if err != nil {
			return err
		}
		header := &tar.Header{Name: f.name, Size: int64(len(data)), Mode: int64(f.mode()), ModTime: modified, Format: tar.FormatPAX}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(data); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

// copyTo writes the files in dir. It replaces each, since a process may have the old one mapped.
func copyTo(dir string, files []file) error {
	for _, f := range files {
		data, err := f.read()
		if err != nil {
			return err
		}
		path := filepath.Join(dir, f.name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		partial := fmt.Sprint(path, ".", os.Getpid())
		if err = os.WriteFile(partial, data, f.mode()); err == nil {
			err = os.Rename(partial, path)
		}
		if err != nil {
			_ = os.Remove(partial)
			return err
		}
	}
	return nil
}
