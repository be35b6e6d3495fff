package sandbox

import (
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/unix/launch"
)

// Inside is a keeper's way into a sandbox, for one command. Only the command goes
// in, so the keeper has nothing to carry to its next job.
type Inside struct {
	rules      int
	filter     []bpf.RawInstruction
	namespaces []int
	// These are set only with namespaces.
	root, dir int
	dirPath   string
}

// filters are made once, on the keeper's one goroutine.
var filters [deviceIoctls << 1][]bpf.RawInstruction

// Enter takes an Entry. The caller has made dir its working directory, and closes all descriptors.
func Enter(encoded string, files []int, dir int) (_ *Inside, err error) {
	p := decodePlan(encoded)
	if filters[p.gaps] == nil {
		if filters[p.gaps], err = p.gaps.filter(os.Getpid()); err != nil {
			return nil, err
		}
	}
	in := &Inside{rules: files[0], filter: filters[p.gaps]}
	if len(files) > 1 {
		in.root, in.namespaces = files[1], files[2:]
		if err := in.findDirectory(dir, p); err != nil {
			errno, _ := errors.AsType[unix.Errno](err)
			return nil, &launch.Error{Step: launch.StepDirectory, Errno: errno}
		}
	}
	return in, nil
}

// findDirectory goes by path, since a folder that was opened outside keeps the host's mounts, which are writable.
func (in *Inside) findDirectory(outer int, p plan) (err error) {
	if in.dirPath, err = unix.Getwd(); err != nil {
		return err
	}
	in.dirPath = p.inside(in.dirPath)
	if in.dir, err = openIn(in.root, in.dirPath, unix.O_PATH|unix.O_DIRECTORY); err != nil {
		return err
	}
	var want, got unix.Statx_t
	const mask = unix.STATX_INO | unix.STATX_MNT_ID
	err = errors.Join(unix.Statx(outer, "", unix.AT_EMPTY_PATH, mask, &want), unix.Statx(in.dir, "", unix.AT_EMPTY_PATH, mask, &got))
	same := want.Ino == got.Ino && want.Dev_major == got.Dev_major && want.Dev_minor == got.Dev_minor
	if err == nil && !same && !slices.Contains(p.covers, got.Mnt_id) {
		err = unix.ESTALE
	}
	if err != nil {
		unix.Close(in.dir)
	}
	return err
}

// Stat says whether a command would find anything at path, and whether that is a folder.
func (in *Inside) Stat(path string) (isDir bool, err error) {
	var stat unix.Stat_t
	if in.namespaces == nil {
		err = unix.Stat(path, &stat)
		return stat.Mode&unix.S_IFMT == unix.S_IFDIR, err
	}
	if !strings.HasPrefix(path, "/") {
		path = in.dirPath + "/" + path
	}
	fd, err := openHow(in.root, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT})
	if err == nil {
		defer unix.Close(fd)
		err = unix.Fstat(fd, &stat)
	}
	return stat.Mode&unix.S_IFMT == unix.S_IFDIR, err
}

// Start is launch.Start, in the sandbox.
func (in *Inside) Start(outside *launch.Command) (int, error) {
	cmd := *outside
	cmd.Confine = in.confine
	if in.namespaces == nil {
		return launch.Start(&cmd)
	}
	cmd.Dir, cmd.Files = &in.dir, slices.Clone(cmd.Files)
	for i, fd := range cmd.Files {
		inner, err := in.reopen(fd)
		if errno, failed := errors.AsType[unix.Errno](err); failed {
			return 0, &launch.Error{Step: "open a descriptor again inside the sandbox", Errno: errno}
		}
		if cmd.Files[i] = inner; inner != fd {
			defer unix.Close(inner)
		}
	}
	return launch.Start(&cmd)
}

// reopen gives fd, or the same file on a read-only mount of the sandbox's. Through the
// host's mount, a command could change its mode, or open a protected file again to write.
func (in *Inside) reopen(fd int) (int, error) {
	var outer, inner unix.Stat_t
	if unix.Fstat(fd, &outer) == nil && isNull(&outer) {
		return openIn(in.root, os.DevNull, unix.O_RDWR)
	}
	if outer.Mode&unix.S_IFMT != unix.S_IFREG || outer.Nlink == 0 {
		return fd, nil
	}
	if flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); flags&(unix.O_ACCMODE|unix.O_PATH) != unix.O_RDONLY {
		return fd, nil
	}
	path, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd))
	// Without waiting, since something else may have that name by now. A file ignores the flag.
	again, err := openIn(in.root, path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
	if errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) {
		return 0, err
	} else if err != nil {
		return fd, nil // the sandbox doesn't show it
	}
	var mount unix.Statfs_t
	if errors.Join(unix.Fstat(again, &inner), unix.Fstatfs(again, &mount)) != nil ||
		inner.Dev != outer.Dev || inner.Ino != outer.Ino || mount.Flags&unix.ST_RDONLY == 0 {
		unix.Close(again)
		return fd, nil
	}
	if offset, err := unix.Seek(fd, 0, io.SeekCurrent); err == nil {
		_, _ = unix.Seek(again, offset, io.SeekStart) // it is the same file
	}
	_ = unix.SetNonblock(again, false)
	return again, nil
}

func (in *Inside) confine(s *launch.Script) {
	// With another real id, a command could take that one, and exec would give it to root's.
	if uid, gid := unix.Geteuid(), unix.Getegid(); uid != unix.Getuid() || gid != unix.Getgid() {
		s.Call("give up the real group", unix.SYS_SETRESGID, s.Int(gid), s.Int(gid), s.Int(gid))
		s.Call("give up the real user", unix.SYS_SETRESUID, s.Int(uid), s.Int(uid), s.Int(uid))
	}
	for _, namespace := range in.namespaces {
		s.Call("enter the sandbox's namespaces", unix.SYS_SETNS, s.Int(namespace))
	}
	// With this, exec gives no capability that the process lacks, not even to root.
	s.Call("give up new privileges", unix.SYS_PRCTL, s.Int(unix.PR_SET_NO_NEW_PRIVS), s.Int(1))
	header, none := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, new([2]unix.CapUserData)
	s.Call("give up capabilities", unix.SYS_CAPSET, s.Pointer(unsafe.Pointer(header)), s.Pointer(unsafe.Pointer(none)))
	s.Call("enter Landlock's domain", unix.SYS_LANDLOCK_RESTRICT_SELF, s.Int(in.rules))
	program := &unix.SockFprog{Len: uint16(len(in.filter)), Filter: (*unix.SockFilter)(unsafe.Pointer(&in.filter[0]))}
	s.Call("install the seccomp filter", unix.SYS_SECCOMP, s.Int(unix.SECCOMP_SET_MODE_FILTER), launch.Zero, s.Pointer(unsafe.Pointer(program)))
}

// Close frees what Enter opened.
func (in *Inside) Close() {
	if in.namespaces != nil {
		unix.Close(in.dir)
	}
}
