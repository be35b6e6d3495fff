package tree

// A thread that calls PTRACE_TRACEME makes its parent its tracer, unasked. We
// then hear of that thread's stops, and of its end.

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// pidIn reads si_pid, which x/sys doesn't name. It opens a union that holds pointers.
func pidIn(info *unix.Siginfo) int {
	type head struct {
		_   [3]int32
		_   [0]uintptr
		pid int32
	}
	return int((*head)(unsafe.Pointer(info)).pid)
}

// isLaterThread says whether tid, which we have yet to reap, is not its process's first thread.
func isLaterThread(tid int) bool {
	// Race: none. Signal 0 sends nothing, and the number is ours until we reap it.
	return errors.Is(unix.Tgkill(tid, tid, 0), unix.ESRCH)
}

// stopTracing lets a thread go on, with the signal that it stopped for. It would otherwise wait for us for ever.
func stopTracing(tid int, sig unix.Signal) {
	const siUser = 0
	var info unix.Siginfo
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO, uintptr(tid), 0, uintptr(unsafe.Pointer(&info)), 0, 0)
	if sig == unix.SIGTRAP && errno == 0 && info.Code == siUser && pidIn(&info) == tid {
		// It is exec's notice to a tracer, which would kill the new program. A kill of itself looks the same.
		sig = 0
	}
	// Race: none. The kernel refuses unless tid is a stopped tracee of this very thread.
	_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(tid), 0, uintptr(sig), 0, 0)
}
