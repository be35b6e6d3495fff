//go:build !amd64 && !arm64

package sandbox

const auditArch = 0

var plainOpen, ipcCalls []uint32
