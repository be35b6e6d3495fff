package launch

import (
	"math"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/unix/launch/filelimit"
)

// System is what only Linux can do in a start.
type System struct {
	// Pidfd, if set, receives a pidfd of the process, which the caller closes.
	Pidfd *int
	// Gate, if set, holds the process before it does anything that others could see.
	Gate *Gate
	// Confine, if set, adds calls that come before the directory is entered and
	// the descriptors are placed.
	Confine func(*Script)
	// Child, if set, is started by the process just before it runs its own program.
	Child *Child
}

// Start returns the pid of a child that has begun to run its program. The child
// has the rights of the calling thread. As under syscall.ForkExec, a child that
// is stopped before its exec holds that thread until it is continued.
func Start(cmd *Command) (int, error) {
	s := NewScript()
	defer s.Free()
	resetHandlers(s)
	if cmd.Session {
		s.Call("start a session", unix.SYS_SETSID)
	}
	if cmd.Gate != nil {
		cmd.Gate.pass(s)
	}
	if cmd.Terminal {
		s.Call("take the terminal", unix.SYS_IOCTL, s.Int(cmd.Files[0]), s.Int(unix.TIOCSCTTY))
	}
	if cmd.Confine != nil {
		cmd.Confine(s)
	}
	if cmd.Dir != nil {
		s.Call(StepDirectory, unix.SYS_FCHDIR, s.Int(*cmd.Dir))
	}
	placeFiles(s, cmd.Files)
	if cmd.Confine != nil {
		// Exec closes them only after it has looked up the program, which /proc/self/fd could lead through them.
		s.Call(StepFiles, unix.SYS_CLOSE_RANGE, s.Int(len(cmd.Files)), s.Int(math.MaxInt32))
	}
	setLimits(s, cmd.FileBytes)
	if cmd.Session {
		dropPending(s)
	}
	// From here a signal has its default action, which runs none of our code.
	s.Call("unblock signals", unix.SYS_RT_SIGPROCMASK, s.Int(unix.SIG_SETMASK), s.Pointer(unsafe.Pointer(&zeros)), Zero, s.Int(sigsetSize))
	program, argv, env := s.Text(cmd.Program), s.texts(cmd.Argv), s.texts(cmd.Env)
	if cmd.Child != nil {
		cmd.Child.execBoth(s, program, argv, env)
	} else {
		s.Call(StepExec, unix.SYS_EXECVE, program, argv, env)
	}
	return s.spawn(uintptr(unix.SIGCHLD), cmd.Pidfd)
}

const sigsetSize = 8

// zeros is an empty set of signals, no time, and the kernel's struct sigaction for the default action.
var zeros [4]uint64

// resetHandlers also covers ignored signals, which exec would pass on. One call of
// clone3 could do the rest, but Docker's seccomp filter refuses that.
func resetHandlers(s *Script) {
	const lastSignal = 64
	standard, size := s.Pointer(unsafe.Pointer(&zeros)), s.Int(sigsetSize)
	for sig := 1; sig <= lastSignal; sig++ {
		s.Try(unix.SYS_RT_SIGACTION, s.Int(sig), standard, Zero, size) // SIGKILL and SIGSTOP refuse
	}
}

// dropPending takes what was sent to our group while the child was still in it, such as a Ctrl-C.
func dropPending(s *Script) {
	const kinds = 3 // each call takes one, and repeats merge
	all, now, size := s.Pointer(unsafe.Pointer(new(^uint64(0)))), s.Pointer(unsafe.Pointer(&zeros)), s.Int(sigsetSize)
	for range kinds {
		s.Try(unix.SYS_RT_SIGTIMEDWAIT, all, Zero, now, size)
	}
}

func placeFiles(s *Script, files []int) {
	end := s.Int(len(files))
	// Linux before 5.11 refuses. What is ours closes on exec anyway, and a guard closes what was its host's.
	s.Try(unix.SYS_CLOSE_RANGE, end, s.Int(math.MaxInt32), s.Int(unix.CLOSE_RANGE_CLOEXEC))
	sources := make([]Value, len(files))
	for target, fd := range files {
		sources[target] = s.Int(fd)
		if fd != Closed && fd < target && files[fd] != fd {
			// Its number is given away before its turn comes.
			sources[target] = s.Call(StepFiles, unix.SYS_FCNTL, sources[target], s.Int(unix.F_DUPFD_CLOEXEC), end)
		}
	}
	for target, fd := range files {
		switch fd {
		case Closed:
			s.Try(unix.SYS_CLOSE, s.Int(target))
		case target:
			s.Call(StepFiles, unix.SYS_FCNTL, sources[target], s.Int(unix.F_SETFD))
		default:
			s.Call(StepFiles, unix.SYS_DUP3, sources[target], s.Int(target))
		}
	}
}

func setLimits(s *Script, fileBytes int64) {
	set := func(step string, resource int, limit unix.Rlimit) {
		s.Call(step, unix.SYS_PRLIMIT64, Zero, s.Int(resource), s.Pointer(unsafe.Pointer(&limit)))
	}
	var now unix.Rlimit
	// Go raises the soft limit to one under the hard one, and any other value is someone's choice.
	if soft, hard := filelimit.AtStart(); soft+1 < hard && unix.Getrlimit(unix.RLIMIT_NOFILE, &now) == nil && now == (unix.Rlimit{Cur: hard - 1, Max: hard}) {
		set("restore the limit on open files", unix.RLIMIT_NOFILE, unix.Rlimit{Cur: soft, Max: hard})
	}
	if fileBytes > 0 {
		_ = unix.Getrlimit(unix.RLIMIT_FSIZE, &now) // can't fail with these arguments
		most := uint64(fileBytes)
		set("limit the size of files", unix.RLIMIT_FSIZE, unix.Rlimit{Cur: min(now.Cur, most), Max: min(now.Max, most)})
	}
}

// texts gives a list as exec takes it.
func (s *Script) texts(list []string) Value {
	size := len(list)
	for _, text := range list {
		size += len(text)
	}
	s.bytes = slices.Grow(s.bytes, size)
	pointers := make([]*byte, len(list)+1)
	for i, text := range list {
		pointers[i] = s.terminated(text)
	}
	return s.Pointer(unsafe.Pointer(&pointers[0]))
}
