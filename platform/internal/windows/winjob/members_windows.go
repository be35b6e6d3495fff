package winjob

import (
	"errors"
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A process leaves its job's list before it has let go of its files, and its
// handle is signalled only after that. So the job opens each process as soon
// as it hears of it, and is empty when those handles are signalled too.

func (j *Job) hear(message, pid uint32) {
	j.mu.Lock()
	j.hearOfLimits(message)
	switch {
	case j.members == nil:
	case message == messageNewProcess:
		j.adopt(pid)
	case message == messageExitProcess, message == messageAbnormalExit:
		j.exiting = slices.DeleteFunc(append(j.exiting, pid), j.forgetIfFinished)
	}
	j.mu.Unlock()
	select {
	case j.Changed <- struct{}{}:
	default:
	}
}

func (j *Job) adopt(pid uint32) {
	if _, known := j.members[pid]; known {
		return // our handle reserves the number, so this is the same process
	}
	// Wine's IsProcessInJob needs the full right, which a guarded process refuses.
	process, err := windows.OpenProcess(windows.SYNCHRONIZE|windows.PROCESS_QUERY_INFORMATION, false, pid)
	if errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		process, err = windows.OpenProcess(windows.SYNCHRONIZE|windows.PROCESS_QUERY_LIMITED_INFORMATION, false, pid)
	}
	if err != nil {
		return // gone, or closed to us, and then the job's list still covers it
	}
	// Race: the number may have passed to a stranger before it was opened.
	// The handle can't change its meaning, so asking through it settles that.
	if !isInJob(process, j.Handle) {
		windows.Close(process)
		return
	}
	j.members[pid] = process
}

func (j *Job) forgetIfFinished(pid uint32) bool {
	process, known := j.members[pid]
	if known && !Finished(process, 0) {
		return false
	}
	if known {
		windows.Close(process)
		delete(j.members, pid)
	}
	return true
}

// Finished waits up to the given time for a process's handle to be signalled.
func Finished(process windows.Handle, milliseconds uint32) bool {
	event, _ := windows.WaitForSingleObject(process, milliseconds)
	return event == windows.WAIT_OBJECT_0
}

// Empty is the proof that nothing of the job is left. Once the command has
// been created it stays true, since only a member can add a member.
func (j *Job) Empty() bool {
	if !j.listsOnlyTheFinished() || !catchUp() {
		return false
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for pid := range j.members {
		j.forgetIfFinished(pid)
	}
	return len(j.members) == 0
}

// listsOnlyTheFinished doesn't ask for ActiveProcesses, which is documented to
// count a finished process for as long as anyone has a handle to it.
func (j *Job) listsOnlyTheFinished() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	listed, ok := j.list()
	if len(listed) == 0 {
		return ok
	}
	for _, pid := range listed {
		if j.adopt(pid); j.members[pid] == 0 || !Finished(j.members[pid], 0) {
			return false
		}
	}
	// Race: one of them may have left a child since the listing. Now they can't,
	// and our handles keep their numbers from being used again.
	again, ok := j.list()
	return ok && !slices.ContainsFunc(again, func(pid uint32) bool { return !slices.Contains(listed, pid) })
}

// PIDs lists the processes that have not finished, in order of their numbers.
// They were all alive at one moment.
func (j *Job) PIDs() []uint32 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.living()
}

// living also opens any process whose arrival was not announced. The caller holds the lock.
func (j *Job) living() []uint32 {
	if j.members == nil {
		return nil
	}
	listed, _ := j.list()
	for _, pid := range listed {
		j.adopt(pid)
	}
	pids := slices.DeleteFunc(listed, func(pid uint32) bool { return j.members[pid] != 0 })
	for pid := range j.members {
		if !j.forgetIfFinished(pid) {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	return pids
}

// list reads JOBOBJECT_BASIC_PROCESS_ID_LIST: two 32-bit counts, then the ids.
func (j *Job) list() ([]uint32, bool) {
	const word = unsafe.Sizeof(uintptr(0))
	const header = 8 / word
	for room := uintptr(64); ; room *= 8 {
		buffer := make([]uintptr, header+room)
		ok, _, err := queryInformationJobObject.Call(uintptr(j.Handle), windows.JobObjectBasicProcessIdList,
			uintptr(unsafe.Pointer(&buffer[0])), (header+room)*word, 0)
		counts := (*[2]uint32)(unsafe.Pointer(&buffer[0]))
		if (ok == 0 && errors.Is(err, windows.ERROR_MORE_DATA)) || uintptr(counts[1]) == room {
			continue
		}
		pids := make([]uint32, counts[1])
		for i := range pids {
			pids[i] = uint32(buffer[int(header)+i])
		}
		return pids, ok != 0
	}
}
