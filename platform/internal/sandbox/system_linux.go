package sandbox

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/unix/launch"
)

// systemFiles are what the system's programs need to run, and systemSecrets what is hidden among them.
var (
	systemFiles = []string{
		"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/etc/resolv.conf", "/proc", "/sys",
		"/nix/store", "/run/current-system",
	}
	systemSecrets = []string{"/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private"}
)

// devices are the harmless ones in /dev.
var devices = [...]string{"null", "zero", "full", "random", "urandom", "tty"}

// kernelFences keep root, who owns these even without capabilities, from disks and from the kernel's settings.
func kernelFences() []fence {
	return []fence{
		{path: "/dev", except: "/dev/shm", most: unreadable, key: systemKey},
		{path: "/proc", most: readable, key: systemKey},
		{path: "/sys", most: readable, key: systemKey},
	}
}

func privateParent() string { return os.TempDir() }

// startPinfold goes by the file that keepers are started from, since a command may have replaced what is at its path.
func startPinfold(executable string, cmd launch.Command) (int, error) {
	fd, err := launch.OpenExecutable(executable)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	cmd.Program, cmd.Files = "/proc/self/fd/"+strconv.Itoa(len(cmd.Files)), append(cmd.Files, fd)
	return launch.Start(&cmd)
}

func socketPair() ([2]int, error) {
	return unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
}

// awaitParent returns true when our parent has died, and false if it can't tell.
// Race: if the host has died already, this watches whoever adopted us, which does no harm.
func awaitParent() bool {
	pidfd, err := unix.PidfdOpen(os.Getppid(), 0)
	if err != nil {
		return false
	}
	for {
		if _, err := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, -1); !errors.Is(err, unix.EINTR) {
			return err == nil
		}
	}
}

// openFolder follows no link.
func openFolder(path string) (int, error) {
	root, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(root)
	return openIn(root, path, unix.O_PATH|unix.O_DIRECTORY)
}

// openIn opens a clean, absolute path as a process with that root sees it. No link is followed.
func openIn(root int, path string, flags int) (int, error) {
	fd, err := openHow(root, path, &unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_SYMLINKS})
	if errors.Is(err, unix.ENOSYS) {
		return openByName(root, "."+strings.TrimSuffix(path, "/"), flags) // we are in a sandbox with an older Landlock
	}
	return fd, err
}

func openByName(dir int, path string, flags int) (int, error) {
	name, rest, more := strings.Cut(path, "/")
	if !more {
		return unix.Openat(dir, name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	}
	next, err := openByName(dir, name, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return 0, err
	}
	defer unix.Close(next)
	return openByName(next, rest, flags)
}

func openHow(root int, path string, how *unix.OpenHow) (int, error) {
	// The kernel gives up on ".." while anything on the machine is renamed.
	const tries = 100
	fd, err := unix.Openat2(root, path, how)
	for try := 0; errors.Is(err, unix.EAGAIN) && try < tries; try++ {
		fd, err = unix.Openat2(root, path, how)
	}
	return fd, err
}

func closeAll(files []int) {
	for _, fd := range files {
		unix.Close(fd)
	}
}
