package host

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/windows"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/windows/winpipe"
)

// stdio is what stands behind a command's three standard handles.
type stdio struct {
	// far are the command's ends. They are ours until it has been created.
	far     [3]windows.Handle
	input   *winpipe.Pipe
	outputs [3]*Output
	// terminal, if set, stands for input. The keeper then opens the command's ends.
	terminal *terminal
	// sharesConsole says that the command runs on the host's console.
	sharesConsole bool
	relays        relays
	remote        *RemoteHost
}

// Input is the host's end of an InputPipe. The caller closes it, which
// interrupts a blocked Write. A Write that has no reader fails.
func (p *Process) Input(int) io.WriteCloser {
	if p.stdio.terminal != nil {
		return p.stdio.terminal
	}
	return p.stdio.input
}

func (s *stdio) open(c *contract.Command, outputEnded func()) (err error) {
	if c.Terminal != nil {
		output := &Output{ended: outputEnded}
		if s.terminal, output.pipe, err = openTerminal(*c.Terminal); err == nil {
			s.outputs[1] = output
		}
		return err
	}
	for fd, mode := range c.Descriptors[:3] {
		switch mode {
		case contract.InputPipe:
			s.input, s.far[fd], err = winpipe.New(winpipe.Write)
		case contract.OutputPipe:
			output := &Output{ended: outputEnded}
			if output.pipe, s.far[fd], err = winpipe.New(winpipe.Read); err == nil {
				s.outputs[fd] = output
			}
		case contract.AsStdout:
			s.far[fd], err = duplicate(s.far[1])
		case contract.Inherit:
			err = s.inherit(fd, c)
		case contract.File:
			err = s.shareFile(fd, c.Files[fd], c)
		default:
			s.far[fd], err = winpipe.OpenDevice("NUL")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *stdio) inherit(fd int, c *contract.Command) (err error) {
	if s.remote != nil {
		if s.remote.stdio[fd] == nil {
			return fmt.Errorf("%w: %s can't be inherited through a server on Windows", contract.ErrUnsupported, []string{"stdin", "stdout", "stderr"}[fd])
		}
		return s.shareFile(fd, s.remote.stdio[fd], c)
	}
	handle, _ := windows.GetStdHandle([]uint32{windows.STD_INPUT_HANDLE, windows.STD_OUTPUT_HANDLE, windows.STD_ERROR_HANDLE}[fd])
	if kind, _ := windows.GetFileType(handle); kind == windows.FILE_TYPE_UNKNOWN { // a GUI host has none
		s.far[fd], err = winpipe.OpenDevice("NUL")
		return err
	}
	return s.share(fd, handle, c)
}

// shareFile avoids Fd, which would take the file out of Go's poller.
func (s *stdio) shareFile(fd int, file *os.File, c *contract.Command) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(handle uintptr) { err = s.share(fd, windows.Handle(handle), c) })
	return cmp.Or(closed, err)
}

// share gives the command a handle of the host's.
func (s *stdio) share(fd int, handle windows.Handle, c *contract.Command) (err error) {
	kind, _ := windows.GetFileType(handle)
	onConsole := kind == windows.FILE_TYPE_CHAR && windows.GetConsoleMode(handle, new(uint32)) == nil
	if onConsole && slices.Contains(c.Descriptors, contract.OutputPipe) {
		// A console's handles work only on that console, and captured output
		// needs the code page of the job's own.
		s.far[fd], err = s.relays.start(fd, handle)
		return err
	}
	s.sharesConsole = s.sharesConsole || onConsole
	s.far[fd], err = duplicate(handle)
	return err
}

// outputsClosed says that every OutputPipe has lost its last writer.
func (s *stdio) outputsClosed() bool {
	return !slices.ContainsFunc(s.outputs[:], func(o *Output) bool {
		if o == nil {
			return false
		}
		_, connected := o.pipe.State()
		return connected
	})
}

// takeOutputs gives the pipes to the caller, out of reach of a late Finish.
func (s *stdio) takeOutputs() (pipes []*winpipe.Pipe) {
	for _, o := range s.outputs {
		if o != nil {
			o.resume(false)
			pipes = append(pipes, o.pipe)
		}
	}
	return pipes
}

func (s *stdio) closeFar() {
	for fd, handle := range s.far {
		if handle != 0 {
			windows.Close(handle)
			s.far[fd] = 0
		}
	}
}

func duplicate(handle windows.Handle) (copied windows.Handle, err error) {
	self := windows.CurrentProcess()
	err = windows.DuplicateHandle(self, handle, self, &copied, 0, false, windows.DUPLICATE_SAME_ACCESS)
	return copied, os.NewSyscallError("DuplicateHandle", err)
}
