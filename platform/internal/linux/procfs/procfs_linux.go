// Package procfs reads Linux's /proc. All that it says about other processes
// is a hint, which package tree checks before it acts.
package procfs

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/contract"
)

// AppendFile adds a file's content to buf. Unlike os.ReadFile it makes no
// stat, finalizer or poller entry, which would double the cost of these files.
func AppendFile(buf []byte, dir int, path string) ([]byte, error) {
	fd, err := unix.Openat(dir, path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return buf, err
	}
	defer unix.Close(fd)
	for {
		buf = slices.Grow(buf, 512)
		n, err := unix.Read(fd, buf[len(buf):cap(buf)])
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if n <= 0 {
			return buf, err
		}
		buf = buf[:len(buf)+n]
	}
}

// Field returns the value of a line of a status file, other than its first.
func Field(status []byte, name string) []byte {
	_, rest, _ := bytes.Cut(status, []byte("\n"+name+":"))
	value, _, _ := bytes.Cut(rest, []byte("\n"))
	return bytes.TrimSpace(value)
}

// Bytes returns the sum of some fields of a status file that are in kB.
func Bytes(status []byte, names ...string) (sum int64) {
	for _, name := range names {
		kB, _ := strconv.ParseInt(string(bytes.TrimSuffix(Field(status, name), []byte(" kB"))), 10, 64)
		sum += kB << 10
	}
	return sum
}

// ReadStart reads the start of a file, at an offset, with one call.
func ReadStart(buf []byte, path string, offset int64) ([]byte, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	n, err := unix.Pread(fd, buf, offset)
	return buf[:max(n, 0)], err
}

// CommandLine returns a process's arguments, bounded and with spaces between
// them. It blocks while the process's memory is locked, which can be for good.
func CommandLine(pid int) string {
	var space [contract.MaxCommand + 1]byte
	arguments, _ := ReadStart(space[:], Dir(pid)+"/cmdline", 0)
	return contract.CommandLine(arguments)
}

// CheckOurs fails unless /proc numbers processes as this process does.
func CheckOurs() error {
	status, err := AppendFile(nil, unix.AT_FDCWD, "/proc/self/status")
	if err != nil {
		return errors.New("/proc is missing, or belongs to another PID namespace")
	}
	// NSpid has a number for each namespace from /proc's down to ours, so it
	// tells even when the two numbers happen to agree.
	if string(Field(status, "Pid")) != strconv.Itoa(os.Getpid()) || len(bytes.Fields(Field(status, "NSpid"))) > 1 {
		return errors.New("/proc belongs to another PID namespace")
	}
	return nil
}

// Threads lists a process's threads.
func Threads(pid int) []int { return Numbers(Dir(pid) + "/task") }

// Children lists the children of some of a process's threads. It fails only
// if there is no such file for any of them.
func Children(pid int, threads []int) (children []int, ok bool) {
	var space [1024]byte
	for _, thread := range threads {
		list, err := AppendFile(space[:0], unix.AT_FDCWD, Dir(pid)+"/task/"+strconv.Itoa(thread)+"/children")
		ok = ok || err == nil
		for field := range bytes.FieldsSeq(list) {
			if child, err := strconv.Atoi(string(field)); err == nil {
				children = append(children, child)
			}
		}
	}
	return children, ok
}

// Numbers lists the entries of a directory that are numbers, highest first.
func Numbers(path string) []int {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	var space [4096]byte
	var names []string
	for {
		n, _ := unix.ReadDirent(fd, space[:])
		if n <= 0 {
			break
		}
		_, _, names = unix.ParseDirent(space[:n], -1, names)
	}
	numbers := make([]int, 0, len(names))
	for _, name := range names {
		if number, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	slices.Reverse(numbers)
	return numbers
}

// Dir is a process's directory.
func Dir(pid int) string { return "/proc/" + strconv.Itoa(pid) }
