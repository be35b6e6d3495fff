package winjob

import (
	"path/filepath"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
)

// Describe names a process that PIDs gave, without its ".exe", as on Unix.
func (j *Job) Describe(pid uint32) contract.Leftover {
	j.mu.Lock()
	defer j.mu.Unlock()
	leftover := contract.Leftover{PID: int(pid)}
	if process := j.members[pid]; process != 0 {
		leftover.Name, leftover.Command = name(process), commandLine(pid)
	}
	return leftover
}

// Members may be called from any goroutine, also after Close.
func (j *Job) Members() (members []contract.Member) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, pid := range j.living() {
		member := contract.Member{PID: int(pid)}
		if process := j.members[pid]; process != 0 {
			member.Command, member.CPU, member.MemoryBytes = commandLine(pid), cpuTime(process), workingSet(process)
			if member.Command == "" {
				member.Command = name(process)
			}
		}
		members = append(members, member)
	}
	return members
}

func name(process windows.Handle) string {
	var path [1024]uint16
	size := uint32(len(path))
	if windows.QueryFullProcessImageName(process, 0, &path[0], &size) != nil {
		return ""
	}
	file := filepath.Base(windows.UTF16ToString(path[:size]))
	return strings.TrimSuffix(file, filepath.Ext(file))
}

func cpuTime(process windows.Handle) (total time.Duration) {
	var unused windows.Filetime
	var spent [2]windows.Filetime
	_ = windows.GetProcessTimes(process, &unused, &unused, &spent[0], &spent[1]) // what can't be read stays zero
	for _, part := range spent {
		total += time.Duration(int64(part.HighDateTime)<<32|int64(part.LowDateTime)) * tick
	}
	return total
}

var getProcessMemoryInfo = kernel32.NewProc("K32GetProcessMemoryInfo")

func workingSet(process windows.Handle) int64 {
	// PROCESS_MEMORY_COUNTERS
	var counters struct {
		_             [2]uint32
		_, workingSet uintptr
		_             [6]uintptr
	}
	_, _, _ = getProcessMemoryInfo.Call(uintptr(process), uintptr(unsafe.Pointer(&counters)), unsafe.Sizeof(counters))
	return int64(counters.workingSet)
}
