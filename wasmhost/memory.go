package wasmhost

import "github.com/tetratelabs/wazero/experimental"

// linearMemory is an instance's memory. It applies the limit itself, where
// wazero could, so that a guest's death can be put down to it.
type linearMemory struct {
	*pages
	limit   uint64
	refused bool
}

func (m *linearMemory) Allocate(_, _ uint64) experimental.LinearMemory { return m }

func (m *linearMemory) Reallocate(size uint64) []byte {
	if size > m.limit {
		m.refused = true
		return nil
	}
	return m.resize(size)
}

// Free does nothing, because wazero calls it on proc_exit, under a running guest.
func (m *linearMemory) Free() {}
