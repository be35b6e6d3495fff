package inspect

import (
	"encoding/binary"
	"errors"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/platform/internal/linux/procfs"
)

// maxWatched bounds the descriptors of one wait that are looked at.
const maxWatched = 1024

// activity is what a thread is doing.
type activity struct {
	running bool
	// hidden says that we can't tell, or can't tell all.
	hidden bool
	// reads has the descriptors whose input it waits for, and perhaps those that it may wait for.
	reads, perhaps []int
}

// readActivity looks at the system call that a thread sleeps in. Race: it may
// wake while its arguments are read. They are then nonsense, which can only
// make one look wrong about a thread that did wait a moment ago.
func readActivity(dir string) activity {
	var space [256]byte
	line, err := procfs.ReadStart(space[:], dir+"/syscall", 0)
	fields := strings.Fields(string(line))
	if len(fields) < 3 {
		// One that has just ended may have woken another, as a running one may.
		gone := errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH)
		return activity{running: err == nil || gone, hidden: err != nil && !gone}
	}
	call, _ := strconv.Atoi(fields[0])
	first, _ := strconv.ParseUint(fields[1], 0, 64)
	second, _ := strconv.ParseUint(fields[2], 0, 64)
	switch call {
	case unix.SYS_READ, unix.SYS_READV, unix.SYS_PREADV2, unix.SYS_SPLICE:
		return activity{reads: []int{int(int32(first))}}
	case sysPoll, unix.SYS_PPOLL:
		return polled(dir, int64(first), int(min(uint32(second), maxWatched)))
	case sysSelect, unix.SYS_PSELECT6:
		return selected(dir, int64(second), int(min(uint32(first), maxWatched)))
	case sysEpollWait, unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2:
		return registered(dir, int(int32(first)))
	case unix.SYS_RESTART_SYSCALL:
		return activity{hidden: true} // a poll or a sleep, after a stop
	}
	return activity{}
}

func readMemory(dir string, address int64, size int) (content []byte, ok bool) {
	if address == 0 || size == 0 {
		return nil, true
	}
	content, err := procfs.ReadStart(make([]byte, size), dir+"/mem", address)
	return content, err == nil
}

// polled reads an array of struct pollfd.
func polled(dir string, address int64, count int) activity {
	const size = 8
	array, ok := readMemory(dir, address, count*size)
	a := activity{hidden: !ok}
	for ; len(array) >= size; array = array[size:] {
		fd, events := int32(binary.NativeEndian.Uint32(array)), binary.NativeEndian.Uint16(array[4:])
		if fd >= 0 && events&(unix.POLLIN|unix.EPOLLRDNORM) != 0 {
			a.reads = append(a.reads, int(fd))
		}
	}
	return a
}

// selected reads an fd_set, on a little-endian machine.
func selected(dir string, address int64, count int) activity {
	bits, ok := readMemory(dir, address, (count+7)/8)
	a := activity{hidden: !ok}
	for fd := range min(count, 8*len(bits)) {
		if bits[fd/8]&(1<<(fd%8)) != 0 {
			a.reads = append(a.reads, fd)
		}
	}
	return a
}

// registered reads an epoll instance's lines, such as "tfd: 0 events: 19 data: 0 …".
func registered(dir string, epoll int) activity {
	info, err := procfs.AppendFile(nil, unix.AT_FDCWD, dir+"/fdinfo/"+strconv.Itoa(epoll))
	a := activity{hidden: err != nil}
	for line := range strings.Lines(string(info)) {
		fields := strings.Fields(line)
		if len(fields) < 4 || fields[0] != "tfd:" || len(a.reads)+len(a.perhaps) == maxWatched {
			continue
		}
		fd, _ := strconv.Atoi(fields[1])
		events, _ := strconv.ParseUint(fields[3], 16, 32)
		// Go and tokio register a file once, for every edge, whether or not anyone reads it.
		if events&unix.EPOLLET != 0 && events&unix.EPOLLOUT != 0 {
			a.perhaps = append(a.perhaps, fd)
		} else if events&unix.EPOLLIN != 0 {
			a.reads = append(a.reads, fd)
		}
	}
	return a
}
