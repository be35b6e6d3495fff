package xnu

import (
	"errors"
	"fmt"
	"sync"
	"syscall"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/darwin/lineage"
)

const (
	shortBSDInfoFlavor = 13 // PROC_PIDT_SHORTBSDINFO
	uniqueInfoFlavor   = 17 // PROC_PIDUNIQIDENTIFIERINFO
	zombieStatus       = 5  // SZOMB
	tracedFlag         = 2  // PROC_FLAG_TRACED
	byPID              = 1  // P_PID
	childExited        = 1  // CLD_EXITED
	childKilled        = 2  // CLD_KILLED
	childDumped        = 3  // CLD_DUMPED

	// LastSignal is NSIG - 1.
	LastSignal = 31
	// Resources is RLIM_NLIMITS.
	Resources = 9
	// OpenForSearch is O_EXEC, which with O_DIRECTORY is O_SEARCH. macOS 12 has no
	// use for the bit, and opens the directory for reading.
	OpenForSearch = 0x40000000
	// PendingBytes is FIONREAD.
	PendingBytes = 0x4004667f
)

// uniqueInfo is struct proc_uniqidentifierinfo.
type uniqueInfo struct {
	_            [16]byte
	id, parentID uint64
	version      int32
	_            [20]byte
}

// shortBSDInfo is struct proc_bsdshortinfo.
type shortBSDInfo struct {
	_      [3]uint32
	status uint32
	name   [16]byte
	flags  uint32
	owners [4]uint32 // uid, gid, ruid, rgid
	_      [3]uint32
}

// signalInfo is siginfo_t.
type signalInfo struct {
	_      [2]int32
	code   int32
	pid    int32
	_      uint32
	status int32
	_      [10]uint64
}

// These compile only if the sizes are those of the C types.
var (
	_ [56]byte  = [unsafe.Sizeof(uniqueInfo{})]byte{}
	_ [64]byte  = [unsafe.Sizeof(shortBSDInfo{})]byte{}
	_ [104]byte = [unsafe.Sizeof(signalInfo{})]byte{}
)

// libSystem has the symbols' addresses, once Load has succeeded.
var libSystem struct {
	listAllPIDs, pidInfo, fileInfo, pidUsage, waitid, fcntl uintptr

	spawn, attributesInit, attributesDestroy, setFlags, setDefaultActions, setMask uintptr
	actionsInit, actionsDestroy, addDup2                                           uintptr

	// These are zero where the system lacks them.
	signalWithToken, sandboxInit, sandboxCheck, noReport uintptr
}

// Load finds the functions. It must succeed before any other call.
var Load = sync.OnceValue(func() error {
	library, err := purego.Dlopen("/usr/lib/libSystem.B.dylib", purego.RTLD_LAZY)
	if err != nil {
		return fmt.Errorf("cannot load libSystem: %w", err)
	}
	need := func(name string) uintptr {
		address, missing := purego.Dlsym(library, name)
		err = errors.Join(err, missing)
		return address
	}
	libSystem.listAllPIDs, libSystem.pidInfo = need("proc_listallpids"), need("proc_pidinfo")
	libSystem.fileInfo, libSystem.pidUsage, libSystem.waitid = need("proc_pidfdinfo"), need("proc_pid_rusage"), need("waitid")
	libSystem.spawn, libSystem.setFlags = need("posix_spawn"), need("posix_spawnattr_setflags")
	libSystem.attributesInit, libSystem.attributesDestroy = need("posix_spawnattr_init"), need("posix_spawnattr_destroy")
	libSystem.setDefaultActions, libSystem.setMask = need("posix_spawnattr_setsigdefault"), need("posix_spawnattr_setsigmask")
	libSystem.actionsInit, libSystem.actionsDestroy = need("posix_spawn_file_actions_init"), need("posix_spawn_file_actions_destroy")
	libSystem.addDup2, libSystem.fcntl = need("posix_spawn_file_actions_adddup2"), need("fcntl")
	libSystem.sandboxInit, _ = purego.Dlsym(library, "sandbox_init_with_parameters")
	libSystem.noReport, _ = purego.Dlsym(library, "SANDBOX_CHECK_NO_REPORT")
	libSystem.signalWithToken, _ = purego.Dlsym(library, "proc_signal_with_audittoken")
	libSystem.sandboxCheck, _ = purego.Dlsym(library, "sandbox_check")
	return err
})

// call calls a function that returns a C int, and so leaves the upper half of
// the register undefined.
//
//go:uintptrescapes
func call(function uintptr, args ...uintptr) int32 {
	result, _, _ := purego.SyscallN(function, args...)
	return int32(result)
}

// callVariadic passes one variadic argument after the fixed ones. amd64 wants it
// in the next register, and arm64 first on the stack, where a ninth argument goes.
//
//go:uintptrescapes
func callVariadic(function, variadic uintptr, fixed ...uintptr) int32 {
	var args [9]uintptr
	args[copy(args[:], fixed)], args[8] = variadic, variadic
	return call(function, args[:]...)
}

func pidInfo[T any](pid int, flavor uintptr) (info *T, ok bool) {
	const zombiesToo = 1
	info = new(T)
	size := unsafe.Sizeof(*info)
	return info, call(libSystem.pidInfo, uintptr(pid), flavor, zombiesToo, uintptr(unsafe.Pointer(info)), size) == int32(size)
}

// Kernel is this system's lineage.Kernel.
type Kernel struct{}

// PIDs lists every process.
func (Kernel) PIDs() ([]int, bool) {
	// A full buffer may have been too small, and an error counts as no process.
	for room := 2048; ; room *= 4 {
		listed := make([]int32, room)
		if n := int(call(libSystem.listAllPIDs, uintptr(unsafe.Pointer(&listed[0])), uintptr(4*room))); n < room {
			pids := make([]int, max(n, 0))
			for i := range pids {
				pids[i] = int(listed[i])
			}
			return pids, n > 0
		}
	}
}

// Identity works for any user's process.
func (Kernel) Identity(pid int) (lineage.Identity, bool) {
	info, ok := pidInfo[uniqueInfo](pid, uniqueInfoFlavor)
	return lineage.Identity{ID: info.id, ParentID: info.parentID, Version: info.version}, ok
}

// Details works for any user's process.
func (Kernel) Details(pid int) (lineage.Details, bool) {
	info, ok := pidInfo[shortBSDInfo](pid, shortBSDInfoFlavor)
	details := lineage.Details{
		Name: unix.ByteSliceToString(info.name[:]), Zombie: info.status == zombieStatus, Traced: info.flags&tracedFlag != 0,
	}
	if session, err := unix.Getsid(pid); err == nil {
		details.Session = session
	}
	return details, ok
}

// Rights tells what can be seen of a process's rights from outside it.
type Rights struct {
	// Owners is the effective user and group, and then the real ones.
	Owners [4]uint32
	// Sandbox is 1 inside a sandbox and 0 outside. Anything else is unknown.
	Sandbox int32
}

// RightsOf reads the rights of pid.
func RightsOf(pid int) (Rights, bool) {
	info, ok := pidInfo[shortBSDInfo](pid, shortBSDInfoFlavor)
	rights := Rights{Owners: info.owners, Sandbox: -1}
	if libSystem.sandboxCheck != 0 {
		rights.Sandbox = call(libSystem.sandboxCheck, uintptr(pid), 0, 0)
	}
	return rights, ok
}

// Child is the state of a process, as its parent sees it.
type Child struct {
	// Ours says that it is an unreaped child of this process.
	Ours, Ended bool
	// Status is valid once it has ended.
	Status unix.WaitStatus
}

// PeekChild reads the state of a child, and leaves it unreaped.
func PeekChild(pid int) Child {
	info := new(signalInfo)
	if pid <= 0 || call(libSystem.waitid, byPID, uintptr(pid), uintptr(unsafe.Pointer(info)), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT) != 0 {
		return Child{}
	}
	switch {
	case int(info.pid) != pid:
	case info.code == childExited:
		return Child{Ours: true, Ended: true, Status: unix.WaitStatus(info.status&0xff) << 8}
	case info.code == childKilled, info.code == childDumped:
		return Child{Ours: true, Ended: true, Status: unix.WaitStatus(info.status & 0x7f)}
	}
	return Child{Ours: true}
}

// PathOf gives an open file's path as the kernel spells it, or "" if it has none.
func PathOf(fd int) string {
	path := new([unix.PathMax]byte)
	if callVariadic(libSystem.fcntl, uintptr(unsafe.Pointer(path)), uintptr(fd), unix.F_GETPATH) != 0 {
		return ""
	}
	return unix.ByteSliceToString(path[:])
}

// PeerHasOurRights says whether a socket's maker had the user and group that we have.
func PeerHasOurRights(socket int) bool {
	peer, err := unix.GetsockoptXucred(socket, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	// The first group is the effective one.
	return err == nil && int(peer.Uid) == unix.Geteuid() && peer.Ngroups > 0 && int(peer.Groups[0]) == unix.Getegid()
}

// WatchExit returns a function that waits for the exit of what is pid now.
func WatchExit(pid int) (wait func(), err error) {
	// No child inherits a kqueue, so it needs no close-on-exec flag.
	queue, err := unix.Kqueue()
	if err != nil {
		return nil, err
	}
	events := []unix.Kevent_t{{Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}}
	if _, err := unix.Kevent(queue, events, nil, nil); err != nil {
		unix.Close(queue)
		return nil, err
	}
	return func() {
		defer unix.Close(queue)
		for {
			if _, err := unix.Kevent(queue, nil, events, nil); !errors.Is(err, unix.EINTR) {
				return
			}
		}
	}, nil
}

// Pipe makes a pipe that closes on exec. That takes a second step here, and
// the lock keeps Go's own forks from coming between the two.
func Pipe() (ends [2]int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err = unix.Pipe(ends[:]); err == nil {
		unix.CloseOnExec(ends[0])
		unix.CloseOnExec(ends[1])
	}
	return ends, err
}

// SocketPair makes connected stream sockets that close on exec, as Pipe does.
func SocketPair() (ends [2]int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if ends, err = unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0); err == nil {
		unix.CloseOnExec(ends[0])
		unix.CloseOnExec(ends[1])
	}
	return ends, err
}
