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

// Stat is what pinfold needs of /proc/PID/stat.
type Stat struct {
	Name    string
	Parent  int
	Group   int
	Threads int
	// Zombie says that every thread has exited.
	Zombie bool
	// Busy says that its first thread runs, or waits for a processor or the disk.
	Busy bool
}

// ReadStat describes whichever process has pid at this moment.
func ReadStat(pid int) (Stat, bool) {
	var space [1024]byte
	line, err := AppendFile(space[:0], unix.AT_FDCWD, dir(pid)+"/stat")
	if err != nil {
		return Stat{}, false
	}
	return parseStat(line)
}

func parseStat(line []byte) (Stat, bool) {
	// The name is the process's own choice, and may hold spaces and brackets.
	open, shut := bytes.IndexByte(line, '('), bytes.LastIndexByte(line, ')')
	if open < 0 || shut < open {
		return Stat{}, false
	}
	const state, parent, group, threads = 0, 1, 2, 17
	fields := bytes.Fields(line[shut+1:])
	if len(fields) <= threads {
		return Stat{}, false
	}
	stat := Stat{Name: string(line[open+1 : shut])}
	stat.Parent, _ = strconv.Atoi(string(fields[parent]))
	stat.Group, _ = strconv.Atoi(string(fields[group]))
	stat.Threads, _ = strconv.Atoi(string(fields[threads]))
	stat.Zombie = fields[state][0] == 'Z' && stat.Threads <= 1
	stat.Busy = fields[state][0] == 'R' || fields[state][0] == 'D'
	return stat, true
}

// Threads lists a process's threads.
func Threads(pid int) []int { return Numbers(dir(pid) + "/task") }

// Children lists the children of some of a process's threads. It fails only
// if there is no such file for any of them.
func Children(pid int, threads []int) (children []int, ok bool) {
	var space [1024]byte
	for _, thread := range threads {
		list, err := AppendFile(space[:0], unix.AT_FDCWD, dir(pid)+"/task/"+strconv.Itoa(thread)+"/children")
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

func dir(pid int) string { return "/proc/" + strconv.Itoa(pid) }
