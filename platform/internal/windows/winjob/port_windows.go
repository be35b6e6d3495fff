package winjob

import (
	"os"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// The JOB_OBJECT_MSG values, and one of our own.
const (
	messageProcessLimit = 3
	messageNewProcess   = 6
	messageExitProcess  = 7
	messageAbnormalExit = 8
	messageMemoryLimit  = 10
	messageCaughtUp     = 1 << 16
)

// port is the one completion port, and the one thread, that all jobs share.
var port struct {
	sync.Mutex
	handle windows.Handle
	// Keys are never reused, so late news of a closed job reaches no other.
	lastKey uintptr
	jobs    map[uintptr]*Job
	markers map[uintptr]chan struct{}
}

var getQueuedCompletionStatus = kernel32.NewProc("GetQueuedCompletionStatus")

func subscribe(j *Job) error {
	port.Lock()
	if port.handle == 0 {
		handle, err := windows.CreateIoCompletionPort(windows.InvalidHandle, 0, 0, 1)
		if err != nil {
			port.Unlock()
			return os.NewSyscallError("CreateIoCompletionPort", err)
		}
		port.handle, port.jobs, port.markers = handle, map[uintptr]*Job{}, map[uintptr]chan struct{}{}
		go readPort(handle)
	}
	port.lastKey++
	j.key = port.lastKey
	port.jobs[j.key] = j
	association := [2]uintptr{j.key, uintptr(port.handle)}
	port.Unlock()
	return set(j.Handle, windows.JobObjectAssociateCompletionPortInformation, association)
}

func unsubscribe(j *Job) {
	port.Lock()
	defer port.Unlock()
	delete(port.jobs, j.key)
}

func readPort(handle windows.Handle) {
	// The port counts a thread that has read from it as busy until it reads again.
	runtime.LockOSThread()
	var (
		message uint32
		// The pid comes in place of a pointer, which the collector must not see.
		key, pid uintptr
	)
	for {
		ok, _, _ := getQueuedCompletionStatus.Call(uintptr(handle), uintptr(unsafe.Pointer(&message)),
			uintptr(unsafe.Pointer(&key)), uintptr(unsafe.Pointer(&pid)), windows.INFINITE)
		if ok == 0 {
			return // the host closed our handle; timers carry the jobs from here
		}
		port.Lock()
		job, marker := port.jobs[key], port.markers[key]
		delete(port.markers, key)
		port.Unlock()
		if marker != nil {
			close(marker)
		} else if job != nil {
			job.hear(message, uint32(pid))
		}
	}
}

// catchUp returns when all news that is queued now has been heard, or says
// that this took too long.
func catchUp() bool {
	marker := make(chan struct{})
	port.Lock()
	port.lastKey++
	key, handle := port.lastKey, port.handle
	port.markers[key] = marker
	port.Unlock()
	if windows.PostQueuedCompletionStatus(handle, messageCaughtUp, key, nil) != nil {
		return false
	}
	select {
	case <-marker:
		return true
	case <-time.After(100 * time.Millisecond):
		return false
	}
}
