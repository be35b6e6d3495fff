// Package winjob holds processes in a Windows Job Object, and proves it empty.
package winjob

import (
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
)

// Job is an unnamed Job Object that no process can break away from. Only the
// host has a lasting handle to it, so the host's death ends its processes.
type Job struct {
	// Handle is valid until Close.
	Handle windows.Handle
	// Changed gets a value when a process has come or gone. Windows may drop
	// such news, so a reader also needs a timer.
	Changed chan struct{}

	key    uintptr
	limits contract.Limits

	mu sync.Mutex
	// members has a handle to each process known not to have finished. It is
	// nil after Close.
	members map[uint32]windows.Handle
	// exiting lists the members that have left the job, but may still hold files.
	exiting []uint32
	// announced counts the processes that have come and not gone, by the news.
	announced int64
	// refused is a limit for which Windows has refused a member something.
	refused contract.Outcome
}

// New makes an empty job.
func New(limits contract.Limits) (*Job, error) {
	handle, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, os.NewSyscallError("CreateJobObject", err)
	}
	j := &Job{Handle: handle, limits: limits, Changed: make(chan struct{}, 1), members: map[uint32]windows.Handle{}}
	if err = j.hold(); err == nil {
		err = subscribe(j)
	}
	if err != nil {
		j.Close()
		return nil, err
	}
	return j, nil
}

// Confinement is what the calling process's own job imposes on it.
type Confinement struct {
	inJob                    bool
	basic                    windows.JOBOBJECT_BASIC_LIMIT_INFORMATION
	processMemory, jobMemory uintptr
	userInterface            uint32
	cpuRate                  [2]uint32
}

// OwnConfinement can be compared with an earlier one.
func OwnConfinement() Confinement {
	// A null handle means the caller's job. Outside any, the queries give zeros.
	if !isInJob(windows.CurrentProcess(), 0) {
		return Confinement{}
	}
	limits, _ := query[extendedLimits](0, windows.JobObjectExtendedLimitInformation)
	userInterface, _ := query[uint32](0, windows.JobObjectBasicUIRestrictions)
	cpuRate, _ := query[[2]uint32](0, windows.JobObjectCpuRateControlInformation)
	return Confinement{
		true, limits.BasicLimitInformation, limits.ProcessMemoryLimit, limits.JobMemoryLimit,
		userInterface, cpuRate,
	}
}

type extendedLimits = windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION

// accounting is JOBOBJECT_BASIC_ACCOUNTING_INFORMATION.
type accounting struct {
	TotalUserTime, TotalKernelTime                     int64
	ThisPeriodTotalUserTime, ThisPeriodTotalKernelTime int64
	TotalPageFaultCount, TotalProcesses                uint32
	ActiveProcesses, TotalTerminatedProcesses          uint32
}

// x/sys takes these calls' buffers as uintptr, which a moving stack would
// leave dangling. Proc.Call keeps them in place.
var (
	kernel32                  = windows.NewLazySystemDLL("kernel32.dll")
	queryInformationJobObject = kernel32.NewProc("QueryInformationJobObject")
	setInformationJobObject   = kernel32.NewProc("SetInformationJobObject")
	isProcessInJob            = kernel32.NewProc("IsProcessInJob")
)

func query[T any](job windows.Handle, class uintptr) (info T, err error) {
	ok, _, err := queryInformationJobObject.Call(uintptr(job), class, uintptr(unsafe.Pointer(&info)), unsafe.Sizeof(info), 0)
	if ok == 0 {
		return info, os.NewSyscallError("QueryInformationJobObject", err)
	}
	return info, nil
}

func set[T any](job windows.Handle, class uintptr, info T) error {
	ok, _, err := setInformationJobObject.Call(uintptr(job), class, uintptr(unsafe.Pointer(&info)), unsafe.Sizeof(info))
	if ok == 0 {
		return os.NewSyscallError("SetInformationJobObject", err)
	}
	return nil
}

func isInJob(process, job windows.Handle) bool {
	var inside int32
	ok, _, _ := isProcessInJob.Call(uintptr(process), uintptr(job), uintptr(unsafe.Pointer(&inside)))
	return ok != 0 && inside != 0
}
