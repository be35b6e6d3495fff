package sandbox

import (
	"maps"
	"slices"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// gaps are what the seccomp filter has to close, since nothing else does.
type gaps uint8

const (
	// Every socket but Unix ones and those that list the interfaces.
	otherSockets gaps = 1 << iota
	// Those of the Internet too, where there is no network namespace.
	internet
	// Unix sockets that can name a peer, where Landlock can't tell which.
	namedSockets
	// System V's objects and POSIX's queues, where there is no IPC namespace.
	hostIPC
	// Truncation, where Landlock doesn't know it and there are no read-only mounts.
	truncation
	// Ioctls on any device, where Landlock doesn't know them and there are no mounts without devices.
	deviceIoctls
)

// verdict is code that ends in a return on every path.
type verdict []bpf.Instruction

func refuse(errno unix.Errno) verdict {
	return verdict{bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}}
}

func allow() verdict { return verdict{bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}} }

// argument loads the lower half, which is all that the kernel reads of an int.
func argument(n uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: 16 + 8*n, Size: 4} }

func load(value bpf.Instruction, then verdict) verdict { return append(verdict{value}, then...) }

// when tests what was loaded.
func when(test bpf.JumpTest, value uint32, then, otherwise verdict) verdict {
	return slices.Concat(verdict{bpf.JumpIf{Cond: test, Val: value, SkipFalse: uint8(len(then))}}, then, otherwise)
}

func oneOf(values []uint32, then, otherwise verdict) (code verdict) {
	for i, value := range values[:len(values)-1] {
		code = append(code, bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipTrue: uint8(len(values) - 1 - i)})
	}
	return append(code, when(bpf.JumpEqual, values[len(values)-1], then, otherwise)...)
}

// rules gives the verdict on each call that isn't simply allowed.
func (g gaps) rules(keeper uint32) map[uint32]verdict {
	denied, absent := refuse(unix.EPERM), refuse(unix.ENOSYS)
	rules := map[uint32]verdict{}
	set := func(v verdict, calls ...uint32) {
		for _, call := range calls {
			rules[call] = v
		}
	}
	// A new user namespace brings capabilities. A filter can't read clone3's flags, and libc falls back.
	set(load(argument(0), when(bpf.JumpBitsSet, unix.CLONE_NEWUSER, denied, allow())), unix.SYS_CLONE, unix.SYS_UNSHARE)
	set(denied, unix.SYS_SETNS)
	// What goes through io_uring passes no filter. Keyrings hold the user's keys.
	set(absent, unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER,
		unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_KEYCTL)
	// Where a machine allows them to all, these reach pinned maps and sample other processes, past Landlock.
	const everyProcess = 0xffffffff
	set(denied, unix.SYS_BPF)
	set(load(argument(1), when(bpf.JumpEqual, everyProcess, denied,
		load(argument(4), when(bpf.JumpBitsSet, unix.PERF_FLAG_PID_CGROUP, denied, allow())))), unix.SYS_PERF_EVENT_OPEN)
	// These type on a terminal, for whoever reads it next.
	set(load(argument(1), oneOf([]uint32{unix.TIOCSTI, unix.TIOCLINUX}, denied, noSubvolumes())), unix.SYS_IOCTL)
	// A lower limit on another process can kill it.
	pointerIsNull := load(argument(2), when(bpf.JumpEqual, 0, load(bpf.LoadAbsolute{Off: 16 + 8*2 + 4, Size: 4}, when(bpf.JumpEqual, 0, allow(), denied)), denied))
	set(load(argument(0), when(bpf.JumpEqual, 0, allow(), pointerIsNull)), unix.SYS_PRLIMIT64)
	// A lower priority can't be undone, and a host's or a keeper's is passed on to later commands.
	onlyItself := when(bpf.JumpEqual, 0, allow(), denied)
	set(load(argument(0), onlyItself), unix.SYS_SCHED_SETSCHEDULER, unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_SETATTR)
	const ioprioWhoProcess = 1
	set(load(argument(0), when(bpf.JumpEqual, unix.PRIO_PROCESS, load(argument(1), onlyItself), denied)), unix.SYS_SETPRIORITY)
	set(load(argument(0), when(bpf.JumpEqual, ioprioWhoProcess, load(argument(1), onlyItself), denied)), unix.SYS_IOPRIO_SET)
	// Threads are pinned by their numbers, and don't start if that fails.
	set(load(argument(0), when(bpf.JumpEqual, keeper, denied, allow())), unix.SYS_SCHED_SETAFFINITY)

	if g&(otherSockets|namedSockets) != 0 {
		set(g.socket(), unix.SYS_SOCKET)
		set(g.socketPair(), unix.SYS_SOCKETPAIR)
	}
	if g&hostIPC != 0 {
		set(denied, ipcCalls[:]...)
	}
	// What lacks Landlock's right to truncate lacks that for ioctls too.
	if g&deviceIoctls != 0 {
		// An open for neither reading nor writing needs no right, and nor does O_TRUNC in one for reading.
		unchecked := []uint32{unix.O_ACCMODE, unix.O_ACCMODE | unix.O_TRUNC}
		if g&truncation != 0 {
			unchecked = append(unchecked, unix.O_TRUNC)
			set(refuse(unix.EACCES), unix.SYS_TRUNCATE)
		}
		checked := load(bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: unix.O_TRUNC | unix.O_ACCMODE}, oneOf(unchecked, refuse(unix.EACCES), allow()))
		set(load(argument(1), checked), plainOpen...)
		set(load(argument(2), checked), unix.SYS_OPENAT)
		set(absent, unix.SYS_OPENAT2)
	}
	return rules
}

// noSubvolumes tests an ioctl's request. Landlock doesn't see a subvolume made or removed,
// and a snapshot would show a hidden path under a new name.
func noSubvolumes() verdict {
	const btrfs, bcachefs = 0x9400, 0xbc00
	// From linux/btrfs.h: to snapshot, create and destroy, each in two versions, and to set flags or the sender.
	changes := []uint32{btrfs | 1, btrfs | 23, btrfs | 14, btrfs | 24, btrfs | 15, btrfs | 63, btrfs | 26, btrfs | 37}
	only := func(bits uint32) bpf.Instruction { return bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: bits} }
	denied := refuse(unix.EPERM)
	return load(only(0xffff), oneOf(changes, denied, load(only(0xff00), when(bpf.JumpEqual, bcachefs, denied, allow()))))
}

func (g gaps) socket() verdict {
	denied := refuse(unix.EACCES)
	if g&otherSockets == 0 {
		return load(argument(0), when(bpf.JumpEqual, unix.AF_UNIX, denied, allow()))
	}
	// The protocol that lists interfaces. AF_VSOCK, for one, ignores network namespaces.
	code := when(bpf.JumpEqual, unix.AF_NETLINK, load(argument(2), when(bpf.JumpEqual, unix.NETLINK_ROUTE, allow(), denied)), denied)
	var families []uint32
	if g&internet == 0 {
		families = append(families, unix.AF_INET, unix.AF_INET6)
	}
	if g&namedSockets == 0 {
		families = append(families, unix.AF_UNIX)
	}
	if families != nil {
		code = oneOf(families, allow(), code)
	}
	return load(argument(0), code)
}

func (g gaps) socketPair() verdict {
	denied, code := refuse(unix.EACCES), allow()
	if g&namedSockets != 0 {
		// One end of a pair of datagram sockets can still send to any name.
		const typeMask = 0xf
		code = load(argument(1), load(bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: typeMask}, oneOf([]uint32{unix.SOCK_STREAM, unix.SOCK_SEQPACKET}, code, denied)))
	}
	return load(argument(0), when(bpf.JumpEqual, unix.AF_UNIX, code, denied))
}

// filter gives the program for commands of the keeper with that pid.
func (g gaps) filter(keeper int) ([]bpf.RawInstruction, error) {
	rules := g.rules(uint32(keeper))
	const x32 = 0x40000000 // another table of calls, under the same architecture
	spans := []span{{0, allow()}}
	for _, call := range slices.Sorted(maps.Keys(rules)) {
		if last := len(spans) - 1; spans[last].first == call {
			spans = spans[:last]
		}
		if !slices.Equal(spans[len(spans)-1].verdict, rules[call]) {
			spans = append(spans, span{call, rules[call]})
		}
		spans = append(spans, span{call + 1, allow()})
	}
	spans = append(spans, span{x32, refuse(unix.ENOSYS)})
	const number, architecture = 0, 4
	// The calls of a 32-bit program have other numbers.
	kill := verdict{bpf.RetConstant{Val: unix.SECCOMP_RET_KILL_PROCESS}}
	return bpf.Assemble(load(bpf.LoadAbsolute{Off: architecture, Size: 4},
		when(bpf.JumpNotEqual, auditArch, kill, load(bpf.LoadAbsolute{Off: number, Size: 4}, search(spans)))))
}

// span gives one verdict on the calls from first up to the next span.
type span struct {
	first uint32
	verdict
}

// search is binary, since the kernel runs the program for every number when it installs it.
func search(spans []span) verdict {
	if len(spans) == 1 {
		return spans[0].verdict
	}
	half := len(spans) / 2
	return when(bpf.JumpLessThan, spans[half].first, search(spans[:half]), search(spans[half:]))
}
