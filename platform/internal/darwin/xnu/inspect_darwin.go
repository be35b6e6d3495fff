package xnu

import (
	"math/bits"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/darwin/procargs"
)

// usageInfo is struct rusage_info_v2. Its times are in ticks.
type usageInfo struct {
	_                      [2]uint64
	user, system           uint64
	_                      [5]uint64
	footprint              uint64
	_                      [2]uint64
	childUser, childSystem uint64
	_                      [6]uint64
}

// socketInfo is struct socket_fdinfo, as it is laid out for TCP.
type socketInfo struct {
	_     [32]uint64
	kind  int32
	_     [2]int32
	port  uint32 // in the network's byte order
	_     [18]int32
	state int32
	_     [111]int32
}

// These compile only if the layouts are those of testdata/layouts.c.
var (
	_ [160]byte = [unsafe.Sizeof(usageInfo{})]byte{}
	_ [72]byte  = [unsafe.Offsetof(usageInfo{}.footprint)]byte{}
	_ [96]byte  = [unsafe.Offsetof(usageInfo{}.childUser)]byte{}
	_ [792]byte = [unsafe.Sizeof(socketInfo{})]byte{}
	_ [268]byte = [unsafe.Offsetof(socketInfo{}.port)]byte{}
	_ [344]byte = [unsafe.Offsetof(socketInfo{}.state)]byte{}
)

// Usage is what one process uses.
type Usage struct {
	// ChildCPU is the time of the children that it has waited for.
	CPU, ChildCPU time.Duration
	// Footprint is the memory that the kernel charges to it, compressed pages included.
	Footprint int64
}

// ticksPerSecond doesn't come from mach_timebase_info, which under Rosetta
// describes another clock than the kernel's.
var ticksPerSecond = sync.OnceValue(func() float64 {
	if frequency, err := unix.SysctlUint64("hw.tbfrequency"); err == nil && frequency > 0 {
		return float64(frequency)
	}
	// A sandbox may hide it. These are what Apple's processors and Intel's have.
	if runtime.GOARCH == "arm64" {
		return 24e6
	}
	return 1e9
})

// UsageOf reads a zombie too, but no other user's process.
func UsageOf(pid int) (Usage, bool) {
	const version = 2 // RUSAGE_INFO_V2
	info := new(usageInfo)
	if call(libSystem.pidUsage, uintptr(pid), version, uintptr(unsafe.Pointer(info))) != 0 {
		return Usage{}, false
	}
	duration := func(ticks uint64) time.Duration {
		return time.Duration(float64(ticks) / ticksPerSecond() * float64(time.Second))
	}
	return Usage{duration(info.user + info.system), duration(info.childUser + info.childSystem), int64(info.footprint)}, true
}

// Arguments each end in a zero. A zombie shows none, nor does another user's process.
func Arguments(pid int) []byte {
	block, _ := unix.SysctlRaw("kern.procargs2", pid)
	return procargs.Arguments(block)
}

// ListeningPorts gives the TCP ports that pid listens on, in no order.
func ListeningPorts(pid int) (ports []int) {
	const listFiles, socketFile, socketFlavor, tcpKind, listening = 1, 2, 3, 2, 1
	// struct proc_fdinfo. With no buffer, the answer is the room to give, with some to spare.
	type file struct{ fd, kind int32 }
	const fileSize = int32(unsafe.Sizeof(file{}))
	files := make([]file, 1+max(call(libSystem.pidInfo, uintptr(pid), listFiles, 0, 0, 0), 0)/fileSize)
	size := call(libSystem.pidInfo, uintptr(pid), listFiles, 0, uintptr(unsafe.Pointer(&files[0])), uintptr(len(files))*uintptr(fileSize))
	info := new(socketInfo)
	for _, f := range files[:max(size, 0)/fileSize] {
		if f.kind == socketFile &&
			call(libSystem.fileInfo, uintptr(pid), uintptr(f.fd), socketFlavor, uintptr(unsafe.Pointer(info)), unsafe.Sizeof(*info)) > 0 &&
			info.kind == tcpKind && info.state == listening {
			ports = append(ports, int(bits.ReverseBytes16(uint16(info.port))))
		}
	}
	return ports
}
