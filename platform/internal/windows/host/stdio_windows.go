package host

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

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
	// sharesConsole says that the command runs on the host's console.
	sharesConsole bool
	relays        relays
	remote        *RemoteHost
}

// Output is the host's end of a pipe that the job writes.
type Output struct {
	pipe      *winpipe.Pipe
	finishing sync.Once
	ended     func()
}

// Copy hands all that arrives to sink, until end of file or Finish. A chunk is
// valid only during the call.
func (o *Output) Copy(sink func(chunk []byte)) {
	o.pipe.Copy(sink)
	o.ended()
}

// Finish makes Copy, whether it runs yet or not, deliver what the pipe holds
// and return, whoever still has the other end.
func (o *Output) Finish() { o.finishing.Do(o.pipe.Interrupt) }

// Drained matters only where Waiting can tell.
func (*Output) Drained() bool { return true }

// Input is the host's end of an InputPipe. The caller closes it, which
// interrupts a blocked Write. A Write that has no reader fails.
func (p *Process) Input(int) io.WriteCloser { return p.stdio.input }

// Output is the host's end of an OutputPipe.
func (p *Process) Output(fd int) *Output { return p.stdio.outputs[fd] }

func (s *stdio) open(c *contract.Command, outputEnded func()) error {
	for fd, mode := range c.Descriptors[:3] {
		var err error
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
			s.far[fd], err = openDevice("NUL")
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
		s.far[fd], err = openDevice("NUL")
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
			o.finishing.Do(func() {})
			o.pipe.Resume()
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

func openDevice(name string) (windows.Handle, error) {
	handle, err := windows.CreateFile(windows.StringToUTF16Ptr(name), windows.GENERIC_READ|windows.GENERIC_WRITE,
		windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE, nil, windows.OPEN_EXISTING, 0, 0)
	if err != nil {
		return 0, &os.PathError{Op: "open", Path: name, Err: err}
	}
	return handle, nil
}
