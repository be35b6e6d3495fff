package host

import (
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// RemoteHost is the process that started this one to run commands for it.
type RemoteHost struct {
	stdio [3]*os.File
	gone  chan struct{}
}

// WatchHost takes the parent process, whose id is pid, as the host. Its
// descriptors 0, 1 and 2 are stdio here; a nil one can't be inherited. With a
// pid of zero only those are known, and Gone never closes.
func WatchHost(pid int, stdio [3]*os.File) (*RemoteHost, error) {
	if pid == 0 {
		return &RemoteHost{stdio: stdio}, nil
	}
	var self windows.PROCESS_BASIC_INFORMATION
	err := windows.NtQueryInformationProcess(windows.CurrentProcess(), windows.ProcessBasicInformation,
		unsafe.Pointer(&self), uint32(unsafe.Sizeof(self)), nil)
	if err != nil || int(self.InheritedFromUniqueProcessId) != pid {
		return nil, fmt.Errorf("process %d is not this process's parent", pid)
	}
	parent, err := windows.OpenProcess(windows.SYNCHRONIZE|windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return nil, fmt.Errorf("cannot watch process %d: %w", pid, err)
	}
	// Race: the parent may have died, and its number gone to a stranger. That
	// one would be younger than this process.
	if creationTime(parent) > creationTime(windows.CurrentProcess()) {
		windows.Close(parent)
		return nil, fmt.Errorf("process %d has ended", pid)
	}
	host := &RemoteHost{stdio: stdio, gone: make(chan struct{})}
	go func() {
		_, _ = windows.WaitForSingleObject(parent, windows.INFINITE)
		windows.Close(parent)
		close(host.gone)
	}()
	return host, nil
}

// Gone is closed when the host has died.
func (h *RemoteHost) Gone() <-chan struct{} { return h.gone }

func creationTime(process windows.Handle) int64 {
	var created, unused windows.Filetime
	_ = windows.GetProcessTimes(process, &created, &unused, &unused, &unused) // the handle has the right
	return created.Nanoseconds()
}
