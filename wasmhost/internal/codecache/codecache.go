// Package codecache keeps wazero's compiled code on disk.
//
// That is native code which the host will run, so the folder must be the
// user's alone. wazero's checksum leaves out the lengths and the offsets that
// it jumps to, so each entry has a seal over all its bytes.
package codecache

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/pinfold-dev/pinfold/internal/version"
)

// Folder holds the entries, inside the parent that Use is given.
const Folder = "compiled"

const (
	sealFile   = "seal"
	maxEntries = 32
)

// Use calls compile with a folder inside parent for what it makes of module, by
// the given method. That is empty, or just as an earlier compile left it.
// If the cache can't be used or filled, the last call has "".
// After a failure, compile must have released what it made.
func Use(parent string, module []byte, method string, compile func(dir string) error) error {
	if parent == "" {
		return compile("")
	}
	dir := filepath.Join(parent, Folder)
	if os.MkdirAll(dir, 0o700) != nil || !isPrivate(parent, dir) {
		return compile("")
	}
	sum := sha256.Sum256(module)
	entry := filepath.Join(dir, version.Number+"-"+method+"-"+hex.EncodeToString(sum[:]))
	if isIntact(entry) && compile(entry) == nil {
		now := time.Now()
		_ = os.Chtimes(entry, now, now) // only the order of eviction depends on it
		return nil
	}

	// Race: other processes may build the same entry. Each builds in a folder
	// of its own and renames it whole, so a reader sees a sealed entry or none.
	draft, err := os.MkdirTemp(dir, "draft-")
	if err != nil {
		return compile("")
	}
	defer os.RemoveAll(draft)
	if err := compile(draft); errors.As(err, new(syscall.Errno)) {
		return compile("") // the disk failed, not the module
	} else if err != nil {
		return err
	}
	if seal, err := sealOf(draft); err == nil && os.WriteFile(filepath.Join(draft, sealFile), seal, 0o600) == nil {
		// If these fail, another process was first, or the next load compiles again.
		_ = os.RemoveAll(entry)
		_ = os.Rename(draft, entry)
	}
	evict(dir)
	return nil
}

func isIntact(entry string) bool {
	want, err := os.ReadFile(filepath.Join(entry, sealFile))
	if err != nil {
		return false
	}
	got, err := sealOf(entry)
	return err == nil && bytes.Equal(got, want)
}

// sealOf lists the name, size and checksum of each file. It finds damage; the
// folder's permissions keep out forgery.
func sealOf(entry string) ([]byte, error) {
	seal := []byte("crc32\n")
	files := os.DirFS(entry)
	err := fs.WalkDir(files, ".", func(path string, item fs.DirEntry, err error) error {
		if err != nil || item.IsDir() || path == sealFile {
			return err
		}
		file, err := files.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		sum := crc32.NewIEEE()
		size, err := io.Copy(sum, file)
		seal = fmt.Appendf(seal, "%08x %d %s\n", sum.Sum32(), size, path)
		return err
	})
	return seal, err
}

// evict removes all but the entries used last, and with them abandoned drafts.
func evict(dir string) {
	items, _ := os.ReadDir(dir)
	var entries []fs.FileInfo
	for _, item := range items {
		if info, err := item.Info(); err == nil {
			entries = append(entries, info)
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, entry := range entries[min(len(entries), maxEntries):] {
		_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
	}
}
