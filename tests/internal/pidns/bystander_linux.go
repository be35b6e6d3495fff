package pidns

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Bystander is a child of the test that no signal can reach unseen. It has
// every signal blocked, so each one stays pending, stops it or kills it. It
// leads a session, so a signal to the group of its number shows too.
type Bystander struct {
	PID   int
	input io.Closer
}

// NewBystander starts one, which lives until Dismiss or the test's end.
func NewBystander() (*Bystander, error) {
	return newBystander(func(stdin uintptr) (int, error) {
		// Not os/exec, which would remember that this kernel has pidfds after a test removes them.
		return syscall.ForkExec(program[0], program, &syscall.ProcAttr{Files: []uintptr{stdin, 1, 2}, Sys: &syscall.SysProcAttr{Setsid: true}})
	})
}

var program = []string{"/bin/cat"}

func newBystander(start func(stdin uintptr) (int, error)) (*Bystander, error) {
	theirs, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	// A child gets the mask of the thread that starts it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var all, before unix.Sigset_t
	all.Val[0] = ^all.Val[0]
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before) // can't fail with these arguments
	pid, err := start(theirs.Fd())
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
	if err != nil {
		input.Close()
		return nil, err
	}
	return &Bystander{PID: pid, input: input}, nil
}

// cloneArgs is the kernel's struct clone_args, as of Linux 5.5.
type cloneArgs struct{ flags, pidfd, childTID, parentTID, exitSignal, stack, stackSize, tls, setTID, setTIDSize uint64 }

// NewBystanderAs starts one under that very pid. It fails with EEXIST while a
// process, a group or a session has the number.
func NewBystanderAs(pid int) (*Bystander, error) {
	var pinned runtime.Pinner
	defer pinned.Unpin()
	wanted := new(int32(pid))
	pinned.Pin(wanted)
	// With vfork's wait, so that it leads its session by the time that we return.
	args := &cloneArgs{flags: unix.CLONE_VFORK, exitSignal: uint64(unix.SIGCHLD), setTID: uint64(uintptr(unsafe.Pointer(wanted))), setTIDSize: 1}
	argv, _ := syscall.SlicePtrFromStrings(program) // it has no NUL
	return newBystander(func(stdin uintptr) (int, error) {
		if errno := cloneAndExec(args, stdin, &argv[0]); errno != 0 {
			return 0, errno
		}
		return pid, nil
	})
}

// cloneAndExec makes only raw calls, since the child has none of the runtime's threads.
//
//go:nosplit
//go:norace
func cloneAndExec(args *cloneArgs, stdin uintptr, argv **byte) syscall.Errno {
	child, _, errno := syscall.RawSyscall(unix.SYS_CLONE3, uintptr(unsafe.Pointer(args)), unsafe.Sizeof(*args), 0)
	if errno == 0 && child == 0 {
		_, _, _ = syscall.RawSyscall(unix.SYS_SETSID, 0, 0, 0)
		_, _, _ = syscall.RawSyscall(unix.SYS_DUP3, stdin, 0, 0)
		_, _, _ = syscall.RawSyscall(unix.SYS_EXECVE, uintptr(unsafe.Pointer(*argv)), uintptr(unsafe.Pointer(argv)), 0)
		_, _, _ = syscall.RawSyscall(unix.SYS_EXIT_GROUP, 1, 0, 0)
	}
	return errno
}

var traceOfSignal = regexp.MustCompile(`(?m)^((SigPnd|ShdPnd):\t0*[1-9a-f].*|State:\t[TZ].*)$`)

// Check fails if the bystander has ever been sent a signal.
func (b *Bystander) Check() error {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", b.PID))
	if trace := traceOfSignal.Find(status); trace != nil {
		return fmt.Errorf("bystander %d was signalled: %s", b.PID, trace)
	}
	return err
}

// Exit lets the bystander exit, and leaves it unreaped.
func (b *Bystander) Exit() { b.input.Close() }

// Reap fails unless the bystander exits with 0, and nobody else has reaped it.
func (b *Bystander) Reap() error {
	var status unix.WaitStatus
	if _, err := unix.Wait4(b.PID, &status, 0, nil); err != nil {
		return fmt.Errorf("bystander %d was reaped by another: %w", b.PID, err)
	} else if status != 0 {
		return fmt.Errorf("bystander %d ended with status %#x", b.PID, status)
	}
	return nil
}

// Dismiss checks the bystander, and ends it.
func (b *Bystander) Dismiss() error {
	if err := b.Check(); err != nil {
		return err
	}
	b.Exit()
	return b.Reap()
}
