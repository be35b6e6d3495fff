package filelimit

import "unsafe"

// This is how x/sys calls libSystem. Importing either would put this package after syscall.

//go:linkname rawSyscall syscall.rawSyscall
//go:uintptrescapes
func rawSyscall(function, a1, a2, a3 uintptr) (r1, r2, errno uintptr)

//go:cgo_import_dynamic libc_getrlimit getrlimit "/usr/lib/libSystem.B.dylib"
var getrlimit uintptr

func read(limit *[2]uint64) {
	const openFiles = 8 // RLIMIT_NOFILE
	rawSyscall(getrlimit, openFiles, uintptr(unsafe.Pointer(limit)), 0)
}
