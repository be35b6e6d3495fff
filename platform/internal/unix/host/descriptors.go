//go:build linux || darwin

package host

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/internal/forks"
	"github.com/pinfold-dev/pinfold/platform/internal/contract"
)

// openFiles makes the descriptors that travel with the request, in the order that link.Start gives.
func (p *Process) openFiles(cmd *contract.Command) error {
	dir, err := openDirectory(cmd)
	if err != nil {
		return p.directoryError(err)
	}
	p.files, p.owned = append(p.files, dir), append(p.owned, dir)
	forks.Between(func() { err = p.openDescriptors(cmd) })
	if err != nil || cmd.Sandbox == nil {
		return err
	}
	plan, files, err := cmd.Sandbox.Entry(p.files[1:][:len(p.request.Targets)]...)
	p.request.Sandbox, p.request.SandboxFiles = plan, len(files)
	p.files, p.owned = append(p.files, files...), append(p.owned, files...)
	return err
}

func (p *Process) openDescriptors(cmd *contract.Command) (err error) {
	var readEnds []int
	for target, mode := range cmd.Descriptors {
		var fd int
		switch {
		case mode == contract.Closed:
			continue
		case mode == contract.AsStdout, target == 1 && p.terminal != nil:
			fd = p.files[target] // the one before, since the directory comes first
		default:
			if fd, err = p.openDescriptor(cmd, target); err != nil {
				return fmt.Errorf("cannot open the command's descriptor %d: %w", target, err)
			}
			forks.Mark(fd, true)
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

// closeOwned lets go of the command's side of each descriptor.
func (p *Process) closeOwned() {
	if p.owned == nil {
		return
	}
	forks.Between(func() {
		for _, fd := range p.owned {
			forks.Mark(fd, false)
			unix.Close(fd)
		}
	})
	p.files, p.owned = nil, nil
}

// closeMarked closes a descriptor that forks were kept from.
func closeMarked(fd int) {
	forks.Between(func() {
		forks.Mark(fd, false)
		unix.Close(fd)
	})
}

// closeMarkedFile is closeMarked for one that a file holds.
func closeMarkedFile(file *os.File, fd int) (err error) {
	forks.Between(func() {
		forks.Mark(fd, false)
		err = file.Close()
	})
	return err
}

// openDirectory pins the directory now, so that a later chdir or rename can't
// move the command.
func openDirectory(cmd *contract.Command) (int, error) {
	if cmd.OpenDir != nil {
		return duplicate(cmd.OpenDir)
	}
	path, _ := cmd.Sandbox.Outside(cmd.Dir) // the open or the keeper then says what is wrong
	if path == "" {
		path = "."
	}
	return unix.Open(path, directoryFlags|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
}

// openDescriptor returns the command's side of one descriptor.
func (p *Process) openDescriptor(cmd *contract.Command, target int) (int, error) {
	if target == 0 && cmd.Terminal != nil {
		return p.openTerminal(cmd)
	}
	switch cmd.Descriptors[target] {
	case contract.File:
		fd, err := duplicate(cmd.Files[target])
		if err == nil {
			// As in os/exec, this undoes only the O_NONBLOCK that Go set for its own poller.
			cmd.Files[target].Fd()
		}
		return fd, err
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
