package launch

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// failure is written by a child whose call has failed, errno last.
type failure struct {
	// left counts that call and those after it.
	left  uint32
	errno uint32
}

// request is what the assembly takes.
type request struct {
	flags   uintptr
	calls   *call
	count   uintptr
	words   *uintptr
	failure *failure
	// blocked is every signal, and mask is where the thread's own mask waits meanwhile.
	blocked, mask uint64 //nolint:unused // the assembly uses it
	pidfd         int32
	// shared is set by the child, so we see it only if the child had our memory.
	shared uint32
}

// Run makes the calls in a child with these clone flags, and returns when it is
// exiting. It shares our descriptors, so what it opens is ours. Its end sends no
// SIGCHLD, and the program's own wait never sees it.
func (s *Script) Run(flags uintptr) error {
	finished := s.Call("finish", unix.SYS_GETPID)
	pid, err := s.spawn(flags|unix.CLONE_FILES, nil)
	if err != nil {
		return err
	}
	go reap(pid) // leaving a mount namespace can take it milliseconds
	if s.Result(finished) < 0 {
		return &Error{Step: "finish in a child, which was killed", Errno: unix.EINTR}
	}
	return nil
}

// spawn returns once a child has made all the calls, or has run a program.
func (s *Script) spawn(flags uintptr, pidfd *int) (int, error) {
	if !supported {
		return 0, fmt.Errorf("%w: pinfold starts no process on %s", ErrUnsupported, runtime.GOARCH)
	}
	if s.badText {
		return 0, &Error{Step: StepExec, Errno: unix.EINVAL}
	}
	if s.failure == nil {
		// A shared mapping, since an emulator gives the child only a copy of the rest.
		page, err := unix.Mmap(-1, 0, int(unsafe.Sizeof(failure{})), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_ANONYMOUS)
		if errno, failed := errors.AsType[syscall.Errno](err); failed {
			return 0, &Error{Step: StepFork, Errno: errno}
		}
		s.failure = (*failure)(unsafe.Pointer(&page[0]))
	}
	*s.failure = failure{}
	r := request{
		flags: flags | unix.CLONE_VM | unix.CLONE_VFORK, calls: &s.calls[0], count: uintptr(len(s.calls)),
		words: &s.words[0], failure: s.failure, blocked: ^uint64(0), pidfd: -1,
	}
	if pidfd != nil {
		r.flags |= unix.CLONE_PIDFD
	}
	pid := s.clone(&r)
	if pid == -int(unix.EINVAL) && pidfd != nil {
		r.flags &^= unix.CLONE_PIDFD // qemu-user before 8.1 has only pidfd_open
		pid = s.clone(&r)
	}
	if pid < 0 {
		return 0, &Error{Step: StepFork, Errno: syscall.Errno(-pid)}
	}
	if pidfd != nil && r.pidfd < 0 {
		// Race: none that matters. The child has only just been made, and it is ours until reaped.
		fd, _ := unix.PidfdOpen(pid, 0)
		r.pidfd = int32(fd)
	}
	if r.shared == 0 {
		awaitExec(pid)
	}
	if errno := atomic.LoadUint32(&s.failure.errno); errno != 0 {
		if r.pidfd < 0 {
			reap(pid)
		} else {
			for errors.Is(unix.Waitid(unix.P_PIDFD, int(r.pidfd), nil, unix.WEXITED, nil), unix.EINTR) {
			}
			unix.Close(int(r.pidfd))
		}
		return 0, &Error{Step: s.steps[len(s.steps)-int(s.failure.left)], Errno: syscall.Errno(errno)}
	}
	if pidfd != nil {
		*pidfd = int(r.pidfd)
	}
	return pid, nil
}

func (s *Script) clone(r *request) int {
	// Not under syscall.ForkLock, which a stream of os/exec's forks never yields. See placeFiles.
	defer runtime.KeepAlive(s)
	return cloneAndCall(r)
}

// reap collects a child that is exiting. Race: the program's own wait may come
// first. This then says ECHILD, unless all pids have been gone through in between.
func reap(pid int) {
	for {
		if _, err := unix.Wait4(pid, nil, unix.WALL, nil); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// awaitExec stands in for vfork's wait under qemu-user, which makes a plain fork of it.
func awaitExec(pid int) {
	const state, flags, forkNoExec = 0, 6, 0x40 // fields after the name, and the kernel's PF_FORKNOEXEC
	for ; ; time.Sleep(200 * time.Microsecond) {
		stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) <= flags || string(fields[state]) == "Z" {
			return
		}
		if set, _ := strconv.ParseUint(string(fields[flags]), 10, 64); set&forkNoExec == 0 {
			return
		}
	}
}
