//go:build !unix

package wasmhost

// pages lie in Go's heap, and never have room for more than their limit.
type pages struct {
	data  []byte
	limit uint64
}

func reservePages(limit int64) (*pages, error) {
	return &pages{limit: uint64(limit)}, nil
}

func (m *pages) resize(size uint64) []byte {
	if size > uint64(cap(m.data)) {
		m.data = append(make([]byte, 0, min(2*size, m.limit)), m.data...)
	}
	m.data = m.data[:size]
	return m.data[:size:size]
}

func (m *pages) release() { m.data = nil }
