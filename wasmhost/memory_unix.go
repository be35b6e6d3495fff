//go:build unix

package wasmhost

import "golang.org/x/sys/unix"

// pages are mapped at once and paid for as they are touched, so growing
// copies nothing, and closing an instance returns them.
type pages struct{ mapped []byte }

func reservePages(limit int64) (*pages, error) {
	mapped, err := unix.Mmap(-1, 0, int(limit), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	return &pages{mapped}, err
}

func (m *pages) resize(size uint64) []byte { return m.mapped[:size:size] }

func (m *pages) release() { _ = unix.Munmap(m.mapped) }
