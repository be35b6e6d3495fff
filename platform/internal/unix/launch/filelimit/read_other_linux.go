//go:build !amd64 && !arm64

package filelimit

func read(*[2]uint64) {}
