package buffers

import "golang.org/x/sys/unix"

// prefault has the kernel map b's pages in one step, which costs about half as
// much as a fault for each. Before Linux 5.14 it does nothing.
func prefault(b []byte) { _ = unix.Madvise(b, unix.MADV_POPULATE_WRITE) }
