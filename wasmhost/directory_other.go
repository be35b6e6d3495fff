//go:build !linux

package wasmhost

import "os"

// openToEnter adds a dot, so that only a directory opens, and no FIFO can block.
func openToEnter(root *os.Root, name string) (*os.File, error) { return root.Open(name + "/.") }
