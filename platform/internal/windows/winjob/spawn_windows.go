package winjob

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/windows"
)

const procThreadAttributeJobList = 0x0002000d

var updateAttribute = kernel32.NewProc("UpdateProcThreadAttribute")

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
	Job windows.Handle
	// Console, if set, is the pseudoconsole that the process runs on.
	Console windows.Handle
	Flags   uint32
}

// Child is a created process. Its owner closes the handle.
type Child struct {
	PID    uint32
	Handle windows.Handle
}

// Spawn creates the process inside its job, or not at all. The error is a
// bare syscall.Errno.
func Spawn(r *Request) (Child, error) {
	created, err := create(r, r.Job, r.Flags)
	if r.Job != 0 && errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		created, err = createThenAssign(r)
	}
	if err != nil {
		return Child{}, err
	}
	windows.Close(created.Thread)
	return Child{PID: created.ProcessId, Handle: created.Process}, nil
}

// createThenAssign is for a packaged program, such as winget's PowerShell.
// Windows puts it in its package's job, which can't be nested in ours while
// it has other processes. Ours is empty, so it can be nested in that one.
//
// Race: if this process dies in between, the child stays, but never runs.
func createThenAssign(r *Request) (windows.ProcessInformation, error) {
	created, err := create(r, 0, r.Flags|windows.CREATE_SUSPENDED)
	if err != nil {
		return created, err
	}
	if err = windows.AssignProcessToJobObject(r.Job, created.Process); err == nil {
		_, err = windows.ResumeThread(created.Thread)
	}
	if err != nil {
		KillChild(Child{Handle: created.Process})
		Finished(created.Process, 100)
		windows.Close(created.Thread)
		windows.Close(created.Process)
	}
	return created, err
}

func create(r *Request, job windows.Handle, flags uint32) (created windows.ProcessInformation, err error) {
	var texts [3]*uint16
	for i, text := range []string{r.Program, r.CommandLine, r.Dir} {
		var err error
		if texts[i], err = windows.UTF16PtrFromString(text); err != nil {
			return created, windows.ERROR_INVALID_NAME
		}
	}
	attributes, err := windows.NewProcThreadAttributeList(3)
	if err != nil {
		return created, err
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
			return created, err
		}
		defer windows.Close(stdio[i])
		inherited = append(inherited, stdio[i])
	}
	if err := addHandles(attributes, windows.PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited); err != nil {
		return created, err
	}
	if job != 0 {
		if err := addHandles(attributes, procThreadAttributeJobList, []windows.Handle{job}); err != nil {
			return created, err
		}
	}
	if r.Console != 0 {
		// This value is the handle itself, which the collector must not take for a pointer.
		if ok, _, err := updateAttribute.Call(uintptr(unsafe.Pointer(attributes.List())), 0,
			windows.PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE, uintptr(r.Console), unsafe.Sizeof(r.Console), 0, 0); ok == 0 {
			return created, err
		}
	}

	startup := windows.StartupInfoEx{ProcThreadAttributeList: attributes.List()}
	startup.Cb = uint32(unsafe.Sizeof(startup))
	startup.Flags = windows.STARTF_USESTDHANDLES
	startup.StdInput, startup.StdOutput, startup.StdErr = stdio[0], stdio[1], stdio[2]
	flags |= windows.CREATE_UNICODE_ENVIRONMENT | windows.EXTENDED_STARTUPINFO_PRESENT
	err = windows.CreateProcess(texts[0], texts[1], nil, nil, len(inherited) > 0, flags,
		unsafe.SliceData(r.Environment), texts[2], &startup.StartupInfo, &created)
	return created, err
}

func addHandles(attributes *windows.ProcThreadAttributeListContainer, attribute uintptr, handles []windows.Handle) error {
	if len(handles) == 0 {
		return nil
	}
	return attributes.Update(attribute, unsafe.Pointer(&handles[0]), uintptr(len(handles))*unsafe.Sizeof(handles[0]))
}
