package winjob

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

const procThreadAttributeJobList = 0x0002000d

// Request is a process to create. Its handles are the calling process's.
type Request struct {
	// Program is an absolute path, so that Windows searches for nothing.
	Program     string
	CommandLine string
	// Environment is a whole block, with its final NULs.
	Environment []uint16
	Dir         string
	// Stdio is all that the process inherits. A zero stays closed.
	Stdio [3]windows.Handle
	// Job holds the process from before its first instruction. It is zero
	// only for a keeper.
	Job   windows.Handle
	Flags uint32
}

// Child is a created process. Its owner closes the handle.
type Child struct {
	PID    uint32
	Handle windows.Handle
}

// Spawn creates the process inside its job, or not at all. The error is a
// bare syscall.Errno.
func Spawn(r *Request) (Child, error) {
	var texts [3]*uint16
	for i, text := range []string{r.Program, r.CommandLine, r.Dir} {
		var err error
		if texts[i], err = windows.UTF16PtrFromString(text); err != nil {
			return Child{}, windows.ERROR_INVALID_NAME
		}
	}
	attributes, err := windows.NewProcThreadAttributeList(2)
	if err != nil {
		return Child{}, err
	}
	defer attributes.Delete()

	// Inheritable copies, so that the flags of the originals stay as they are.
	var stdio [3]windows.Handle
	var inherited []windows.Handle
	self := windows.CurrentProcess()
	for i, original := range r.Stdio {
		if original == 0 {
			continue
		}
		if err := windows.DuplicateHandle(self, original, self, &stdio[i], 0, true, windows.DUPLICATE_SAME_ACCESS); err != nil {
			return Child{}, err
		}
		defer windows.Close(stdio[i])
		inherited = append(inherited, stdio[i])
	}
	if err := addHandles(attributes, windows.PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited); err != nil {
		return Child{}, err
	}
	if r.Job != 0 {
		if err := addHandles(attributes, procThreadAttributeJobList, []windows.Handle{r.Job}); err != nil {
			return Child{}, err
		}
	}

	startup := windows.StartupInfoEx{ProcThreadAttributeList: attributes.List()}
	startup.Cb = uint32(unsafe.Sizeof(startup))
	startup.Flags = windows.STARTF_USESTDHANDLES
	startup.StdInput, startup.StdOutput, startup.StdErr = stdio[0], stdio[1], stdio[2]
	flags := r.Flags | windows.CREATE_UNICODE_ENVIRONMENT | windows.EXTENDED_STARTUPINFO_PRESENT
	var created windows.ProcessInformation
	err = windows.CreateProcess(texts[0], texts[1], nil, nil, len(inherited) > 0, flags,
		unsafe.SliceData(r.Environment), texts[2], &startup.StartupInfo, &created)
	if err != nil {
		return Child{}, err
	}
	windows.Close(created.Thread)
	return Child{PID: created.ProcessId, Handle: created.Process}, nil
}

func addHandles(attributes *windows.ProcThreadAttributeListContainer, attribute uintptr, handles []windows.Handle) error {
	if len(handles) == 0 {
		return nil
	}
	return attributes.Update(attribute, unsafe.Pointer(&handles[0]), uintptr(len(handles))*unsafe.Sizeof(handles[0]))
}
