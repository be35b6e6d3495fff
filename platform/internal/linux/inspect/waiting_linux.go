package inspect

import (
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/linux/procfs"
)

// Input is a job's stdin pipe or terminal, as stat describes it.
type Input struct {
	Dev, Ino uint64
	// Terminal is the terminal's device number, or zero for a pipe.
	Terminal uint64
}

// showsCalls is false on gVisor, where a walk would also read the whole process table.
var showsCalls = sync.OnceValue(func() bool { return unix.Access("/proc/self/syscall", unix.F_OK) == nil })

// Waiting says whether a process below the keeper is blocked on in, which the
// caller has found empty. busy says that some thread in the foreground runs.
//
// A process that waits for that input alone is waiting, whatever else goes on.
// An event loop has it registered at all times, so it is waiting only if none of
// its threads runs, and no process below it is at work in the foreground.
func Waiting(keeper int, in Input) (state contract.Waiting, busy bool) {
	if !showsCalls() {
		return contract.WaitUnknown, false
	}
	var job []*process
	byPID := map[int]*process{}
	for found := range procfs.Descendants(keeper) {
		p := &process{Process: found, parent: byPID[found.Parent]}
		job, byPID[p.PID] = append(job, p), p
	}
	state = contract.NotWaiting
	// Children first, so that each process knows whether any below it works.
	for _, p := range slices.Backward(job) {
		mayRead := in.Terminal == 0 || p.Terminal == in.Terminal && p.Group == p.Foreground
		// The foreground may be that of a terminal which the job has made.
		inFront := p.Group == p.Foreground || p.parent != nil && p.Group == p.parent.Group
		if !p.Stopped && (mayRead || inFront) {
			p.look(in, mayRead)
			busy = busy || p.running
			if p.prompts || p.listens && !p.running && !p.childWorks {
				state = contract.WaitingForInput
			} else if p.hidden && state == contract.NotWaiting {
				state = contract.WaitUnknown
			}
			p.childWorks = p.childWorks || inFront && (p.running || !p.serves)
		}
		if p.childWorks && p.parent != nil {
			p.parent.childWorks = true
		}
	}
	return state, busy
}

type process struct {
	procfs.Process
	parent *process
	// These say that some thread runs, can't be seen, waits for the job's input
	// alone, or waits for it among other things.
	running, hidden, prompts, listens bool
	// serves says that a thread waits for its own stdin or a pipe, as an idle helper does.
	serves     bool
	childWorks bool
}

func (p *process) look(in Input, mayRead bool) {
	for _, thread := range procfs.ThreadsOf(p.PID, p.Threads) {
		dir := procfs.Dir(p.PID) + "/task/" + strconv.Itoa(thread)
		isInput := func(fd int) bool { return mayRead && in.is(statDescriptor(dir, fd)) }
		a := readActivity(dir)
		alone, wantsInput := len(a.reads) == 1, slices.ContainsFunc(a.reads, isInput)
		p.running = p.running || a.running
		p.hidden = p.hidden || mayRead && a.hidden || slices.ContainsFunc(a.perhaps, isInput)
		p.prompts = p.prompts || wantsInput && alone
		p.listens = p.listens || wantsInput
		p.serves = p.serves || slices.Contains(a.reads, 0) ||
			alone && statDescriptor(dir, a.reads[0]).Mode&unix.S_IFMT == unix.S_IFIFO
	}
}

// statDescriptor gives zeros on failure. It asks no file server, which could hang.
func statDescriptor(dir string, fd int) (stat unix.Statx_t) {
	_ = unix.Statx(unix.AT_FDCWD, dir+"/fd/"+strconv.Itoa(fd), unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE|unix.STATX_INO, &stat)
	return stat
}

// is says whether a file, of a process that the terminal controls if there is one, is the input.
func (in Input) is(file unix.Statx_t) bool {
	const devTTY = 5 // the major number of /dev/tty, whose minor is 0
	if in.Terminal != 0 && file.Mode&unix.S_IFMT == unix.S_IFCHR && file.Rdev_major == devTTY && file.Rdev_minor == 0 {
		return true
	}
	return file.Ino == in.Ino && unix.Mkdev(file.Dev_major, file.Dev_minor) == in.Dev
}
