package sandbox

import (
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sys/unix"
)

var errSwapped = errors.New("sandbox: its paths keep changing")

// stage is all that commands enter, made for one host and one state of the file system.
type stage struct {
	host   hostIdentity
	survey *survey
	// mountTable shows an event when the host's mounts have changed.
	mountTable int
	// root is the root folder that commands have.
	root int
	// mounts are those of its own mount namespace, if it has one.
	mounts  []mount
	ruleset ruleset
	rules   int
	// terminals is the device of the file system whose terminals are granted.
	terminals uint64

	plan string
	// entrance has the descriptors of the plan, after the rules.
	entrance []int
	opened   []int
}

// hostIdentity is what namespaces keep of the host that made them. Entering those of
// an earlier identity would be a way out of a chroot or a mount namespace. Seccomp
// filters and Landlock domains need no check, since they go along through setns.
type hostIdentity struct {
	uid, gid int
	// Each mount namespace has mounts of its own.
	rootMount, root uint64
}

func currentHost() (hostIdentity, error) {
	var root unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, "/", 0, unix.STATX_INO|unix.STATX_MNT_ID, &root); err != nil {
		return hostIdentity{}, fmt.Errorf("cannot read the root folder: %w", err)
	}
	return hostIdentity{unix.Geteuid(), unix.Getegid(), root.Mnt_id, root.Ino}, nil
}

func (s *Sandbox) newStage(host hostIdentity) (*stage, error) {
	st := &stage{host: host, survey: new(survey)}
	if err := s.setStage(st); err != nil {
		st.close()
		if _, isRule := errors.AsType[*RuleError](err); isRule || errors.Is(err, ErrUnsupported) || errors.Is(err, errSwapped) {
			return nil, err
		}
		return nil, fmt.Errorf("sandbox: %w", err)
	}
	return st, nil
}

func (s *Sandbox) setStage(st *stage) (err error) {
	// First, so that no change goes unseen. It also keeps the root mount's number from being used again.
	if st.mountTable, err = st.hold(unix.Open("/proc/thread-self/mounts", unix.O_RDONLY|unix.O_CLOEXEC, 0)); err != nil {
		return fmt.Errorf("cannot watch the mounts: %w", err)
	}
	l, err := s.policy.layOut(st.survey, additions{write: s.alsoWritable(), fences: kernelFences()})
	if err != nil {
		return err
	}
	st.ruleset = s.newRuleset()
	if s.realm != nil {
		err = s.mountView(st, l)
	} else if st.root, err = st.hold(unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)); err == nil {
		err = st.ruleset.grantAround(s.policy, l, st.survey)
	}
	if err != nil {
		return err
	}
	st.ruleset.root = st.root
	if st.ruleset.grantDevices(l, st.mounts) {
		var terminals unix.Stat_t
		_ = unix.Fstatat(st.root, "dev/pts", &terminals, 0) // without any, no descriptor is one
		st.terminals = terminals.Dev
	}
	if st.rules, err = st.hold(st.ruleset.make(nil)); err != nil {
		return err
	}
	st.plan = s.newPlan(st).encode()
	return nil
}

// hold takes what an open returned, to be closed with the stage.
func (st *stage) hold(fd int, err error) (int, error) {
	if err == nil {
		st.opened = append(st.opened, fd)
	}
	return fd, err
}

func (st *stage) current(host hostIdentity) bool {
	n, err := unix.Poll([]unix.PollFd{{Fd: int32(st.mountTable), Events: unix.POLLPRI}}, 0)
	return host == st.host && n == 0 && err == nil && st.survey.currentAnd(st.stands)
}

func (st *stage) close() {
	if st != nil {
		// The last close of a mount namespace waits for the kernel's readers.
		go closeAll(st.opened)
	}
}

// grantsFor lets a command open its descriptors again by name, as `echo >/dev/stderr` does.
func (st *stage) grantsFor(given []int) (grants []openGrant, err error) {
	for _, fd := range given {
		var stat unix.Stat_t
		if err := unix.Fstat(fd, &stat); err != nil {
			return nil, fmt.Errorf("sandbox: cannot read a descriptor: %w", err)
		}
		switch kind := stat.Mode & unix.S_IFMT; {
		case kind == unix.S_IFDIR && st.mounts != nil:
			// Paths from there would lead through the host's mounts, past ours.
			return nil, unsupported("a command can't be given an open folder")
		case kind == unix.S_IFREG && stat.Dev != memoryFiles(), kind == unix.S_IFCHR && !isNull(&stat) && stat.Dev != st.terminals:
			if flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); flags&unix.O_PATH == 0 {
				grants = append(grants, openGrant{fd: fd, mode: flags & unix.O_ACCMODE})
			}
		}
	}
	return grants, nil
}

func isNull(stat *unix.Stat_t) bool {
	return stat.Mode&unix.S_IFMT == unix.S_IFCHR && stat.Rdev == unix.Mkdev(1, 3)
}

var memoryDevice struct {
	sync.Once
	number uint64
}

// memoryFiles is the device of every memfd, which like a pipe needs no rule.
func memoryFiles() uint64 {
	memoryDevice.Do(func() {
		if fd, err := unix.MemfdCreate("", unix.MFD_CLOEXEC); err == nil {
			defer unix.Close(fd)
			var stat unix.Stat_t
			_ = unix.Fstat(fd, &stat)
			memoryDevice.number = stat.Dev
		}
	})
	return memoryDevice.number
}
