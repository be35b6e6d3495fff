package xnu

import (
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// SpawnFlags say how a process starts.
type SpawnFlags uintptr

// The flags.
const (
	// InPlace is POSIX_SPAWN_SETEXEC: the program replaces the caller, as with exec.
	InPlace SpawnFlags = 0x40
	// NewSession is POSIX_SPAWN_SETSID.
	NewSession SpawnFlags = 0x400

	defaultActions SpawnFlags = 0x4    // POSIX_SPAWN_SETSIGDEF
	givenMask      SpawnFlags = 0x8    // POSIX_SPAWN_SETSIGMASK
	closeTheRest   SpawnFlags = 0x4000 // POSIX_SPAWN_CLOEXEC_DEFAULT
)

// Spawn runs program with posix_spawn, which calls none of the host's fork
// handlers. Files has our descriptor, or a negative number, for each of the
// process's. It gets no other, and default actions for all signals. That also
// clears their flags, such as SA_SIGINFO, which exec would leave set.
func Spawn(program string, argv, env []string, files []int, flags SpawnFlags) (int, syscall.Errno) {
	path, badPath := unix.BytePtrFromString(program)
	arguments, badArgument := syscall.SlicePtrFromStrings(argv)
	variables, badVariable := syscall.SlicePtrFromStrings(env)
	if badPath != nil || badArgument != nil || badVariable != nil {
		return 0, unix.EINVAL
	}

	attributes, actions := new(uintptr), new(uintptr)
	if errno := call(libSystem.attributesInit, uintptr(unsafe.Pointer(attributes))); errno != 0 {
		return 0, syscall.Errno(errno)
	}
	defer func() { call(libSystem.attributesDestroy, uintptr(unsafe.Pointer(attributes))) }()
	if errno := call(libSystem.actionsInit, uintptr(unsafe.Pointer(actions))); errno != 0 {
		return 0, syscall.Errno(errno)
	}
	defer func() { call(libSystem.actionsDestroy, uintptr(unsafe.Pointer(actions))) }()

	// These three fail only for attributes that were never made.
	const catchable = (1<<LastSignal - 1) &^ (1<<(unix.SIGKILL-1) | 1<<(unix.SIGSTOP-1))
	call(libSystem.setDefaultActions, uintptr(unsafe.Pointer(attributes)), uintptr(unsafe.Pointer(new(uint32(catchable)))))
	call(libSystem.setMask, uintptr(unsafe.Pointer(attributes)), uintptr(unsafe.Pointer(new(uint32))))
	call(libSystem.setFlags, uintptr(unsafe.Pointer(attributes)), uintptr(flags|defaultActions|givenMask|closeTheRest))

	for target, fd := range files {
		if fd < 0 {
			continue
		}
		if fd < len(files) {
			// The actions run in turn, and an earlier one could take this number.
			above, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, len(files))
			if err != nil {
				return 0, err.(syscall.Errno) //nolint:errorlint // x/sys gives it bare
			}
			defer unix.Close(above)
			fd = above
		}
		if errno := call(libSystem.addDup2, uintptr(unsafe.Pointer(actions)), uintptr(fd), uintptr(target)); errno != 0 {
			return 0, syscall.Errno(errno)
		}
	}

	pid := new(int32)
	errno := call(libSystem.spawn, uintptr(unsafe.Pointer(pid)), uintptr(unsafe.Pointer(path)), uintptr(unsafe.Pointer(actions)),
		uintptr(unsafe.Pointer(attributes)), uintptr(unsafe.Pointer(&arguments[0])), uintptr(unsafe.Pointer(&variables[0])))
	runtime.KeepAlive(arguments)
	runtime.KeepAlive(variables)
	return int(*pid), syscall.Errno(errno)
}
