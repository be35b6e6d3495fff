//go:build !linux

package buffers

func prefault([]byte) {}
