package hostcheck

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
	"github.com/pinfold-dev/pinfold/platform/internal/linux/procfs"
)

// State is what a child inherits from a thread and can't be given with a
// request. A keeper serves only calls from the state that it was started in.
type State struct {
	// identity is the part of credentials that exec never changes.
	identity    string
	credentials string
	// privileges are the rights that the status file doesn't show. A Glance lacks them.
	privileges string
	// placement is what often differs between the threads of one host.
	placement string
	// comparable is false if a change could have gone unseen.
	comparable bool
	filtered   bool
	umask      int
}

// The namespaces that a child joins.
var namespaces = [...]string{
	"ns/mnt", "ns/net", "ns/ipc", "ns/uts", "ns/user", "ns/cgroup", "ns/pid_for_children", "ns/time_for_children",
}

// Look begins to describe the calling thread, which must be locked.
func Look() (g Glance, err error) {
	if err = readCaller(&g.seen, (*threadDir).readGlance); err == nil && g.seen.umask < 0 {
		g.seen.umask, err = umaskOnSpareThread()
	}
	return g, err
}

// Complete reads the rest, on the same thread.
func (g Glance) Complete() (State, error) {
	err := readCaller(&g.seen, (*threadDir).readPrivileges)
	return g.seen, err
}

// SharesLandlock says that a process is within the calling thread's Landlock
// domain. That shows nowhere in /proc, but it forbids this look at one outside.
func SharesLandlock(pid int) bool {
	var target [64]byte
	_, err := unix.Readlink("/proc/"+strconv.Itoa(pid)+"/ns/pid", target[:])
	return err == nil
}

func isOutOfFiles(err error) bool { return errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) }

func readCaller(state *State, read func(*threadDir, *State, int) error) error {
	tid, d := unix.Gettid(), lastCaller.Swap(nil)
	// The read fails if the number was an earlier thread's.
	if d != nil && d.tid == tid && read(d, state, 0) == nil {
		rememberCaller(d)
		return nil
	}
	d.close()
	d, err := openThreadDir("/proc/thread-self", tid)
	if err == nil {
		defer rememberCaller(d)
		err = read(d, state, 0)
	}
	switch {
	case isOutOfFiles(err):
		return fmt.Errorf("cannot read this thread's privileges: %w", err)
	case err != nil:
		return fmt.Errorf("%w: /proc is missing, or belongs to another PID namespace", contract.ErrUnsupported)
	}
	return nil
}

// readGlance describes the thread, which is process pid's, or for zero this
// one's. What can't be read counts as a value of its own.
func (d *threadDir) readGlance(state *State, pid int) error {
	status, err := d.appendFile(d.statusSpace[:0], 0)
	if err != nil {
		return err
	}
	found, tid := sortStatus(status), d.tid
	*state = State{
		identity: string(found.identity), credentials: string(found.identity) + string(found.privileges),
		umask: found.umask, filtered: found.filtered, comparable: !found.filtered || found.filters != "",
	}
	nice, _ := unix.Getpriority(unix.PRIO_PROCESS, tid)
	policy, _, _ := unix.RawSyscall(unix.SYS_SCHED_GETSCHEDULER, uintptr(tid), 0, 0)
	var priority int32
	_, _, _ = unix.RawSyscall(unix.SYS_SCHED_GETPARAM, uintptr(tid), uintptr(unsafe.Pointer(&priority)), 0)
	const ioprioWhoProcess = 1
	ioPriority, _, _ := unix.RawSyscall(unix.SYS_IOPRIO_GET, ioprioWhoProcess, uintptr(tid), 0)
	facts := appendNumbers(append(d.factSpace[:0], found.placement...), uint64(nice), uint64(policy), uint64(priority), uint64(ioPriority))
	if found.filtered && found.filters != initFilters() {
		// Two threads may have as many filters and yet different ones.
		facts = appendNumbers(facts, uint64(tid))
	}
	if pid == 0 {
		facts = appendOwnPlacement(facts, found.filtered)
	} else {
		facts, _ = procfs.AppendFile(facts, d.dir, "personality") // only for one who may trace it
	}
	state.placement = string(facts)
	return nil
}

// readPrivileges follows readGlance.
func (d *threadDir) readPrivileges(state *State, pid int) error {
	dir, facts := d.dir, d.factSpace[:0]
	var target [64]byte
	// Even without capabilities: the thread may have left first, and dropped them then.
	for _, name := range namespaces {
		n, _ := unix.Readlinkat(dir, name, target[:])
		facts = append(append(facts, target[:max(n, 0)]...), 0)
	}
	var root unix.Statx_t
	if unix.Statx(dir, "root", unix.AT_STATX_DONT_SYNC, unix.STATX_INO|unix.STATX_MNT_ID, &root) != nil {
		var stat unix.Stat_t
		_ = unix.Fstatat(dir, "root", &stat, 0)
		root.Ino, root.Mnt_id = stat.Ino, stat.Dev
	}
	facts = appendNumbers(facts, root.Ino, root.Mnt_id, uint64(root.Dev_major), uint64(root.Dev_minor))
	for file := 1; file < len(threadFiles); file++ {
		facts, _ = d.appendFile(append(facts, 0), file)
	}
	var limit unix.Rlimit
	for resource := range unix.RLIMIT_RTTIME + 1 {
		limit = unix.Rlimit{}
		_ = unix.Prlimit(pid, resource, nil, &limit)
		facts = appendNumbers(facts, limit.Cur, limit.Max)
	}
	if pid == 0 {
		facts = d.appendOwnRights(facts, state.filtered)
	}
	state.privileges = string(facts)
	return nil
}

type statusFacts struct {
	identity, privileges, placement []byte
	filtered                        bool
	filters                         string // their number, which Linux tells since 5.9
	umask                           int
}

func sortStatus(status []byte) statusFacts {
	found := statusFacts{identity: make([]byte, 0, 256), privileges: make([]byte, 0, 128), placement: make([]byte, 0, 128), umask: -1}
	for line := range bytes.Lines(status) {
		name, value, _ := bytes.Cut(line, []byte(":"))
		switch string(name) {
		case "Uid", "Gid":
			value = bytes.TrimSpace(value)
			// Real and effective come first. Exec resets the other two.
			real, rest, _ := bytes.Cut(value, []byte("\t"))
			effective, _, _ := bytes.Cut(rest, []byte("\t"))
			found.identity = append(found.identity, value[:min(len(value), len(real)+len(effective)+2)]...)
			found.privileges = append(found.privileges, line...)
		case "CapPrm", "CapEff":
			found.privileges = append(found.privileges, line...)
		case "Seccomp":
			found.filtered = string(bytes.TrimSpace(value)) != "0"
			found.identity = append(found.identity, line...)
		case "Seccomp_filters":
			found.filters = string(bytes.TrimSpace(value))
			found.identity = append(found.identity, line...)
		case "Groups", "CapInh", "CapBnd", "CapAmb", "NoNewPrivs":
			found.identity = append(found.identity, line...)
		case "Cpus_allowed", "Mems_allowed_list", "THP_enabled", "Speculation_Store_Bypass", "SpeculationIndirectBranch":
			found.placement = append(found.placement, value...)
		case "Umask":
			if mask, err := strconv.ParseInt(string(bytes.TrimSpace(value)), 8, 0); err == nil {
				found.umask = int(mask)
			}
		}
	}
	return found
}

// initFilters is the number of seccomp filters that a container gives to all
// its processes, and so to every thread alike.
var initFilters = sync.OnceValue(func() string {
	status, _ := procfs.AppendFile(nil, unix.AT_FDCWD, "/proc/1/status")
	if unix.Getpid() == 1 {
		return ""
	}
	return string(procfs.Field(status, "Seccomp_filters"))
})

func appendNumbers(facts []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		facts = binary.LittleEndian.AppendUint64(facts, n)
	}
	return facts
}

// umaskOnSpareThread serves kernels whose status file lacks the umask. It can
// be read only by changing it, so that is done on a thread that has its own.
func umaskOnSpareThread() (mask int, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // for good: the thread ends with the goroutine
		if unix.Gettid() == unix.Getpid() {
			// Except the first thread, which must stay as it is.
			defer runtime.UnlockOSThread()
			mask, err = umaskOnSpareThread()
		} else if err = unix.Unshare(unix.CLONE_FS); err == nil {
			mask = unix.Umask(0)
		} else {
			err = fmt.Errorf("cannot read the umask: %w", err)
		}
	}()
	<-done
	return mask, err
}
