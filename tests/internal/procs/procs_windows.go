package procs

import (
	"sync"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"
)

func list() []int {
	ids := make([]uint32, 1<<14)
	var size uint32
	if err := windows.EnumProcesses(ids, &size); err != nil {
		panic(err)
	}
	pids := make([]int, size/4)
	for i := range pids {
		pids[i] = int(ids[i])
	}
	return pids
}

// The parts of a 64-bit process's parameter block that describe needs. The
// types in x/sys hold Go pointers, which must not be given another process's
// addresses.
const (
	parametersOffset      = unsafe.Offsetof(windows.PEB{}.ProcessParameters)
	commandLineOffset     = unsafe.Offsetof(windows.RTL_USER_PROCESS_PARAMETERS{}.CommandLine)
	bufferOffset          = unsafe.Offsetof(windows.NTUnicodeString{}.Buffer)
	environmentOffset     = unsafe.Offsetof(windows.RTL_USER_PROCESS_PARAMETERS{}.Environment)
	environmentSizeOffset = unsafe.Offsetof(windows.RTL_USER_PROCESS_PARAMETERS{}.EnvironmentSize)
)

// described spares a process a second reading. Wine stops a process to read its
// memory, which is slow, and fatal to one in the midst of a write above 64 KiB.
var described sync.Map

type identity struct {
	pid     int
	created windows.Filetime
}

func describe(pid int) (arguments, environment []byte) {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_INFORMATION|windows.PROCESS_VM_READ, false, uint32(pid))
	if err != nil {
		return nil, nil
	}
	defer windows.Close(process)

	id, unused := identity{pid: pid}, new(windows.Filetime)
	if windows.GetProcessTimes(process, &id.created, unused, unused, unused) != nil {
		return nil, nil
	}
	if known, ok := described.Load(id); ok {
		return known.([2][]byte)[0], known.([2][]byte)[1]
	}
	arguments, environment = read(process)
	// A process that is still starting has neither yet.
	if len(arguments) > 0 && len(environment) > 0 {
		described.Store(id, [2][]byte{arguments, environment})
	}
	return arguments, environment
}

func read(process windows.Handle) (arguments, environment []byte) {
	var basic struct {
		_, peb uintptr
		_      [4]uintptr
	}
	if windows.NtQueryInformationProcess(process, windows.ProcessBasicInformation, unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil) != nil {
		return nil, nil
	}
	word := func(address uintptr) (value uintptr) {
		_ = windows.ReadProcessMemory(process, address, (*byte)(unsafe.Pointer(&value)), unsafe.Sizeof(value), nil)
		return value
	}
	text := func(address, size uintptr) []byte {
		units := make([]uint16, min(size, 1<<20)/2)
		// A process that is starting moves its environment, and a failed read must not be remembered.
		if len(units) == 0 || windows.ReadProcessMemory(process, address, (*byte)(unsafe.Pointer(&units[0])), uintptr(len(units))*2, nil) != nil {
			return nil
		}
		return []byte(string(utf16.Decode(units)))
	}
	parameters := word(basic.peb + parametersOffset)
	commandLine := parameters + commandLineOffset
	return text(word(commandLine+bufferOffset), word(commandLine)&0xffff),
		text(word(parameters+environmentOffset), word(parameters+environmentSizeOffset))
}
