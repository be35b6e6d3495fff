//go:build linux || darwin

package host

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/hostcheck"
	"github.com/pinfold-dev/pinfold/platform/internal/unix/link"
)

const defaultShell = "/bin/sh"

// RemoteHost is the process that started this one to run commands for it.
type RemoteHost = hostcheck.Remote

// WatchHost takes the parent process, whose id is pid, as the host.
func WatchHost(pid int, stdio [3]*os.File) (*RemoteHost, error) { return hostcheck.Watch(pid, stdio) }

// Launch does the part of a start that depends on the calling thread and on
// the host's present state. It never waits for another process.
func Launch(cmd *contract.Command, remote *RemoteHost) (_ *Process, err error) {
	// Privileges belong to threads. The one that is read must be the one that
	// starts a keeper.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer func() {
		if err != nil {
			hostcheck.Forget()
		}
	}()

	state, err := hostcheck.Current()
	if err != nil {
		return nil, err
	}
	p := newProcess(cmd)
	p.remote = remote
	if p.request.Size() > link.MaxFrame/2 {
		return nil, p.startError(&link.Failed{Step: link.StepExec, Errno: syscall.E2BIG})
	}
	p.request.Umask = state.Umask()
	if p.remote != nil {
		if p.request.Umask, err = p.remote.Check(cmd, state); err != nil {
			return nil, err
		}
	}
	if err = p.openFiles(cmd); err == nil {
		err = p.findKeeper(cmd.KeeperPath, state)
	}
	if err != nil {
		p.abandon()
		return nil, err
	}
	return p, nil
}

func newProcess(cmd *contract.Command) *Process {
	argv, program := cmd.Argv, cmd.Program
	if argv == nil {
		argv = []string{cmd.Shell, "-c", cmd.Script}
		if cmd.Shell == "" {
			argv[0] = defaultShell
		}
		// A shell would take it for options. Unlike "--", a space suits every shell.
		if cmd.Script[0] == '-' || cmd.Script[0] == '+' {
			argv[2] = " " + cmd.Script
		}
	}
	if program == "" {
		program = argv[0]
	}
	var quiet time.Duration
	if cmd.Brief {
		quiet = contract.QuietStart
	}
	return &Process{
		request: &link.Start{
			Program: program, Argv: argv, Env: cmd.Env,
			Grace: cmd.Grace, UntilEOF: cmd.UntilEOF, Spare: cmd.Spare, Quiet: quiet,
		},
		dir:      cmd.Dir,
		grace:    cmd.Grace,
		deadline: cmd.Deadline,
		inputs:   make([]*input, len(cmd.Descriptors)),
		outputs:  make([]*Output, len(cmd.Descriptors)),
	}
}

// findKeeper sends the request to an idle keeper, or else starts a new one,
// which gets it after its Hello.
func (p *Process) findKeeper(path string, state hostcheck.State) error {
	for p.keeper = pool.take(path, state); p.keeper != nil; p.keeper = pool.take(path, state) {
		// A keeper runs only a whole request, so one whose sending failed never ran.
		if p.sendRequest() == nil {
			return nil
		}
		p.keeper.retire()
	}
	// The host may have left the /proc that we hold, and must keep no way back to it.
	hostcheck.Forget()
	state, err := hostcheck.Current()
	if err == nil {
		p.keeper, err = startKeeper(path, state)
	}
	return err
}

// openFiles makes the descriptors that travel with the request.
func (p *Process) openFiles(cmd *contract.Command) error {
	dir, err := openDirectory(cmd)
	if err != nil {
		return p.directoryError(err)
	}
	p.files = append(p.files, dir)
	p.owned = append(p.owned, dir)

	var readEnds []int
	for target, mode := range cmd.Descriptors {
		var fd int
		switch mode {
		case contract.Closed:
			continue
		case contract.AsStdout:
			fd = p.files[2]
		default:
			if fd, err = p.openDescriptor(cmd, target); err != nil {
				return fmt.Errorf("cannot open the command's descriptor %d: %w", target, err)
			}
			p.owned = append(p.owned, fd)
		}
		p.files = append(p.files, fd)
		p.request.Targets = append(p.request.Targets, target)
		if mode == contract.OutputPipe {
			readEnds = append(readEnds, p.outputs[target].fd)
		}
	}
	p.files, p.request.Outputs = append(p.files, readEnds...), len(readEnds)
	return nil
}

// openDirectory pins the directory now, so that a later chdir or rename can't
// move the command.
func openDirectory(cmd *contract.Command) (int, error) {
	if cmd.OpenDir != nil {
		return duplicate(cmd.OpenDir)
	}
	path := cmd.Dir
	if path == "" {
		path = "."
	}
	return unix.Open(path, directoryFlags|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
}

// openDescriptor returns the command's side of one descriptor.
func (p *Process) openDescriptor(cmd *contract.Command, target int) (int, error) {
	switch cmd.Descriptors[target] {
	case contract.InputPipe:
		theirs, ours, err := makePipe(1)
		if err == nil {
			p.inputs[target] = newInput(ours)
		}
		return theirs, err
	case contract.OutputPipe:
		ours, theirs, err := makePipe(0)
		if err == nil {
			p.outputs[target] = &Output{fd: ours}
			if target == 1 {
				p.outputs[target].widen()
			}
		}
		return theirs, err
	case contract.Inherit:
		if p.remote != nil {
			return blocking(inheritRemote(p.remote, target))
		}
		// What the host closed may have become one of our own descriptors, all
		// of which close on exec. Such a one is not the host's to pass on.
		if flags, err := unix.FcntlInt(uintptr(target), unix.F_GETFD, 0); err == nil && (flags&unix.FD_CLOEXEC == 0 || hadStdio[target]) {
			return blocking(unix.FcntlInt(uintptr(target), unix.F_DUPFD_CLOEXEC, 3))
		}
	}
	return unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
}

func inheritRemote(remote *RemoteHost, fd int) (int, error) {
	if remote.Stdio(fd) == nil {
		return 0, fmt.Errorf("%w: inherit needs the host's descriptor, which this server was not given", contract.ErrUnsupported)
	}
	return duplicate(remote.Stdio(fd))
}

// blocking takes a copy of a host's descriptor, and returns one that blocks. An
// event loop's doesn't, and programs lose output on the EAGAIN that they never expect.
func blocking(fd int, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0) // can't fail on an open descriptor
	if flags&unix.O_NONBLOCK == 0 {
		return fd, nil
	}
	// Where there is no separate open file to be had, the host's changes too,
	// as it does under libuv.
	fd = reopenPipe(fd, flags)
	_ = unix.SetNonblock(fd, false)
	return fd, nil
}

// hadStdio says which of 0, 1 and 2 were open when this package was loaded.
// Node marks its own as close-on-exec.
var hadStdio = func() (open [3]bool) {
	for fd := range open {
		var stat unix.Stat_t
		open[fd] = unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT != 0
	}
	return open
}()

// makePipe returns a pipe whose end number hostEnd doesn't block. The other
// end is a separate open file, so the command's stays as programs expect it.
func makePipe(hostEnd int) (readEnd, writeEnd int, err error) {
	var ends [2]int
	if err := closingPipe(&ends); err != nil {
		return 0, 0, err
	}
	_, _ = unix.FcntlInt(uintptr(ends[hostEnd]), unix.F_SETFL, unix.O_NONBLOCK) // can't fail on a new pipe
	return ends[0], ends[1], nil
}

func duplicate(file *os.File) (fd int, err error) {
	raw, err := file.SyscallConn()
	if err != nil {
		return 0, err
	}
	if closed := raw.Control(func(own uintptr) { fd, err = unix.FcntlInt(own, unix.F_DUPFD_CLOEXEC, 3) }); closed != nil {
		return 0, closed
	}
	return fd, err
}

func isOutOfFiles(err error) bool { return errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) }

func (p *Process) directoryError(err error) error {
	if isOutOfFiles(err) {
		return fmt.Errorf("cannot open the working directory: %w", err)
	}
	path := p.dir
	if path == "" {
		path = "."
	}
	return &contract.StartError{Subject: "directory", Path: path, Err: err}
}

// startError explains a keeper's Failed.
func (p *Process) startError(failure *link.Failed) error {
	var err error = failure.Errno
	switch {
	case failure.Step == link.StepReceive:
		return fmt.Errorf("the keeper cannot take the command's descriptors: %w", err)
	case failure.Step == link.StepDirectory:
		return p.directoryError(err)
	case failure.Errno == syscall.E2BIG:
		err = fmt.Errorf("%w: the system's size limit is %s", err, argumentLimit)
	case failure.Step == link.StepExec && failure.Errno == syscall.ENOENT:
		err = fmt.Errorf("its interpreter or loader is missing: %w", err)
	case failure.Errno == syscall.ENOEXEC:
		err = fmt.Errorf("%w (a script needs a #! line)", err)
	}
	return &contract.StartError{Subject: "program", Path: p.request.Program, Err: err}
}
