package lineage

import (
	"maps"
	"slices"
	"syscall"
)

// proc is a simulated process. ours is the truth that a Family has to work out.
type proc struct {
	Process
	parent               *proc
	group                int
	ours, hidden, reaped bool
	immortal             bool
	// sandbox is nil outside any, and otherwise says which services are allowed.
	sandbox func(service string) bool
	got     []syscall.Signal
}

func (p *proc) living() bool { return !p.Zombie && !p.reaped }

// table is a process table that follows XNU's rules for fork, exec and exit.
type table struct {
	procs           map[int]*proc
	all             []*proc
	launchd, keeper *proc
	lastPID, maxPID int
	lastID          uint64
	lastVersion     int32
	// old is a system before macOS 14.2.
	old bool
	// between runs before each call that a Family makes.
	between func(call string, pid int)
}

func newTable(maxPID int) *table {
	t := &table{procs: map[int]*proc{}, maxPID: maxPID, between: func(string, int) {}}
	t.launchd = t.setsid(t.fork(&proc{}))
	t.keeper = t.fork(t.setsid(t.fork(t.launchd)))
	return t
}

func (t *table) inUse(pid int) bool {
	for _, p := range t.procs {
		if p.PID == pid || p.group == pid || p.Session == pid {
			return true
		}
	}
	return false
}

func (t *table) fork(parent *proc) *proc {
	for t.lastPID = t.lastPID%t.maxPID + 1; t.inUse(t.lastPID); {
		t.lastPID = t.lastPID%t.maxPID + 1
	}
	t.lastID++
	t.lastVersion++
	p := &proc{
		Process: Process{t.lastPID, Identity{t.lastID, parent.ID, t.lastVersion}, Details{Session: parent.Session}},
		parent:  parent, group: parent.group, ours: parent.ours, sandbox: parent.sandbox,
	}
	t.procs[p.PID], t.all = p, append(t.all, p)
	return p
}

// reuse gives pid to a stranger that leads a session, after the pids have wrapped.
func (t *table) reuse(pid int) *proc {
	t.lastPID, t.lastID = pid-1, t.lastID+uint64(t.maxPID/2)
	p := t.setsid(t.fork(t.launchd))
	if p.PID != pid {
		panic("the pid is still in use")
	}
	return p
}

func (t *table) setsid(p *proc) *proc {
	if p.group != p.PID {
		p.Session, p.group = p.PID, p.PID
	}
	return p
}

func (t *table) setpgid(p *proc) *proc {
	p.group = p.PID
	return p
}

func (t *table) exec(p *proc) *proc {
	t.lastVersion++
	p.Version, p.ParentID = t.lastVersion, p.parent.ID
	return p
}

// exit leaves a zombie only for the keeper. Other parents reap at once.
func (t *table) exit(p *proc) {
	for _, child := range t.procs {
		if child.parent == p {
			if child.parent = t.launchd; child.Zombie {
				t.reap(child)
			}
		}
	}
	if p.Zombie = true; p.parent != t.keeper {
		t.reap(p)
	}
}

func (t *table) reap(p *proc) {
	p.reaped = true
	delete(t.procs, p.PID)
}

func (t *table) deliver(p *proc, sig syscall.Signal) {
	if p.got = append(p.got, sig); sig == syscall.SIGKILL && !p.immortal {
		t.exit(p)
	}
}

// once runs event just before the nth such call about pid.
func (t *table) once(call string, pid, nth int, event func()) {
	t.between = func(c string, p int) {
		if c == call && p == pid {
			if nth--; nth == 0 {
				event()
			}
		}
	}
}

func (t *table) PIDs() ([]int, bool) {
	t.between("PIDs", 0)
	return slices.Sorted(maps.Keys(t.procs)), true
}

func (t *table) Identity(pid int) (Identity, bool) {
	t.between("Identity", pid)
	if p := t.procs[pid]; p != nil && !p.hidden {
		return p.Identity, true
	}
	return Identity{}, false
}

func (t *table) Details(pid int) (Details, bool) {
	t.between("Details", pid)
	switch p := t.procs[pid]; {
	case p == nil || p.hidden:
		return Details{}, false
	case p.Zombie:
		return Details{Zombie: true}, true
	default:
		return p.Details, true
	}
}

// MayLookUp allows everything to a process that has ended, which is the worst that it could do.
func (t *table) MayLookUp(pid int, service string) (allowed, known bool) {
	t.between("MayLookUp", pid)
	p := t.procs[pid]
	return p == nil || p.Zombie || p.sandbox == nil || p.sandbox(service), true
}

func (t *table) SignalVersion(pid int, version int32, sig syscall.Signal) error {
	t.between("SignalVersion", pid)
	p := t.procs[pid]
	switch {
	case t.old:
		return syscall.ENOSYS
	case p == nil || p.Zombie || p.Version != version:
		return syscall.ESRCH
	}
	t.deliver(p, sig)
	return nil
}

// SignalChildGroup doesn't check that pid is a child, so that a call which
// relies on that check alone hits a stranger.
func (t *table) SignalChildGroup(pid int, sig syscall.Signal) {
	t.between("SignalChildGroup", pid)
	for _, p := range t.all {
		if p.living() && p.group == pid {
			t.deliver(p, sig)
		}
	}
}

// job is a command that the table's keeper has started.
type job struct {
	*table
	command *proc
	family  *Family
	notes   []Note
}

func startJob(t *table) *job {
	j := &job{table: t, command: t.exec(t.setsid(t.fork(t.keeper)))}
	j.command.ours = true
	j.family = Hold(t, t.keeper.ID, j.command.PID, func(n Note) { j.notes = append(j.notes, n) })
	return j
}

// killKeeper hands the job to the guard.
func (j *job) killKeeper() {
	j.exit(j.keeper)
	j.family = Inherit(j.table, j.keeper.ID, j.notes)
}

func (j *job) members() []int {
	members, _ := j.family.Scan()
	pids := []int{}
	for _, m := range members {
		pids = append(pids, m.PID)
	}
	return pids
}

func (j *job) signal(sig syscall.Signal) {
	members, _ := j.family.Scan()
	j.family.Signal(members, sig)
}

func pidsOf(procs ...*proc) []int {
	pids := []int{}
	for _, p := range procs {
		pids = append(pids, p.PID)
	}
	return pids
}
