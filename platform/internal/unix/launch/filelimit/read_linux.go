//go:build amd64 || arm64

package filelimit

//go:noescape
func read(limit *[2]uint64)
