package winpipe

import (
	"crypto/rand"
	"errors"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// instances allows for Cygwin, which opens a path a few times to look at it
// before it opens it for good. Each look uses up one, which is then replaced.
const instances = 8

// Exchange is a pipe that a command opens by name, since Windows passes on no
// descriptor above 2. The first client that writes a byte gets the message, and
// what it writes afterwards is the answer. Only this user can open it.
type Exchange struct {
	// Name is its path.
	Name string

	security *windows.SecurityAttributes
	message  []byte
	sink     func(chunk []byte)
	// taken is an event that ends the wait for further clients.
	taken   windows.Handle
	claimed atomic.Bool
	serving sync.WaitGroup

	mu     sync.Mutex
	open   map[*Pipe]bool
	closed bool
}

// NewExchange hands the answer to sink, piece by piece, until Close returns.
func NewExchange(sink func(chunk []byte)) (_ *Exchange, err error) {
	e := &Exchange{Name: `\\.\pipe\pinfold-` + rand.Text(), sink: sink, open: map[*Pipe]bool{}}
	e.taken, err = windows.CreateEvent(nil, 1, 0, nil)
	return e, os.NewSyscallError("CreateEvent", err)
}

// Offer makes the pipe. After an error it must still be closed.
func (e *Exchange) Offer(message []byte) error {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return err
	}
	// By default everyone may read a pipe.
	private, err := windows.SecurityDescriptorFromString("D:P(A;;GA;;;" + user.User.Sid.String() + ")")
	if err != nil {
		return err
	}
	e.security, e.message = &windows.SecurityAttributes{SecurityDescriptor: private}, message
	e.security.Length = uint32(unsafe.Sizeof(*e.security))
	err = e.listen(windows.FILE_FLAG_FIRST_PIPE_INSTANCE)
	for i := 1; i < instances && err == nil; i++ {
		err = e.listen(0)
	}
	return err
}

func (e *Exchange) listen(flags uint32) error {
	handle, err := windows.CreateNamedPipe(windows.StringToUTF16Ptr(e.Name), uint32(Both)|windows.FILE_FLAG_OVERLAPPED|flags,
		windows.PIPE_TYPE_BYTE|windows.PIPE_REJECT_REMOTE_CLIENTS, windows.PIPE_UNLIMITED_INSTANCES, Capacity, Capacity, 0, e.security)
	if err == nil {
		e.serving.Go(func() { e.serve(handle) })
	}
	return os.NewSyscallError("CreateNamedPipe", err)
}

func (e *Exchange) serve(handle windows.Handle) {
	if !e.awaitClient(handle) {
		windows.Close(handle)
		return
	}
	pipe := &Pipe{os.NewFile(uintptr(handle), "pipe"), handle}
	defer pipe.Close()
	if !e.track(pipe, true) {
		return
	}
	defer e.track(pipe, false)
	if !e.claimed.Load() {
		_ = e.listen(0) // the others may be enough
	}
	if n, _ := pipe.Read(make([]byte, 1)); n == 0 || e.claimed.Swap(true) {
		return
	}
	_ = windows.SetEvent(e.taken) // the handle stays open until we return
	if _, err := pipe.Write(e.message); err == nil {
		e.message = nil
		pipe.Copy(e.sink)
	}
}

// awaitClient also says yes for one that has come and gone.
func (e *Exchange) awaitClient(handle windows.Handle) bool {
	connected, err := windows.CreateEvent(nil, 1, 0, nil)
	if err != nil {
		return false
	}
	defer windows.Close(connected)
	// The kernel writes to it after the call has returned, so it must not be on a stack that moves.
	overlapped := &windows.Overlapped{HEvent: connected}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(overlapped)
	if err = windows.ConnectNamedPipe(handle, overlapped); errors.Is(err, windows.ERROR_IO_PENDING) {
		if which, _ := windows.WaitForMultipleObjects([]windows.Handle{connected, e.taken}, false, windows.INFINITE); which != windows.WAIT_OBJECT_0 {
			_ = windows.CancelIoEx(handle, overlapped) // fails if a client has just come
		}
		err = windows.GetOverlappedResult(handle, overlapped, new(uint32), true)
	}
	return err == nil || errors.Is(err, windows.ERROR_PIPE_CONNECTED) || errors.Is(err, windows.ERROR_NO_DATA)
}

// track keeps the pipes that Close must interrupt, and says whether it has yet to.
func (e *Exchange) track(pipe *Pipe, open bool) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.open[pipe] = open
	return !e.closed
}

// Close delivers what has been written by now, whoever still has the pipe.
func (e *Exchange) Close() {
	e.mu.Lock()
	e.closed = true
	for pipe, open := range e.open {
		if open {
			pipe.Interrupt()
			_ = pipe.SetWriteDeadline(time.Unix(1, 0))
		}
	}
	e.mu.Unlock()
	_ = windows.SetEvent(e.taken)
	e.serving.Wait()
	windows.Close(e.taken)
}
