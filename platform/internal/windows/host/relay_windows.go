package host

import (
	"os"
	"slices"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/pinfold-dev/pinfold/platform/internal/windows/winpipe"
)

// relays stand between the host's console and a command that runs on another.
// os.File converts between the pipes' UTF-8 and the console's UTF-16.
type relays struct {
	stopInput func()
	// written has a channel for each output, closed at its end.
	written []chan struct{}
}

// start returns the command's end of a pipe that stands in for the console.
func (r *relays) start(fd int, console windows.Handle) (far windows.Handle, err error) {
	direction := winpipe.Read
	if fd == 0 {
		// Opened anew, so that cancelling our read leaves the host's own alone.
		direction = winpipe.Write
		console, err = winpipe.OpenDevice("CONIN$")
	} else {
		console, err = duplicate(console)
	}
	if err != nil {
		return 0, err
	}
	file := os.NewFile(uintptr(console), "console")
	pipe, far, err := winpipe.New(direction)
	if err != nil {
		file.Close()
		return 0, err
	}
	if fd == 0 {
		r.stopInput = relayInput(file, console, pipe)
		return far, nil
	}
	written := make(chan struct{})
	r.written = append(r.written, written)
	go func() {
		defer close(written)
		defer file.Close()
		defer pipe.Close()
		pipe.Copy(func(chunk []byte) { _, _ = file.Write(chunk) })
	}()
	return far, nil
}

// finish doesn't wait long: a console blocks while its user selects text, and
// spared processes go on writing.
func (r *relays) finish() {
	if r.stopInput != nil {
		r.stopInput()
	}
	for _, written := range r.written {
		select {
		case <-written:
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// relayInput reads only once something has been typed, since the console may
// let even a cancelled read take the next line.
func relayInput(file *os.File, console windows.Handle, pipe *winpipe.Pipe) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		defer pipe.Close()
		buffer := make([]byte, winpipe.Capacity)
		for {
			select {
			case <-stopped:
				return
			case <-time.After(30 * time.Millisecond):
			}
			for keyWaits(file) {
				n, err := file.Read(buffer)
				if _, unwanted := pipe.Write(buffer[:n]); err != nil || unwanted != nil {
					return
				}
			}
		}
	}()
	return sync.OnceFunc(func() {
		close(stopped)
		pipe.Close()
		_ = windows.CancelIoEx(console, nil) // only the next line closes the handle
		go file.Close()                      // waits for a read that the cancel missed
	})
}

var peekConsoleInput = windows.NewLazySystemDLL("kernel32.dll").NewProc("PeekConsoleInputW")

// keyRecord is INPUT_RECORD, as it is laid out for a key.
type keyRecord struct {
	kind      uint16
	down      int32
	_         [3]uint16
	character uint16
	_         uint32
}

func keyWaits(console *os.File) (waits bool) {
	raw, err := console.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(handle uintptr) {
		var count uint32
		if windows.GetNumberOfConsoleInputEvents(windows.Handle(handle), &count) != nil || count == 0 {
			return
		}
		records := make([]keyRecord, min(count, 1024))
		_, _, _ = peekConsoleInput.Call(handle, uintptr(unsafe.Pointer(&records[0])), uintptr(len(records)), uintptr(unsafe.Pointer(&count)))
		waits = slices.ContainsFunc(records, func(r keyRecord) bool {
			return r.kind == windows.KEY_EVENT && r.down != 0 && r.character != 0
		})
	})
	return waits
}
