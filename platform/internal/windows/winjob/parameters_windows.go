package winjob

import (
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
)

type parameters = windows.RTL_USER_PROCESS_PARAMETERS

// withParameters calls read with where a process keeps its parameters, unless its memory is closed to us.
func withParameters(pid uint32, read func(process windows.Handle, address uintptr)) {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_INFORMATION|windows.PROCESS_VM_READ, false, pid)
	if err != nil {
		return
	}
	defer windows.Close(process)
	// PROCESS_BASIC_INFORMATION, without x/sys's pointer into another process.
	var basic struct {
		_, peb uintptr
		_      [4]uintptr
	}
	if windows.NtQueryInformationProcess(process, windows.ProcessBasicInformation, unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil) == nil {
		read(process, peek[uintptr](process, basic.peb+unsafe.Offsetof(windows.PEB{}.ProcessParameters)))
	}
}

// peek gives zero for what can't be read. T holds no pointer.
func peek[T any](process windows.Handle, address uintptr) (value T) {
	if windows.ReadProcessMemory(process, address, (*byte)(unsafe.Pointer(&value)), unsafe.Sizeof(value), nil) != nil {
		return *new(T)
	}
	return value
}

// commandLine is empty if it can't be read. The caller has a handle, which keeps the number from strangers.
func commandLine(pid uint32) (line string) {
	withParameters(pid, func(process windows.Handle, address uintptr) {
		// UNICODE_STRING
		text := peek[struct {
			bytes, _ uint16
			address  uintptr
		}](process, address+unsafe.Offsetof(parameters{}.CommandLine))
		units := make([]uint16, text.bytes/2+1)
		if windows.ReadProcessMemory(process, text.address, (*byte)(unsafe.Pointer(&units[0])), uintptr(text.bytes), nil) == nil {
			line = contract.CommandLine([]byte(windows.UTF16ToString(units)))
		}
	})
	return line
}

// IgnoresCtrlC reads the flag that `start /b` and CREATE_NEW_PROCESS_GROUP set,
// for which there is no call. In doubt it says no.
func IgnoresCtrlC(pid uint32) (ignores bool) {
	withParameters(pid, func(process windows.Handle, address uintptr) {
		// A 32-bit process has a second copy of the flag, which it may have changed.
		var is32Bit bool
		ignores = windows.IsWow64Process(process, &is32Bit) == nil && !is32Bit &&
			peek[uint32](process, address+unsafe.Offsetof(parameters{}.ConsoleFlags))&1 != 0
	})
	return ignores
}
