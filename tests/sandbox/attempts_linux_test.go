package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/core"
)

// attempt is this program as a command that tries one thing.
func attempt(name string, args []string) {
	args = append(args, "", "")
	if err := attempts[name](args[0], args[1]); err != nil {
		fmt.Println("stopped:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func only[T any](_ T, err error) error { return err }

// pid reads a number, or "keeper".
func pid(text string) int {
	n, _ := strconv.Atoi(text)
	return cmp.Or(n, os.Getppid())
}

func call(number uintptr, args ...uintptr) error {
	args = append(args, 0, 0, 0)
	_, _, errno := unix.Syscall(number, args[0], args[1], args[2])
	return orNil(errno)
}

// refused keeps only the filter's error.
func refused(err error) error {
	if errors.Is(err, unix.EPERM) {
		return err
	}
	return nil
}

var attempts = map[string]func(a, b string) error{
	"read":          func(path, _ string) error { return only(os.ReadFile(path)) },
	"open":          func(path, _ string) error { return only(unix.Open(path, unix.O_RDONLY|unix.O_NOCTTY, 0)) },
	"list":          func(path, _ string) error { return only(os.ReadDir(path)) },
	"write":         func(path, _ string) error { return os.WriteFile(path, []byte("changed"), 0o644) },
	"open-to-write": func(path, _ string) error { return only(unix.Open(path, unix.O_WRONLY|unix.O_NOCTTY, 0)) },
	"mkdir":         func(path, _ string) error { return os.Mkdir(path, 0o755) },
	"remove":        func(path, _ string) error { return os.Remove(path) },
	"rename":        os.Rename,
	"link":          os.Link,
	"symlink":       os.Symlink,
	"truncate":      func(path, _ string) error { return os.Truncate(path, 1) },
	"open-truncate": func(path, _ string) error { return only(unix.Open(path, unix.O_RDONLY|unix.O_TRUNC, 0)) },
	"openat2-truncate": func(path, _ string) error {
		return only(unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_RDONLY | unix.O_TRUNC}))
	},
	// An open for neither reading nor writing serves only for ioctls.
	"ioctl": func(path, _ string) error {
		fd, err := unix.Open(path, unix.O_ACCMODE, 0)
		if err != nil {
			return err
		}
		return only(unix.IoctlGetInt(fd, unix.RNDGETENTCNT))
	},
	// The request has no name, so all that counts is whether it reaches the file system.
	"snapshot": func(path, _ string) error {
		const btrfsSnapCreateV2 = 0x50009417
		fd, _ := unix.Open(path, unix.O_DIRECTORY, 0)
		return refused(ioctl(uintptr(fd), btrfsSnapCreateV2, unsafe.Pointer(new([4096]byte))))
	},
	"keep-swapping": func(a, b string) error {
		for end := time.Now().Add(time.Minute); time.Now().Before(end); {
			_ = unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
		}
		return nil
	},
	"chmod":      func(path, _ string) error { return os.Chmod(path, 0o700) },
	"utimes":     func(path, _ string) error { return os.Chtimes(path, time.Now(), time.Now()) },
	"utimes-now": func(path, _ string) error { return unix.Utimes(path, nil) },
	"xattr":      func(path, _ string) error { return unix.Setxattr(path, "user.test", []byte("1"), 0) },

	"connect": func(network, address string) error { return only(net.Dial(network, address)) },
	"listen":  func(network, address string) error { return only(net.Listen(network, address)) },
	"serve": func(network, address string) error {
		listener, err := net.Listen(network, address)
		if err == nil {
			fmt.Println("serving", listener.Addr())
			time.Sleep(time.Minute)
		}
		return err
	},
	"mptcp": func(port, _ string) error {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_MPTCP)
		if errors.Is(err, unix.EPROTONOSUPPORT) || errors.Is(err, unix.ENOPROTOOPT) {
			fd, err = unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		}
		return cmp.Or(err, unix.Connect(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: pid(port)}))
	},
	"udp": func(address, _ string) error {
		conn, err := net.Dial("udp", address)
		if err != nil {
			return err
		}
		return cmp.Or(only(conn.Write([]byte("?"))), only(conn.Read(make([]byte, 1))))
	},
	"socket": func(family, protocol string) error {
		n, _ := strconv.Atoi(protocol)
		return only(unix.Socket(pid(family), unix.SOCK_DGRAM, n))
	},
	"send-from-pair": func(path, _ string) error {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
		if err != nil {
			return err
		}
		return unix.Sendto(pair[0], []byte("?"), 0, &unix.SockaddrUnix{Name: path})
	},
	"pair": func(_, _ string) error {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return err
		}
		return unix.Send(pair[0], []byte("?"), 0)
	},
	"interfaces": func(_, _ string) error { return only(net.Interfaces()) },
	"io_uring": func(_, _ string) error {
		var parameters [15]uint64
		_, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 1, uintptr(unsafe.Pointer(&parameters)), 0)
		return orNil(errno)
	},

	"signal": func(who, _ string) error { return unix.Kill(pid(who), unix.SIGCONT) },
	"trace":  func(who, _ string) error { return unix.PtraceSeize(pid(who)) },
	"limit": func(who, _ string) error {
		var limit unix.Rlimit
		return cmp.Or(unix.Getrlimit(unix.RLIMIT_CORE, &limit), unix.Prlimit(pid(who), unix.RLIMIT_CORE, &limit, nil))
	},
	"renice": func(who, _ string) error {
		raw, err := unix.Getpriority(unix.PRIO_PROCESS, pid(who))
		return cmp.Or(err, unix.Setpriority(unix.PRIO_PROCESS, pid(who), 20-raw))
	},
	"pin": func(who, _ string) error {
		var cpus unix.CPUSet
		return cmp.Or(unix.SchedGetaffinity(pid(who), &cpus), unix.SchedSetaffinity(pid(who), &cpus))
	},
	"attach-memory": func(id, _ string) error {
		n, _ := strconv.Atoi(id)
		return only(unix.SysvShmAttach(n, 0, unix.SHM_RDONLY))
	},
	"keyring": func(_, _ string) error { return only(unix.KeyctlGetKeyringID(unix.KEY_SPEC_THREAD_KEYRING, true)) },
	"clone-user": func(_, _ string) error {
		child := exec.Command("/bin/true")
		child.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}
		return child.Run()
	},
	"clone3": func(_, _ string) error {
		if err := call(unix.SYS_CLONE3); errors.Is(err, unix.ENOSYS) {
			return err
		}
		return nil
	},
	// Both calls are malformed, so all that counts is whether the kernel gets to see that.
	"bpf":         func(_, _ string) error { return refused(call(unix.SYS_BPF, unix.BPF_OBJ_GET)) },
	"sample-all":  func(_, _ string) error { return refused(call(unix.SYS_PERF_EVENT_OPEN, 0, ^uintptr(0))) },
	"sample-self": func(_, _ string) error { return refused(call(unix.SYS_PERF_EVENT_OPEN)) },

	"run":  func(program, argument string) error { return exec.Command(program, argument).Run() },
	"type": func(_, _ string) error { return ioctl(0, unix.TIOCSTI, unsafe.Pointer(new(byte('x')))) },
	"type-wide": func(_, _ string) error {
		return ioctl(0, unix.TIOCSTI|^uintptr(math.MaxUint32), unsafe.Pointer(new(byte('x'))))
	},

	// host runs a script in a sandbox, as a program that uses pinfold does.
	"host": func(script, _ string) error {
		result, err := core.Run(context.Background(), core.Spec{Command: script, Sandbox: &core.Sandbox{}, Stdout: "inherit", Grace: new(100 * time.Millisecond)})
		if err == nil && !result.OK() {
			err = errors.New(result.Render())
		}
		return err
	},
}
