package lineage

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

const (
	// maxListings bounds a scan on a machine where processes come and go.
	maxListings = 8
	// unwrapped is a number of forks within which no pid can come round again.
	// Pids are given out in turn from 100 to 99,998, passing over those in use.
	unwrapped = 10_000
)

// Family is the processes of one job. A process is a member if its parent was
// the keeper or a member, if it is in a session that a member made, or if it
// has the mark of the command's sandbox.
type Family struct {
	kernel Kernel
	keeper uint64
	// floor is an ID that no member is below.
	floor uint64
	// command is the command's ID, or zero until that is known.
	command uint64
	// known has the members' IDs, and founders the numbers that a session of
	// theirs could have.
	known    map[uint64]bool
	founders map[int]bool
	// session is the command's. It is proved ours for every ID up to sessionUntil.
	session      int
	sessionUntil uint64
	// held says that the command is our unreaped child.
	held bool
	tell func(Note)
}

// Hold returns the family of command, a session leader and a child of the
// keeper with that ID. The keeper must not reap it while it uses the family:
// that is what keeps its session and group numbers from strangers. Each member
// is passed to tell when it is first seen.
func Hold(kernel Kernel, keeper uint64, command int, tell func(Note)) *Family {
	f := Inherit(kernel, keeper, nil)
	f.session, f.sessionUntil, f.held, f.tell = command, math.MaxUint64, true, tell
	// One that is in the middle of its exit can't be read. A scan finds its zombie.
	if identity, ok := kernel.Identity(command); ok {
		f.admit(Process{PID: command, Identity: identity})
	}
	return f
}

// Inherit returns the family that a dead keeper with that ID has left, from
// the notes that it had made.
func Inherit(kernel Kernel, keeper uint64, notes []Note) *Family {
	f := &Family{kernel: kernel, keeper: keeper, floor: keeper + 1, known: map[uint64]bool{}, founders: map[int]bool{}}
	for _, note := range notes {
		f.known[note.ID], f.founders[note.PID] = true, true
		if note.Command {
			// Nothing holds the number now, but a stranger's session can have
			// it only after the pids have wrapped.
			f.floor, f.command, f.session, f.sessionUntil = note.ID, note.ID, note.PID, note.ID+unwrapped
		}
	}
	return f
}

// Scan returns the living members, oldest first, and so each after its parent.
// Unless settled is true, a member may have forked and exited unseen.
func (f *Family) Scan() (members []Process, settled bool) {
	young, settled := f.readYoung()
	// A member can prove a session in which older processes are.
	for grew := true; grew; {
		grew = false
		anchors := map[int]Process{}
		for _, p := range young {
			if f.known[p.ID] && f.founders[p.Session] {
				anchors[p.Session] = p
			}
		}
		for _, p := range young {
			if !f.known[p.ID] && f.belongs(p, anchors) {
				f.admit(p)
				grew = true
			}
		}
	}
	members = slices.DeleteFunc(young, func(p Process) bool { return !f.known[p.ID] })
	if settled {
		f.forgetAllBut(members)
	}
	return slices.DeleteFunc(members, func(p Process) bool { return p.Zombie }), settled
}

// readYoung reads the processes that are young enough to be members. One that
// ends between the listing and the read may have left a child that the listing
// lacks, so it lists again until none does.
func (f *Family) readYoung() (young []Process, settled bool) {
	// A pid is here once it has been tried, and true once it has been read.
	read := map[int]bool{}
	for listing := 0; listing < maxListings && !settled; listing++ {
		var pids []int
		pids, settled = f.kernel.PIDs()
		for _, pid := range pids {
			done, tried := read[pid]
			if done {
				continue
			}
			identity, ok := f.kernel.Identity(pid)
			if ok && identity.ID < f.floor {
				read[pid] = true
				continue
			}
			var p Process
			if ok {
				if p, ok = complete(f.kernel, pid, identity); ok {
					young = append(young, p)
				}
			}
			read[pid] = ok
			// One that stays unreadable is hidden from us, and must not keep
			// the scan from settling.
			if ending := !ok || p.Session == 0; ending && !tried {
				settled = false
			}
		}
	}
	slices.SortFunc(young, func(a, b Process) int { return cmp.Compare(a.ID, b.ID) })
	return young, settled
}

func (f *Family) belongs(p Process, anchors map[int]Process) bool {
	if !p.Traced && (p.ParentID == f.keeper || f.known[p.ParentID]) {
		return true
	}
	if p.Session == 0 {
		return false
	}
	if p.Session == f.session && p.ID <= f.sessionUntil {
		return true
	}
	// Race: the session may have ended, and its number be a stranger's. But no
	// process can return to a session, so an anchor that is in it both before
	// and after p is seen there has held it all the while.
	anchor, ok := anchors[p.Session]
	return ok && f.staysInSession(p) && f.staysInSession(anchor) || f.marked(p)
}

func (f *Family) staysInSession(p Process) bool {
	now, ok := complete(f.kernel, p.PID, p.Identity)
	return ok && now.Session == p.Session
}

func (f *Family) admit(p Process) {
	f.known[p.ID], f.founders[p.PID] = true, true
	if !f.held {
		return
	}
	command := p.PID == f.session
	if command {
		f.floor, f.command = p.ID, p.ID
	}
	f.tell(Note{PID: p.PID, ID: p.ID, Command: command})
}

// forgetAllBut keeps a long job's memory in step with its size. The dead have
// no child left that a settled scan hasn't seen.
func (f *Family) forgetAllBut(members []Process) {
	present, inUse := map[uint64]bool{}, map[int]bool{}
	for _, m := range members {
		present[m.ID], inUse[m.PID], inUse[m.Session] = true, true, true
	}
	maps.DeleteFunc(f.known, func(id uint64, _ bool) bool { return !present[id] })
	maps.DeleteFunc(f.founders, func(pid int, _ bool) bool { return !inUse[pid] })
}
