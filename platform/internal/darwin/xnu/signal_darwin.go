package xnu

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file has every call that can send a signal on macOS.

// SignalVersion signals pid only if it has that version.
func (Kernel) SignalVersion(pid int, version int32, sig syscall.Signal) error {
	if libSystem.signalWithToken == 0 {
		return unix.ENOSYS
	}
	// Race: none. The kernel compares the version while it holds the process,
	// and reads no other word of the audit token.
	token := &[8]uint32{5: uint32(pid), 7: uint32(version)}
	if errno := call(libSystem.signalWithToken, uintptr(unsafe.Pointer(token)), uintptr(sig)); errno != 0 {
		return syscall.Errno(errno)
	}
	return nil
}

// SignalChildGroup signals the group that our unreaped child was born to lead.
func (Kernel) SignalChildGroup(pid int, sig syscall.Signal) {
	if PeekChild(pid).Ours {
		// Race: none for the number, since only this goroutine reaps. The group
		// lies in the session that the child made, which no stranger can join.
		// A refusal is not lost: the process stays in the next scan.
		_ = unix.Kill(-pid, sig)
	}
}

// SignalChild signals pid if it is a living child of ours, and says whether it is.
func SignalChild(pid int, sig syscall.Signal) bool {
	if child := PeekChild(pid); !child.Ours || child.Ended {
		return false
	}
	// Race: it may exit now, but keeps its number until this goroutine reaps it.
	_ = unix.Kill(pid, sig)
	return true
}
