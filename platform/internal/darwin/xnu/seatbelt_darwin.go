package xnu

import (
	"errors"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// HasSeatbelt says whether the system has the call that Confine makes.
func HasSeatbelt() bool { return libSystem.sandboxInit != 0 }

// Confine puts this process, and all that it starts, under a profile for good.
// The parameters are names and values in turn.
func Confine(profile string, parameters []string) error {
	text, badProfile := unix.BytePtrFromString(profile)
	list, badParameter := syscall.SlicePtrFromStrings(parameters)
	if badProfile != nil || badParameter != nil || !HasSeatbelt() {
		return unix.EINVAL
	}
	reason := new(*byte) // never freed, since the caller exits
	failed := call(libSystem.sandboxInit, uintptr(unsafe.Pointer(text)), 0, uintptr(unsafe.Pointer(&list[0])), uintptr(unsafe.Pointer(reason))) != 0
	runtime.KeepAlive(list)
	if failed {
		return errors.New(unix.BytePtrToString(*reason))
	}
	return nil
}

// MayLookUp says whether the sandbox of pid, if any, allows it a Mach service of that name.
func (Kernel) MayLookUp(pid int, service string) (allowed, known bool) {
	const globalName = 2 // SANDBOX_FILTER_GLOBAL_NAME
	if libSystem.sandboxCheck == 0 || libSystem.noReport == 0 {
		return false, false
	}
	// Without that flag, each refusal would go into the system's log.
	filter := globalName | **(**uint32)(unsafe.Pointer(&libSystem.noReport))
	operation, name := &[]byte("mach-lookup\x00")[0], &[]byte(service + "\x00")[0]
	answer := callVariadic(libSystem.sandboxCheck, uintptr(unsafe.Pointer(name)), uintptr(pid), uintptr(unsafe.Pointer(operation)), uintptr(filter))
	return answer == 0, answer == 0 || answer == 1
}
