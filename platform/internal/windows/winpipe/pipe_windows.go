// Package winpipe makes pipes whose near end is overlapped, so that Go's poller
// serves it and a blocked call can be cancelled. Anonymous pipes can't be.
package winpipe

import (
	"crypto/rand"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Direction is what the near end does.
type Direction uint32

// The directions.
const (
	Read  Direction = windows.PIPE_ACCESS_INBOUND
	Write Direction = windows.PIPE_ACCESS_OUTBOUND
	Both  Direction = windows.PIPE_ACCESS_DUPLEX
)

// Capacity is how much a pipe holds.
const Capacity = 64 << 10

// The runtimes of Cygwin and Node ask for the attributes of their stdio, and set them.
var farAccess = map[Direction]uint32{
	Read:  windows.GENERIC_WRITE | windows.FILE_READ_ATTRIBUTES,
	Write: windows.GENERIC_READ | windows.FILE_WRITE_ATTRIBUTES,
	Both:  windows.GENERIC_READ | windows.GENERIC_WRITE,
}

// Pipe is the near end.
type Pipe struct {
	*os.File
	// Handle is the File's, whose Fd method would take it out of the poller.
	Handle windows.Handle
}

// New returns both ends. The far one blocks, as programs expect of their
// stdio. Neither is inheritable.
func New(direction Direction) (near *Pipe, far windows.Handle, err error) {
	name := windows.StringToUTF16Ptr(`\\.\pipe\pinfold-` + rand.Text())
	handle, err := windows.CreateNamedPipe(name,
		uint32(direction)|windows.FILE_FLAG_OVERLAPPED|windows.FILE_FLAG_FIRST_PIPE_INSTANCE,
		windows.PIPE_TYPE_BYTE|windows.PIPE_REJECT_REMOTE_CLIENTS, 1, Capacity, Capacity, 0, nil)
	if err != nil {
		return nil, 0, os.NewSyscallError("CreateNamedPipe", err)
	}
	// Race: a stranger could connect first. The pipe has one instance, so this
	// open would then fail, and nothing would be sent.
	far, err = windows.CreateFile(name, farAccess[direction], 0, nil, windows.OPEN_EXISTING, 0, 0)
	if err != nil {
		windows.Close(handle)
		return nil, 0, os.NewSyscallError("CreateFile", err)
	}
	return &Pipe{os.NewFile(uintptr(handle), "pipe"), handle}, far, nil
}

// OpenDevice opens NUL, CONIN$ or CONOUT$ to read and to write.
func OpenDevice(name string) (windows.Handle, error) {
	handle, err := windows.CreateFile(windows.StringToUTF16Ptr(name), windows.GENERIC_READ|windows.GENERIC_WRITE,
		windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE, nil, windows.OPEN_EXISTING, 0, 0)
	if err != nil {
		return 0, &os.PathError{Op: "open", Path: name, Err: err}
	}
	return handle, nil
}

// Write goes in pieces, since the kernel copies all of a write that has to wait
// into memory that can't be paged.
func (p *Pipe) Write(data []byte) (written int, err error) {
	for piece := range slices.Chunk(data, Capacity/2) {
		n, err := p.File.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// State says how many bytes wait to be read, and whether anyone still has the
// far end. Unlike a read, it sees a hang-up that lies behind unread bytes. It
// must not overlap Close.
func (p *Pipe) State() (unread int, connected bool) {
	const filePipeLocalInformation, connectedState = 24, 3
	var info struct {
		_                 [5]uint32
		ReadDataAvailable uint32
		_                 [2]uint32
		NamedPipeState    uint32
		_                 uint32
	}
	err := windows.NtQueryInformationFile(p.Handle, new(windows.IO_STATUS_BLOCK),
		(*byte)(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)), filePipeLocalInformation)
	if err != nil {
		return 0, false
	}
	return int(info.ReadDataAvailable), info.NamedPipeState == connectedState
}
