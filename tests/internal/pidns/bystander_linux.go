package pidns

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"syscall"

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
	// A child gets the mask of the thread that starts it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var all, before unix.Sigset_t
	all.Val[0] = ^all.Val[0]
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before); err != nil {
		return nil, err
	}
	defer unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) //nolint:errcheck // it has just worked

	// Not os/exec, which would remember that this kernel has pidfds after a test removes them.
	theirs, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	pid, err := syscall.ForkExec("/bin/cat", []string{"cat"}, &syscall.ProcAttr{
		Files: []uintptr{theirs.Fd(), 1, 2}, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	return &Bystander{PID: pid, input: input}, err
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
