package buffers

import (
	"slices"

	"golang.org/x/sys/unix"
)

// prefault has the kernel map b's pages ahead, which costs about half as much as
// a fault for each. It does nothing before Linux 5.14, or if b starts within a page.
func prefault(b []byte) {
	// In pieces, since the host can't map memory or fork during one.
	for piece := range slices.Chunk(b, 1<<20) {
		_ = unix.Madvise(piece, unix.MADV_POPULATE_WRITE)
	}
}
