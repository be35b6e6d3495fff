// Package procargs reads what macOS gives for a process's arguments. It makes no
// system call, so its tests run anywhere.
package procargs

import (
	"bytes"
	"encoding/binary"
)

// Arguments takes the answer to kern.procargs2: a count, the program's path
// with its padding, that many arguments, and then the environment, which may
// hold secrets and never gets into the result. Each argument ends in a zero.
func Arguments(block []byte) []byte {
	const countSize, alignment = 4, 8
	if len(block) < countSize {
		return nil
	}
	count, texts := binary.LittleEndian.Uint32(block), block[countSize:]
	// Skipping every zero instead would take an empty first argument for padding.
	first := (bytes.IndexByte(texts, 0) + alignment) / alignment * alignment
	if first == 0 || first > len(texts) {
		return nil
	}
	arguments, end := texts[first:], 0
	for range count {
		size := bytes.IndexByte(arguments[end:], 0)
		if size < 0 {
			break
		}
		end += size + 1
	}
	return arguments[:end]
}
